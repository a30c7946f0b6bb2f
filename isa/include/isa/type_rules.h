#pragma once

#include "isa/opcode.h"

#include <algorithm>
#include <array>
#include <optional>

/// The types and modes that instructions take. The compiler's verifiers and `validate` both ask
/// here.
namespace tlasim::isa {

/// Whether an instruction exists for this element type, such as `vexp` for f32 but not for i32.
bool supportsType(Opcode opcode, DType type);

bool supportsAtomicAdd(DType type);

/// The accumulator of an `mmad` or `mmad_mx` over these operands, if the chip has it.
std::optional<DType> accumulatorType(Opcode opcode, DType a, DType b);

/// Whether fixpipe converts between these types, with or without a scale.
bool fixpipeConverts(DType to, DType from, bool scaled);

/// Whether the pair is one of the twelve kinds of `mem_bar`.
bool isMemoryBarrier(AccessClass earlier, AccessClass later);

constexpr bool isUnitFlag(int64_t value) { return value == 0 || value == 2 || value == 3; }
constexpr bool isCrossFlagMode(int64_t mode) { return (mode >= 0 && mode <= 2) || mode == 4; }

constexpr bool isThreadBlock(const std::array<int64_t, 3> &threads) {
  int64_t total = 1;
  for (int64_t extent : threads)
    total *= extent >= 1 && extent <= kMaxSimtThreads ? extent : 0;
  return total >= 1 && total <= kMaxSimtThreads;
}

/// The narrow lanes that share one wide lane in a cast.
constexpr int castSlots(DType to, DType from) {
  return std::max(bitsOf(to), bitsOf(from)) / std::min(bitsOf(to), bitsOf(from));
}

} // namespace tlasim::isa
