#pragma once

#include "isa/number.h"

#include <cmath>
#include <cstddef>
#include <cstring>

namespace tlasim::sim {

/// The bits that are all set in a NaN or an infinity, and in nothing else. Zero if there are none.
constexpr uint32_t nonFiniteBits(isa::DType type) {
  using enum isa::DType;
  // clang-format off
  switch (type) {
  case f32: return 0x7F800000;
  case f16: return 0x7C00;
  case bf16: return 0x7F80;
  case f8e5m2: return 0x7C;
  case f8e4m3fn: return 0x7F;
  case f8e8m0: return 0xFF;
  default: return 0;
  }
  // clang-format on
}

constexpr bool isNonFinite(isa::DType type, uint64_t bits) {
  return nonFiniteBits(type) != 0 && (bits & nonFiniteBits(type)) == nonFiniteBits(type);
}

/// Of an element of at most four bytes.
inline uint32_t bitsAt(isa::DType type, const std::byte *element) {
  auto read = [=](auto bits) -> uint32_t {
    std::memcpy(&bits, element, sizeof bits);
    return bits;
  };
  int bits = isa::bitsOf(type);
  return bits >= 32 ? read(uint32_t{}) : bits == 16 ? read(uint16_t{}) : read(uint8_t{});
}

inline double numberAt(isa::DType type, const std::byte *element) {
  if (type != isa::DType::f32)
    return isa::decodeFloat(type, bitsAt(type, element));
  float number = 0;
  std::memcpy(&number, element, sizeof number);
  return number;
}

bool holdsNonFinite(isa::DType type, const std::byte *elements, int64_t bytes);

} // namespace tlasim::sim
