#pragma once

#include "isa/command.h"
#include "models/chip.h"

namespace tlasim::sim {

/// What one register load or store asks of the banks of UB.
struct BankUse {
  /// A bit for each bank.
  uint32_t banks = 0;
  int64_t owner = isa::Address::kNoOwner;
  /// The cycles that it needs if its own blocks collide, else 1.
  int64_t turns = 1;
};

/// Consecutive 32-byte blocks go round the groups, first through one bank of each and then through
/// the other. In a cycle a bank serves one block, and a group writes at most one. A gather or a
/// spill names no banks.
BankUse bankUseOf(const isa::Command &command, const models::VectorTiming &timing);

} // namespace tlasim::sim
