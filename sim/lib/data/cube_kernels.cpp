#include "data/cube_kernels.h"

#include "isa/number.h"

#include <algorithm>
#include <array>
#include <limits>

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/cube_kernels.cpp"
#include <hwy/foreach_target.h>

#include "data/float_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

using isa::DType;
using isa::kBlockBytes;
constexpr int64_t kGroupColumns = isa::kFractalRows;
using Floats = hn::CappedTag<float, kGroupColumns>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());

template <DType kType> const float *valuesOf() {
  static const auto values = [] {
    std::array<float, 256> table{};
    for (size_t bits = 0; bits < table.size(); ++bits)
      table[bits] = static_cast<float>(isa::decodeFloat(kType, bits));
    return table;
  }();
  return values.data();
}

template <class D> HWY_INLINE hn::Vec<D> roundToHf32(D df, hn::Vec<D> v, Hf32Rounding how) {
  int dropped = 23 - how.mantissaBits;
  uint32_t low = (1U << dropped) - 1;
  const hn::RebindToUnsigned<D> du;
  auto bits = hn::BitCast(du, v);
  auto tie = hn::Set(du, 1U);
  if (how.mode == isa::Hf32::ties_even)
    tie = hn::And(hn::ShiftRightSame(bits, dropped), tie);
  auto rounded = hn::And(hn::Add(hn::Add(bits, hn::Set(du, low >> 1)), tie), hn::Set(du, ~low));
  return hn::IfThenElse(hn::Eq(v, v), hn::BitCast(df, rounded), v);
}

/// `widen` turns a vector of Element into floats.
template <class Element, class Widen>
HWY_INLINE void widenEach(float *dst, const std::byte *src, int64_t rows, Widen widen) {
  constexpr size_t kPerBlock = kBlockBytes / sizeof(Element);
  const hn::CappedTag<float, std::min<size_t>(kPerBlock, kLanes)> df;
  const hn::Rebind<Element, decltype(df)> de;
  const auto *elements = reinterpret_cast<const Element *>(src);
  for (int64_t row = 0; row < rows; ++row)
    for (size_t i = 0; i < kPerBlock; i += hn::Lanes(df))
      hn::StoreU(widen(df, hn::LoadU(de, elements + row * kPerBlock + i)), df,
                 dst + row * kSliceDepth + i);
}

void widenBytes(const float *values, float *dst, const std::byte *src, int64_t rows) {
  widenEach<uint8_t>(dst, src, rows, [values](auto df, auto v) HWY_ATTR {
    return hn::GatherIndex(df, values, hn::PromoteTo(hn::RebindToSigned<decltype(df)>(), v));
  });
}

void widenNibbles(const float *values, float *dst, const std::byte *src, int64_t rows) {
  static_assert(kSliceDepth == 2 * kBlockBytes);
  const Floats df;
  const hn::RebindToSigned<Floats> di;
  const auto *bytes = reinterpret_cast<const uint8_t *>(src);
  for (int64_t i = 0; i < rows * kBlockBytes; i += kLanes) {
    auto pairs = hn::PromoteTo(di, hn::LoadU(hn::Rebind<uint8_t, Floats>(), bytes + i));
    hn::StoreInterleaved2(hn::GatherIndex(df, values, hn::And(pairs, hn::Set(di, 15))),
                          hn::GatherIndex(df, values, hn::ShiftRight<4>(pairs)), df, dst + 2 * i);
  }
}

void widenByType(DType type, Hf32Rounding hf32, float *dst, const std::byte *src, int64_t rows) {
  switch (type) {
  case DType::f16:
    return widenEach<uint16_t>(dst, src, rows,
                               [](auto df, auto v) HWY_ATTR { return widenF16(df, v); });
  case DType::bf16:
    return widenEach<uint16_t>(dst, src, rows,
                               [](auto df, auto v) HWY_ATTR { return widenBf16(df, v); });
  case DType::i8:
    return widenEach<int8_t>(dst, src, rows, [](auto df, auto v) HWY_ATTR {
      return hn::ConvertTo(df, hn::PromoteTo(hn::RebindToSigned<decltype(df)>(), v));
    });
  case DType::f8e4m3fn:
    return widenBytes(valuesOf<DType::f8e4m3fn>(), dst, src, rows);
  case DType::f8e5m2:
    return widenBytes(valuesOf<DType::f8e5m2>(), dst, src, rows);
  case DType::f4e2m1:
    return widenNibbles(valuesOf<DType::f4e2m1>(), dst, src, rows);
  case DType::f4e1m2:
    return widenNibbles(valuesOf<DType::f4e1m2>(), dst, src, rows);
  default:
    return widenEach<float>(dst, src, rows, [hf32](auto df, auto v) HWY_ATTR {
      return hf32.mode == isa::Hf32::off ? v : roundToHf32(df, v, hf32);
    });
  }
}

