#pragma once

#include "budget/budget.h"
#include "sim/fault.h"
#include "sim/vector_unit.h"

namespace tlasim::sim {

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
