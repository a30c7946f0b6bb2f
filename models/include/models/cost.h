#pragma once

#include "isa/command.h"
#include "models/chip.h"

namespace tlasim::models {

/// What an instruction takes when nothing else competes with it.
struct Cost {
  /// Until its pipe can start the next instruction.
  int64_t holdCycles = 0;
  /// From then until it has finished.
  int64_t latencyCycles = 0;
  /// What a copy or fill moves.
  int64_t bytes = 0;
  Route route{};
};

/// For an mmad.
CubeFormat cubeFormatOf(const isa::Command &command);

/// For a copy, fill or mmad whose operands are within the instruction's limits.
Cost costOf(const Chip &chip, const isa::Command &command);

/// Instructions on different units issue side by side. `special` does exp, log and division, and
/// `crossLane` reductions and shuffles.
TLASIM_ENUM(VectorUnit, mask, lanes, special, crossLane, load, store)
constexpr int kVectorUnitCount = static_cast<int>(VectorUnit::store) + 1;

struct VectorCost : VectorTiming::Class {
  VectorUnit unit{};
  /// Its share of a cycle of the issue slots that all arithmetic has in common.
  double slotCycles = 0;
};

/// For a register instruction, on lanes of `type`. One without a type may pass any.
VectorCost vectorCostOf(const Chip &chip, isa::Opcode opcode, isa::DType type);

} // namespace tlasim::models
