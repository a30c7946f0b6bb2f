#include "chip/session.h"

#include "support/error.h"

#include <sysc/kernel/sc_simcontext.h>

#include <algorithm>
#include <pthread.h>

namespace tlasim::sim {

namespace {

/// Ticks must fit in SystemC's 64 bits.
constexpr Cycle kLastCycle = Cycle{1} << 50;

std::timed_mutex &sessionMutex() {
  static std::timed_mutex mutex;
  // The thread that holds it does not exist in a forked child.
  [[maybe_unused]] static int registered =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&mutex); });
  return mutex;
}

void setContext(sc_core::sc_simcontext *context) {
  sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = context;
}

} // namespace

Session::Session(Poller &poll) : poll(poll), turn(sessionMutex(), std::defer_lock) {
  while (!turn.try_lock_for(std::chrono::milliseconds(Poller::kPeriodMs)))
    poll();
  context = std::make_unique<sc_core::sc_simcontext>();
  setContext(context.get());
}

Session::~Session() {
  context.reset();
  setContext(nullptr);
}

void Session::run() {
  sc_core::sc_start();
  if (failure)
    std::rethrow_exception(failure);
}

Process::Process(const sc_core::sc_module_name &name, Session &session, int rank)
    : sc_module(name), session(session), rank(rank), wake("wake") {
  using SC_CURRENT_USER_MODULE = Process;
  SC_METHOD(onWake);
  sensitive << wake;
  dont_initialize();
}

void Process::wakeAt(Cycle cycle) {
  if (cycle > kLastCycle)
    throw InputError("the run takes more than {} cycles on this chip", kLastCycle);
  uint64_t tick = static_cast<uint64_t>(std::max(cycle, now())) * kRanks + rank;
  if (tick <= session.tick)
    tick += kRanks;
  wake.notify(sc_core::sc_time::from_value(tick - session.tick));
}

void Process::onWake() {
  session.tick = session.context->time_stamp().value();
  session.cycle = static_cast<Cycle>(session.tick / kRanks);
  // SystemC would turn an exception into a report of its own.
  try {
    session.poll();
    activate();
  } catch (...) {
    session.failure = std::current_exception();
    sc_core::sc_pause();
  }
}

void WaitList::add(Process &process, Cycle notBefore) {
  std::erase_if(waiters, [&](const auto &waiter) { return waiter.first == &process; });
  waiters.emplace_back(&process, notBefore);
}

void WaitList::wakeAt(Cycle cycle) {
  for (auto [process, notBefore] : waiters)
    process->wakeAt(std::max(cycle, notBefore));
  waiters.clear();
}

} // namespace tlasim::sim
