#pragma once

#include "budget/budget.h"

namespace tlasim::sim {

/// Stops one interpreter, with a Fault, once it has outrun the budget or is certain to.
class LoopWatch {
public:
  static constexpr uint32_t kBackEdgesPerCheck = 4096;
  static constexpr int64_t kRoundsPerLook = 64;

  /// `poll` may be empty, or throw.
  LoopWatch(Budget &budget, const std::function<void()> &poll) : budget(&budget), poll(&poll) {}

  /// Pays for what the interpreter has run since the last time.
  void charge(const Interpreter &interpreter, isa::LocationId location = isa::kNoLocation) {
    budget->spend(interpreter.executed() - charged);
    charged = interpreter.executed();
    if (budget->left() < 0) [[unlikely]]
      failExhausted(interpreter, location);
  }
  /// For an instruction that goes to a pipe. It takes the host far longer than arithmetic does, so
  /// it costs more once it stands in a long loop whose end cannot be foreseen.
  void chargeDispatch(const Interpreter &interpreter, isa::LocationId location) {
    if (openEndedDepth) [[unlikely]]
      surcharge(interpreter);
    charge(interpreter, location);
  }
  /// Every kBackEdgesPerCheck rounds of any loops.
  void check(const Interpreter &interpreter);
  /// Every kRoundsPerLook rounds of the innermost loop, if that is a `loop`.
  void look(const Interpreter &interpreter);

  /// Whether a wait is endless depends on who else can write, which only the caller knows.
  Wait wait(const Interpreter &interpreter) const;

private:
  /// The registers of a loop's exit slice, and the first and last round known to end with them.
  struct Sighting {
    std::vector<int64_t> values;
    int64_t first = 0, last = 0;
  };

  void surcharge(const Interpreter &interpreter);
  void foresee(const Interpreter &interpreter) const;
  [[noreturn]] void failExhausted(const Interpreter &interpreter, isa::LocationId location) const;

  Budget *budget;
  const std::function<void()> *poll;
  int64_t charged = 0;
  uint64_t checks = 0;
  /// Of the outermost such loop, which may have ended since.
  std::optional<size_t> openEndedDepth;
  /// By the depth of the loop.
  std::vector<Sighting> sightings;
};

} // namespace tlasim::sim
