#pragma once

#include <cstddef>
#include <cstdint>

namespace tlasim::sim {

/// Writes the `rows` x `columns` matrix at `src` to `dst` as `columns` x `rows`. Elements have 1,
/// 2 or 4 bytes, and pitches are bytes. The rows of `dst` overlap nothing.
void transpose(int64_t elementBytes, std::byte *dst, int64_t dstPitch, const std::byte *src,
               int64_t srcPitch, int64_t rows, int64_t columns);

/// The same for the first `columns`, an even number, of a dense 64 x 64 square of 4-bit elements.
void transposeNibbles(std::byte *dst, const std::byte *src, int64_t columns);

} // namespace tlasim::sim
