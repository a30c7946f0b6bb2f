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
};

/// For a copy, fill or mmad whose operands are within the instruction's limits.
Cost costOf(const Chip &chip, const isa::Command &command);

/// Instructions on different ports issue side by side.
TLASIM_ENUM(VectorPort, compute, load, store)

struct VectorCost {
  VectorPort port{};
  /// How long it holds its port; one half is dual issue.
  double issueCycles = 0;
  /// From its issue until its result can be used.
  double latencyCycles = 0;
};

/// For a register instruction, on lanes of `type`. One without a type may pass any.
VectorCost vectorCostOf(const Chip &chip, isa::Opcode opcode, isa::DType type);

} // namespace tlasim::models
