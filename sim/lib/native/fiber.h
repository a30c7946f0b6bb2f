#pragma once

#include <csignal>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <ucontext.h>
#include <vector>

namespace tlasim::sim {

/// A signal that ended a fiber.
struct Crash : std::exception {
  int signal = 0;
  uintptr_t address = 0, instruction = 0;
};

/// Where a tick of the timer found a fiber.
struct Tick {
  uintptr_t instruction = 0;
  size_t stackDepth = 0;
};

/// While it lives, a fiber of this thread that crashes ends alone, and one that spins can be
/// interrupted. Signal handlers belong to the process, so such scopes take turns.
class FiberScope {
public:
  struct Hooks {
    /// May throw.
    std::function<void()> poll;
    /// Whether the instruction is the kernel's own, so that it holds none of the host's locks.
    std::function<bool(uintptr_t instruction)> isKernelCode;
    /// Whether it has made the faulting access possible. It runs in a signal handler.
    std::function<bool(uintptr_t address, uintptr_t instruction)> admit;
    /// Told of each tick that finds the kernel at its own code. May throw.
    std::function<void(Tick)> onTick;
  };

  /// Of CPU time.
  static constexpr long kTickNanoseconds = 10'000'000;

  explicit FiberScope(Hooks hooks);
  FiberScope(const FiberScope &) = delete;
  ~FiberScope();

  const Hooks hooks;

private:
  std::unique_lock<std::timed_mutex> turn;
  std::vector<std::byte> signalStack;
  stack_t formerStack{};
  timer_t timer{};
  bool hasTimer = false;
};

/// A coroutine with a stack of its own. One that is dropped midway is not unwound.
class Fiber {
public:
  explicit Fiber(size_t stackBytes);
  Fiber(const Fiber &) = delete;
  ~Fiber();

  void start(std::function<void()> work);
  /// Runs until the work suspends itself or ends. Throws what it threw, or Crash.
  void resume();
  bool isDone() const { return done; }

  // These two are for the running fiber.
  static void suspend();
  [[noreturn]] static void abandon(std::exception_ptr reason);

private:
  friend class FiberScope;

  static void enter();
  static void onSignal(int signal, siginfo_t *info, void *context);

  void *stack;
  size_t stackBytes;
  ucontext_t inside{}, outside{};
  std::function<void()> work;
  std::exception_ptr failure;
  Crash crash;
  bool done = true;
  std::optional<Tick> preemptedAt;
};

} // namespace tlasim::sim
