#pragma once

#include "data/cube_kernels.h"
#include "data/instructions.h"
#include "support/arithmetic.h"

/// Where the operands, scales and results of an mmad lie.
namespace tlasim::sim {

/// Elements along k that share an MX scale, and scales that a fractal holds of each row.
constexpr int64_t kScaleSpan = 32;
constexpr int64_t kScalesPerRow = kSliceDepth / kScaleSpan;

/// A, or B transposed: both are then zN with k along their rows.
struct Operand {
  isa::Memory memory, scaleMemory;
  isa::Address start;
  isa::DType type;
  int64_t rows;

  int64_t blockStride() const { return roundUp(rows, isa::kFractalRows) * isa::kBlockBytes; }
};

inline Operand leftOf(const Mmad &mmad) {
  return {isa::Memory::l0a, isa::Memory::l0a_mx, mmad.a, mmad.aType, mmad.m};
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
