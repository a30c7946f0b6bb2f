#include "support/fork_guard.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace tlasim {
namespace {

constexpr std::chrono::microseconds kForkNap{200};
constexpr std::chrono::seconds kForkPatience{5};

std::atomic<int> guardedThreads = 0, forks = 0;
thread_local int ownGuards = 0;

void beforeFork() {
  ++forks;
  auto deadline = std::chrono::steady_clock::now() + kForkPatience;
  while (guardedThreads > (ownGuards > 0 ? 1 : 0) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(kForkNap);
}

void afterForkInChild() {
  forks = 0;
  guardedThreads = ownGuards > 0 ? 1 : 0;
}

[[maybe_unused]] const int forkHandlers =
    pthread_atfork(beforeFork, [] { --forks; }, afterForkInChild);

void setOwnGuards(int count) {
  if (ownGuards > 0 && count == 0)
    --guardedThreads;
  if (ownGuards == 0 && count > 0) {
    for (++guardedThreads; forks > 0; ++guardedThreads) {
      --guardedThreads;
      std::this_thread::sleep_for(kForkNap);
    }
  }
  ownGuards = count;
}

} // namespace

ForkGuard::ForkGuard() { setOwnGuards(ownGuards + 1); }

ForkGuard::~ForkGuard() { setOwnGuards(ownGuards - 1); }

ForkGuard::Pause::Pause() : guards(ownGuards) { setOwnGuards(0); }

ForkGuard::Pause::~Pause() { setOwnGuards(guards); }

} // namespace tlasim
