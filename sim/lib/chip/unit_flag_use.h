#pragma once

#include "isa/command.h"

#include <boost/dynamic_bitset.hpp>

namespace tlasim::sim {

/// L0C has one unit flag for each block of this size.
constexpr int64_t kUnitFlagBytes = 512;

enum class UnitFlag : uint8_t { Off = 0, Keep = 2, Flip = 3 };

inline bool isMmad(const isa::Command &command) {
  return command.opcode == isa::Opcode::Mmad || command.opcode == isa::Opcode::MmadMx;
}

/// Off for all but an mmad or a fixpipe copy that moves something. Throws Fault for an unknown
/// value.
UnitFlag unitFlagOf(const isa::Command &command);

/// Sets the bits of the blocks that such an instruction waits for, and clears all others.
void selectFlaggedBlocks(const isa::Command &command, boost::dynamic_bitset<> &blocks);

} // namespace tlasim::sim
