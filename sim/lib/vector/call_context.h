#pragma once

#include "budget/budget.h"
#include "sim/fault.h"
#include "sim/vector_unit.h"

namespace tlasim::sim {

class Interpreter;
class StepBuilder;
struct Machine;

/// Follows the inside of calls.
class CallListener {
public:
  virtual ~CallListener() = default;

  /// For a SIMT thread, or a SIMD function that is being planned.
  virtual void starts(Interpreter &interpreter) = 0;
  /// For a SIMD function that runs at once.
  virtual void starts(Interpreter &interpreter, StepBuilder &builder, const Machine &machine) = 0;
  /// Whether it must see the call at hand even if an equal one has been planned before.
  virtual bool insists() const { return false; }
};

/// What all calls of one launch share.
struct CallContext {
  const isa::Kernel &kernel;
  const models::Chip &chip;
  VectorUnit::BoundsCheck checkBounds;
  std::function<void()> poll;
  /// Null if the launch is not checked.
  const AllocationEnds *checked;
  /// Null for no limit.
  const Budget *budget = nullptr;
  CallListener *listener = nullptr;

  Budget budgetOfCall() const { return budget != nullptr ? *budget : Budget(); }
};

/// Runs `work`, and gives a Fault that has no line that of the instruction.
template <class F> auto atInstruction(const isa::Instruction &instruction, F work) {
  try {
    return work();
  } catch (Fault &fault) {
    if (fault.location == isa::kNoLocation)
      fault.location = instruction.location;
    throw;
  }
}

} // namespace tlasim::sim
