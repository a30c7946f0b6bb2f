#pragma once

#include "isa/types.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tlasim::sim {

constexpr size_t kRegisterBytes = isa::kVectorBytes;

/// A vector register, or a mask with each of its bits widened to a byte of 0 or 1.
struct alignas(64) Register {
  std::array<std::byte, kRegisterBytes> bytes;
};

/// Indexes Machine::registers.
using RegisterId = uint16_t;

/// All that steps can reach.
struct Machine {
  Register *registers;
  std::byte *ub;
  const int64_t *arguments;

  std::byte *operator[](RegisterId id) const { return registers[id].bytes.data(); }
};

struct Step;
using Handler = void (*)(const Step &, const Machine &);

/// One decoded operation on whole registers, which cannot fail. A result may be one of the inputs.
struct Step {
  Handler run = nullptr;
  RegisterId dst = 0, a = 0, b = 0, c = 0;
  int64_t immediate = 0;
};

// Handlers that are plain loops use these helpers, which are inlined so that the compiler
// vectorises them for the handler's Highway target.
#define TLASIM_LANE_HELPER [[gnu::always_inline]] inline

template <class T> constexpr size_t kLanes = kRegisterBytes / sizeof(T);

template <class T> TLASIM_LANE_HELPER T lane(const std::byte *bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
  return value;
}

/// Whether a mask enables lane `index` of a register of T.
template <class T> TLASIM_LANE_HELPER bool enabled(const std::byte *mask, size_t index) {
  return (lane<T>(mask, index) & 1) != 0;
}

/// Writes `valueOf(i)` to each lane i, after reading all inputs.
template <class T, size_t Count = kLanes<T>, class F>
TLASIM_LANE_HELPER void fillLanes(std::byte *dst, F valueOf) {
  alignas(64) std::array<T, Count> values;
  for (size_t i = 0; i < Count; ++i)
    values[i] = static_cast<T>(valueOf(i));
  std::memcpy(dst, values.data(), sizeof(values));
}

/// Bit i of the byte becomes byte i of the result.
TLASIM_LANE_HELPER int64_t spreadBits(uint8_t bits) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  uint64_t isolated = (bits * kOnes) & 0x8040201008040201;
  return static_cast<int64_t>((isolated + 0x7F * kOnes) >> 7 & kOnes);
}

/// Writes a mask as the chip holds it, in 32 bytes.
TLASIM_LANE_HELPER void packMask(std::byte *bits, const std::byte *mask) {
  fillLanes<uint8_t, kRegisterBytes / 8>(
      bits, [=](size_t i) { return lane<uint64_t>(mask, i) * 0x0102040810204080 >> 56; });
}

/// Bytes per lane. 4-bit elements move in pairs.
constexpr int laneBytes(isa::DType type) { return static_cast<int>(isa::bytesOf(type)); }

/// Calls `select` with a value of the unsigned type that is `bytes` wide.
template <class F> Handler forWidth(int bytes, F select) {
  if (bytes <= 2)
    return bytes == 1 ? select(uint8_t{}) : select(uint16_t{});
  return bytes == 4 ? select(uint32_t{}) : select(uint64_t{});
}

} // namespace tlasim::sim
