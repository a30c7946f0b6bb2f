#pragma once

#include "data/cube_kernels.h"
#include "data/instructions.h"
#include "support/arithmetic.h"

#include <algorithm>

/// Where the operands, scales and results of an mmad lie.
namespace tlasim::sim {

/// Elements along k that share an MX scale, and scales that a fractal holds of each row.
constexpr int64_t kScaleSpan = 32;
constexpr int64_t kScalesPerRow = kSliceDepth / kScaleSpan;

/// A, or B transposed, so that both have k along their rows. It lies in bands of rows, each of them
/// zN: one for the whole, or for zZ one for each row of fractals.
struct Operand {
  isa::Memory memory, scaleMemory;
  isa::Address start;
  isa::DType type;
  int64_t rows;
  int64_t bandRows = roundUp(rows, isa::kFractalRows);
  int64_t bandStride = 0;

  int64_t blockStride() const { return bandRows * isa::kBlockBytes; }
  /// Of the first block of a row.
  isa::Address rowStart(int64_t row) const {
    return start + (row / bandRows * bandStride + row % bandRows * isa::kBlockBytes);
  }
  /// Calls `visit(first, count)` for the part of these rows that each band has.
  template <class F> void forEachBand(int64_t first, int64_t count, F visit) const {
    for (int64_t row = first, stop = 0; row < first + count; row = stop) {
      stop = std::min(first + count, (row / bandRows + 1) * bandRows);
      visit(row, stop - row);
    }
  }
};

inline Operand leftOf(const Mmad &mmad) {
  Operand left{isa::Memory::l0a, isa::Memory::l0a_mx, mmad.a, mmad.aType, mmad.m};
  if (mmad.aLayout == isa::LeftLayout::zN)
    return left;
  int64_t k = mmad.aLayout == isa::LeftLayout::zZ_k16 ? roundUp(mmad.k, 16) : mmad.k;
  left.bandRows = mmad.m == 1 ? 1 : isa::kFractalRows;
  left.bandStride = ceilDiv(k, elementsPerBlock(mmad.aType)) * isa::kFractalBytes;
  return left;
}

inline Operand rightOf(const Mmad &mmad) {
  return {isa::Memory::l0b, isa::Memory::l0b_mx, mmad.b, mmad.bType, mmad.n};
}

inline int64_t accumulatorStride(const Mmad &mmad) {
  return roundUp(mmad.m, isa::kFractalRows) * kAccumulatorRowBytes;
}

/// Bytes of the scales of 16 rows.
inline int64_t scaleStride(const Mmad &mmad) {
  return ceilDiv(mmad.k, kSliceDepth) * isa::kBlockBytes;
}

/// From an operand's first scale to that of a row's elements from `span * kScaleSpan` on.
inline int64_t scaleOffset(const Mmad &mmad, int64_t row, int64_t span) {
  return row / isa::kFractalRows * scaleStride(mmad) + span / kScalesPerRow * isa::kBlockBytes +
         row % isa::kFractalRows * kScalesPerRow + span % kScalesPerRow;
}

} // namespace tlasim::sim
