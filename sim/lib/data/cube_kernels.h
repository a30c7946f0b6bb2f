#pragma once

#include "isa/types.h"

#include <cstddef>

/// The inner loops of mmad. Every operand type is widened to f32, one slice of k at a time.
namespace tlasim::sim {

/// The length of a slice along k, which one fractal of MX scales covers. A sum of so many i8
/// products is still exact in f32.
constexpr int64_t kSliceDepth = 64;
/// The most columns of B that are multiplied at once.
constexpr int64_t kPanelColumns = 64;

struct Hf32Rounding {
  isa::Hf32 mode;
  int mantissaBits;
};

/// Widens `rows` consecutive 32-byte blocks, into rows that are kSliceDepth floats apart.
void widenBlocks(isa::DType type, Hf32Rounding hf32, float *dst, const std::byte *src,
                 int64_t rows);

/// c = a @ b, or c += a @ b, by fused multiply-add in ascending k.
struct PanelProduct {
  /// Rows of kSliceDepth.
  const float *a;
  /// Rows of kPanelColumns.
  const float *b;
  /// Groups of 16 columns, `groupStride` floats apart.
  float *c;
  int64_t groupStride;
  int64_t rows, depth, groups;
  bool accumulate;
};

void multiplyPanel(const PanelProduct &product);

/// Adds whole numbers held as floats to `dst`, or to zero, and saturates.
void addIntegerSums(int32_t *dst, const float *sums, int64_t count, bool accumulate);

} // namespace tlasim::sim
