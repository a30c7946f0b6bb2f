#include "data/transpose.h"

#include <cstring>

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/transpose.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Shuffles are cheap only within 16 bytes.
constexpr int64_t kChunkBytes = 16;

struct Matrices {
  std::byte *dst;
  int64_t dstPitch;
  const std::byte *src;
  int64_t srcPitch, rows, columns;
};

/// Fills a vector with chunks that lie `step` bytes apart.
template <class D> HWY_INLINE hn::Vec<D> loadChunks(D d, const std::byte *src, int64_t step) {
  constexpr int64_t kChunks = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / kChunkBytes;
  if constexpr (kChunks == 1) {
    return hn::BitCast(
        d, hn::LoadU(hn::Repartition<uint8_t, D>(), reinterpret_cast<const uint8_t *>(src)));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, loadChunks(half, src + kChunks / 2 * step, step),
                       loadChunks(half, src, step));
  }
}

/// Transposes one chunk of as many rows as `d` has lanes.
template <class D>
HWY_INLINE void transposeChunks(D d, std::byte *dst, int64_t dstPitch, const std::byte *src,
                                int64_t srcPitch) {
  constexpr int kSide = kChunkBytes / sizeof(hn::TFromD<D>);
  const hn::Repartition<uint8_t, D> bytes;
  hn::Vec<D> rows[kSide], mixed[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i)
    rows[i] = loadChunks(d, src + i * srcPitch, kSide * srcPitch);
#pragma GCC unroll 4
  for (int stage = 1; stage < kSide; stage *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i)
      rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i)
    hn::StoreU(hn::BitCast(bytes, rows[i]), bytes, reinterpret_cast<uint8_t *>(dst + i * dstPitch));
}

template <int64_t kSize>
void transposeSingly(const Matrices &at, int64_t firstRow, int64_t endRow, int64_t firstColumn) {
  for (int64_t column = firstColumn; column < at.columns; ++column)
    for (int64_t row = firstRow; row < endRow; ++row)
      std::memcpy(at.dst + column * at.dstPitch + row * kSize,
                  at.src + row * at.srcPitch + column * kSize, kSize);
}

/// Does the rows from `row` on, with ever narrower vectors.
template <class D> HWY_INLINE void transposeFrom(D d, const Matrices at, int64_t row) {
  constexpr int64_t kSize = sizeof(hn::TFromD<D>);
  constexpr int64_t kLanes = hn::MaxLanes(D());
  if constexpr (kLanes * kSize < kChunkBytes) {
    if (row < at.rows)
      transposeSingly<kSize>(at, row, at.rows, 0);
  } else {
    constexpr int64_t kSide = kChunkBytes / kSize;
    for (; row + kLanes <= at.rows; row += kLanes) {
      int64_t column = 0;
      for (; column + kSide <= at.columns; column += kSide)
        transposeChunks(d, at.dst + column * at.dstPitch + row * kSize, at.dstPitch,
                        at.src + row * at.srcPitch + column * kSize, at.srcPitch);
      if (column < at.columns)
        transposeSingly<kSize>(at, row, row + kLanes, column);
    }
    transposeFrom(hn::Half<D>(), at, row);
  }
}

void transposeMatrix(int64_t elementBytes, std::byte *dst, int64_t dstPitch, const std::byte *src,
                     int64_t srcPitch, int64_t rows, int64_t columns) {
  Matrices at{dst, dstPitch, src, srcPitch, rows, columns};
  // Narrow elements come as 32-byte blocks, so wider vectors would find no use.
  if (elementBytes == 1)
    transposeFrom(hn::CappedTag<uint8_t, 32>(), at, 0);
  else if (elementBytes == 2)
    transposeFrom(hn::CappedTag<uint16_t, 16>(), at, 0);
  else
    transposeFrom(hn::CappedTag<uint32_t, 16>(), at, 0);
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(transposeMatrix);

void transpose(int64_t elementBytes, std::byte *dst, int64_t dstPitch, const std::byte *src,
               int64_t srcPitch, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transposeMatrix)(elementBytes, dst, dstPitch, src, srcPitch, rows, columns);
}

void transposeNibbles(std::byte *dst, const std::byte *src, int64_t columns) {
  constexpr int64_t kSide = 32;
  constexpr std::byte kLow{0x0F};
  // Pairing the elements of neighbouring rows leaves two squares of bytes.
  std::byte even[kSide * kSide], odd[kSide * kSide];
  for (int64_t pair = 0; pair < kSide; ++pair) {
    for (int64_t i = 0; i < kSide; ++i) {
      std::byte upper = src[2 * pair * kSide + i];
      std::byte lower = src[(2 * pair + 1) * kSide + i];
      even[pair * kSide + i] = (upper & kLow) | lower << 4;
      odd[pair * kSide + i] = upper >> 4 | (lower & ~kLow);
    }
  }
  transpose(1, dst, 2 * kSide, even, kSide, kSide, columns / 2);
  transpose(1, dst + kSide, 2 * kSide, odd, kSide, kSide, columns / 2);
}

} // namespace tlasim::sim
#endif
