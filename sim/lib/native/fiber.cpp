#include "native/fiber.h"

#include "support/error.h"

#include <array>
#include <memory>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace tlasim::sim {
namespace {

/// Ignored by default, so a late one does no harm.
constexpr int kTickSignal = SIGURG;
constexpr std::array kCaughtSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, kTickSignal};
/// Wider than any likely frame, which could otherwise step over it.
constexpr size_t kStackGuardBytes = size_t{1} << 20;
constexpr size_t kSignalStackBytes = size_t{128} << 10;

FiberScope *activeScope = nullptr;
pthread_t scopeThread;
Fiber *runningFiber = nullptr;
std::array<struct sigaction, NSIG> formerActions;

void restoreHandlers() {
  for (int signal : kCaughtSignals)
    sigaction(signal, &formerActions[signal], nullptr);
  activeScope = nullptr;
}

std::timed_mutex &scopeMutex() {
  static std::timed_mutex mutex;
  // The thread that has the scope does not exist in a forked child.
  [[maybe_unused]] static int registered = pthread_atfork(nullptr, nullptr, [] {
    if (activeScope != nullptr)
      restoreHandlers();
    std::construct_at(&mutex);
  });
  return mutex;
}

/// The instruction pointer and the stack pointer.
std::pair<uintptr_t, uintptr_t> pointersOf(const void *context) {
  const mcontext_t &registers = static_cast<const ucontext_t *>(context)->uc_mcontext;
#if defined(__x86_64__)
  return {registers.gregs[REG_RIP], registers.gregs[REG_RSP]};
#elif defined(__aarch64__)
  return {registers.pc, registers.sp};
#else
  return {};
#endif
}

} // namespace

FiberScope::FiberScope(Hooks given)
    : hooks(std::move(given)), turn(scopeMutex(), std::defer_lock), signalStack(kSignalStackBytes) {
  while (!turn.try_lock_for(std::chrono::milliseconds(10)))
    hooks.poll();
  activeScope = this;
  scopeThread = pthread_self();
  stack_t stack{.ss_sp = signalStack.data(), .ss_size = signalStack.size()};
  sigaltstack(&stack, &formerStack);
  for (int signal : kCaughtSignals) {
    struct sigaction action{};
    action.sa_sigaction = Fiber::onSignal;
    // A tick's frame must survive a switch, so it stays on the fiber's stack.
    action.sa_flags = SA_SIGINFO | (signal == kTickSignal ? SA_RESTART : SA_ONSTACK);
    sigaddset(&action.sa_mask, kTickSignal);
    sigaction(signal, &action, &formerActions[signal]);
  }
  sigevent tick{};
  tick.sigev_notify = SIGEV_THREAD_ID;
  tick.sigev_signo = kTickSignal;
  tick._sigev_un._tid = gettid();
  itimerspec period{{0, kTickNanoseconds}, {0, kTickNanoseconds}};
  hasTimer = timer_create(CLOCK_THREAD_CPUTIME_ID, &tick, &timer) == 0;
  if (hasTimer)
    timer_settime(timer, 0, &period, nullptr);
}

FiberScope::~FiberScope() {
  if (hasTimer)
    timer_delete(timer);
  restoreHandlers();
  sigaltstack(&formerStack, nullptr);
}

Fiber::Fiber(size_t bytes)
    : stack(mmap(nullptr, bytes + kStackGuardBytes, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)),
      stackBytes(bytes) {
  if (stack == MAP_FAILED ||
      mprotect(static_cast<char *>(stack) + kStackGuardBytes, bytes, PROT_READ | PROT_WRITE) != 0)
    throw InputError("the host cannot give a stack to the kernel's C++");
}

Fiber::~Fiber() { munmap(stack, stackBytes + kStackGuardBytes); }

void Fiber::start(std::function<void()> given) {
  work = std::move(given);
  done = false;
  getcontext(&inside);
  inside.uc_stack = {.ss_sp = static_cast<char *>(stack) + kStackGuardBytes, .ss_size = stackBytes};
  inside.uc_link = &outside;
  makecontext(&inside, enter, 0);
}

void Fiber::enter() {
  Fiber &fiber = *runningFiber;
  try {
    fiber.work();
  } catch (...) {
    fiber.crash.signal = SIGABRT; // as if nothing had caught it
  }
  fiber.done = true;
}

void Fiber::resume() {
  do {
    if (std::optional<Tick> tick = std::exchange(preemptedAt, std::nullopt)) {
      activeScope->hooks.poll();
      activeScope->hooks.onTick(*tick);
    }
    runningFiber = this;
    swapcontext(&outside, &inside);
    runningFiber = nullptr;
  } while (preemptedAt);
  if (failure)
    std::rethrow_exception(std::exchange(failure, nullptr));
  if (crash.signal != 0)
    throw std::exchange(crash, {});
}

void Fiber::suspend() { swapcontext(&runningFiber->inside, &runningFiber->outside); }

void Fiber::abandon(std::exception_ptr reason) {
  runningFiber->failure = std::exchange(reason, nullptr);
  runningFiber->done = true;
  setcontext(&runningFiber->outside);
  std::terminate();
}

void Fiber::onSignal(int signal, siginfo_t *info, void *context) {
  Fiber *fiber = pthread_equal(pthread_self(), scopeThread) != 0 ? runningFiber : nullptr;
  auto [instruction, stackPointer] = pointersOf(context);
  if (signal == kTickSignal) {
    if (fiber != nullptr && activeScope->hooks.isKernelCode(instruction)) {
      uintptr_t top =
          reinterpret_cast<uintptr_t>(fiber->stack) + kStackGuardBytes + fiber->stackBytes;
      fiber->preemptedAt = Tick{instruction, top - stackPointer};
      suspend();
    }
    return;
  }
  if (fiber == nullptr) { // not the kernel's
    sigaction(signal, &formerActions[signal], nullptr);
    raise(signal);
    return;
  }
  auto address = reinterpret_cast<uintptr_t>(info->si_addr);
  if (signal == SIGSEGV && activeScope->hooks.admit(address, instruction))
    return;
  fiber->crash.signal = signal;
  fiber->crash.address = address;
  fiber->crash.instruction = instruction;
  fiber->done = true;
  setcontext(&fiber->outside);
}

} // namespace tlasim::sim
