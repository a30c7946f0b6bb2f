#pragma once

#include "isa/types.h"

#include <cstddef>
#include <cstring>

/// Arithmetic on the way out of a core: atomic add, and fixpipe's conversions.
namespace tlasim::sim {

/// Adds `src` to `dst`. Integers wrap.
void addElements(isa::DType type, std::byte *dst, const std::byte *src, int64_t bytes);

inline void storeElements(isa::DType type, isa::Atomic atomic, std::byte *dst, const std::byte *src,
                          int64_t bytes) {
  if (atomic == isa::Atomic::add)
    addElements(type, dst, src, bytes);
  else
    std::memcpy(dst, src, bytes);
}

struct Conversion {
  isa::DType to, from;
  bool relu;
  /// One for each of the 16 columns, or null.
  const float *scales;
};

/// Converts `rows` dense rows of 16 accumulators into rows that are `dstPitch` bytes apart.
void convertAccumulators(const Conversion &conversion, std::byte *dst, int64_t dstPitch,
                         const std::byte *src, int64_t rows);

} // namespace tlasim::sim