/// The sums of a tile fill three quarters of the registers: AVX2 has 16, the other targets 32.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

#define TLASIM_UNROLLED _Pragma("GCC unroll 8") for

template <int kRows, int kVectors>
HWY_INLINE void multiplyTile(const PanelProduct &product, int64_t row, int64_t column) {
  const Floats df;
  const float *a = product.a + row * kSliceDepth;
  const float *b = product.b + column;
  float *c[kVectors];
  hn::Vec<Floats> sums[kRows][kVectors];
  TLASIM_UNROLLED(int v = 0; v < kVectors; ++v) {
    auto at = static_cast<size_t>(column + v * kLanes);
    c[v] = product.c + at / kGroupColumns * product.groupStride + row * kGroupColumns +
           at % kGroupColumns;
    TLASIM_UNROLLED(int r = 0; r < kRows; ++r) {
      sums[r][v] = product.accumulate ? hn::LoadU(df, c[v] + r * kGroupColumns) : hn::Zero(df);
    }
  }
  for (const float *end = a + product.depth; a != end; ++a, b += kPanelColumns) {
    hn::Vec<Floats> right[kVectors];
    TLASIM_UNROLLED(int v = 0; v < kVectors; ++v) { right[v] = hn::Load(df, b + v * kLanes); }
    TLASIM_UNROLLED(int r = 0; r < kRows; ++r) {
      auto left = hn::Set(df, a[r * kSliceDepth]);
      TLASIM_UNROLLED(int v = 0; v < kVectors; ++v) {
        sums[r][v] = fusedMulAdd(df, left, right[v], sums[r][v]);
      }
    }
  }
  TLASIM_UNROLLED(int v = 0; v < kVectors; ++v) {
    TLASIM_UNROLLED(int r = 0; r < kRows; ++r) {
      hn::StoreU(canonicalizeNaN(df, sums[r][v]), df, c[v] + r * kGroupColumns);
    }
  }
}

#undef TLASIM_UNROLLED

/// Does the columns from `column` on, with ever narrower tiles.
template <int kVectors> void multiplyColumns(const PanelProduct product, int64_t column) {
  constexpr int64_t kWidth = kVectors * kLanes;
  for (; column + kWidth <= product.groups * kGroupColumns; column += kWidth) {
    int64_t row = 0;
    for (; row + kTileRows <= product.rows; row += kTileRows)
      multiplyTile<kTileRows, kVectors>(product, row, column);
    for (; row + 2 <= product.rows; row += 2)
      multiplyTile<2, kVectors>(product, row, column);
    if (row < product.rows)
      multiplyTile<1, kVectors>(product, row, column);
  }
  if constexpr (kWidth > kGroupColumns)
    multiplyColumns<kVectors / 2>(product, column);
}

void multiplyAll(const PanelProduct &product) { multiplyColumns<kTileVectors>(product, 0); }

void addSaturating(int32_t *dst, const float *sums, int64_t count, bool accumulate) {
  using Limits = std::numeric_limits<int32_t>;
  const hn::RebindToSigned<Floats> di;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    auto sum = hn::ConvertTo(di, hn::LoadU(Floats(), sums + i));
    auto old = accumulate ? hn::LoadU(di, dst + i) : hn::Zero(di);
    auto highest = hn::Sub(hn::Set(di, Limits::max()), hn::Max(sum, hn::Zero(di)));
    auto lowest = hn::Sub(hn::Set(di, Limits::min()), hn::Min(sum, hn::Zero(di)));
    hn::StoreU(hn::Add(hn::Min(hn::Max(old, lowest), highest), sum), di, dst + i);
  }
  for (; i < count; ++i)
    dst[i] = std::clamp<int64_t>(static_cast<int64_t>(sums[i]) + (accumulate ? dst[i] : 0),
                                 Limits::min(), Limits::max());
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(widenByType);
HWY_EXPORT(multiplyAll);
HWY_EXPORT(addSaturating);

void widenBlocks(isa::DType type, Hf32Rounding hf32, float *dst, const std::byte *src,
                 int64_t rows) {
  HWY_DYNAMIC_DISPATCH(widenByType)(type, hf32, dst, src, rows);
}

void multiplyPanel(const PanelProduct &product) { HWY_DYNAMIC_DISPATCH(multiplyAll)(product); }

void addIntegerSums(int32_t *dst, const float *sums, int64_t count, bool accumulate) {
  HWY_DYNAMIC_DISPATCH(addSaturating)(dst, sums, count, accumulate);
}

} // namespace tlasim::sim
#endif
