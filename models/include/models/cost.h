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

/// What a copy asks of global memory, once its rows are laid over the lines of L2.
struct Traffic {
  int64_t rows = 0;
  /// Those that do not start on a sector.
  int64_t unalignedRows = 0;
  int64_t requests = 0;
  /// The requests that cover only part of their line: all, and those that miss.
  int64_t partialRequests = 0;
  int64_t missedPartialRequests = 0;
  int64_t missedRequests = 0;
  /// In whole sectors: all that it touches, and those that must come from HBM.
  int64_t bytes = 0;
  int64_t missBytes = 0;
  int64_t missedRows = 0;
  int64_t missedUnalignedRows = 0;
  /// What making room for it writes to HBM.
  int64_t writeBackBytes = 0;
  /// The share of the time just before it in which global memory was busy.
  double load = 0;
};

/// Adds to a global copy's cost what its rows' lengths, alignment and misses take.
Cost withTraffic(const Chip &chip, Cost cost, const Traffic &traffic);

/// How long this traffic keeps global memory from serving any other.
double memoryCyclesOf(const Chip &chip, const Traffic &traffic);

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
