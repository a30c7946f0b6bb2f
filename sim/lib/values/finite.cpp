#include "values/finite.h"

namespace tlasim::sim {

namespace {

template <class T> bool anyHasAll(T pattern, const std::byte *elements, int64_t bytes) {
  T found = 0;
  for (int64_t i = 0; i < bytes / static_cast<int64_t>(sizeof(T)); ++i) {
    T bits = 0;
    std::memcpy(&bits, elements + i * sizeof(T), sizeof(T));
    found |= static_cast<T>((bits & pattern) == pattern);
  }
  return found != 0;
}

} // namespace

bool holdsNonFinite(isa::DType type, const std::byte *elements, int64_t bytes) {
  uint32_t pattern = nonFiniteBits(type);
  if (pattern == 0)
    return false;
  if (isa::bitsOf(type) == 32)
    return anyHasAll<uint32_t>(pattern, elements, bytes);
  return isa::bitsOf(type) == 16 ? anyHasAll<uint16_t>(pattern, elements, bytes)
                                 : anyHasAll<uint8_t>(pattern, elements, bytes);
}

} // namespace tlasim::sim
