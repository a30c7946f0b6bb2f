// Float operations that give the same bits on every Highway target, which Highway's own do not.
// 16-bit floats travel as their bits, in as many uint16_t lanes as `df` has floats.

// Compiled once per target, hence Highway's toggle in place of `#pragma once`.
#if defined(TLASIM_FLOAT_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TLASIM_FLOAT_LANES_H
#undef TLASIM_FLOAT_LANES_H
#else
#define TLASIM_FLOAT_LANES_H
#endif

#include "data/highway_targets.h"

#include <hwy/highway.h>

#include <cmath>
#include <cstdint>

#undef TLASIM_NATIVE_FLOAT_LANES
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || (HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64)
#define TLASIM_NATIVE_FLOAT_LANES 1
#else
#define TLASIM_NATIVE_FLOAT_LANES 0
#endif

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class DF> using HalfBits = hn::Vec<hn::Rebind<uint16_t, DF>>;

/// Replaces each NaN by the chip's: every bit set but the sign. Hosts differ in the NaN that
/// arithmetic gives, so a result passes through this or a narrowing before it is stored.
template <class DF> HWY_INLINE hn::Vec<DF> canonicalizeNaN(DF df, hn::Vec<DF> v) {
  const hn::RebindToUnsigned<DF> du;
  return hn::IfThenElse(hn::Eq(v, v), v, hn::BitCast(df, hn::Set(du, 0x7FFFFFFFU)));
}

/// a * b + c, rounded once.
template <class DF>
HWY_INLINE hn::Vec<DF> fusedMulAdd(DF df, hn::Vec<DF> a, hn::Vec<DF> b, hn::Vec<DF> c) {
#if TLASIM_NATIVE_FLOAT_LANES
  return hn::MulAdd(a, b, c);
#else
  HWY_ALIGN float lanes[3][hn::MaxLanes(DF())];
  hn::Store(a, df, lanes[0]);
  hn::Store(b, df, lanes[1]);
  hn::Store(c, df, lanes[2]);
  for (size_t i = 0; i < hn::Lanes(df); ++i)
    lanes[2][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::Load(df, lanes[2]);
#endif
}

/// Exact. A NaN stays a NaN, with a payload that may depend on the target.
template <class DF> HWY_INLINE hn::Vec<DF> widenF16(DF df, HalfBits<DF> bits) {
#if TLASIM_NATIVE_FLOAT_LANES
  return hn::PromoteTo(df, hn::BitCast(hn::Rebind<hwy::float16_t, DF>(), bits));
#else
  const hn::RebindToUnsigned<DF> du;
  auto wide = hn::PromoteTo(du, bits);
  auto magnitude = hn::ShiftLeft<13>(hn::And(wide, hn::Set(du, 0x7FFFU)));
  // Multiplying moves the exponent's bias, and normalises subnormals on the way.
  auto finite = hn::BitCast(du, hn::Mul(hn::BitCast(df, magnitude), hn::Set(df, 0x1p112F)));
  auto special = hn::Or(magnitude, hn::Set(du, 0x7F800000U));
  auto result = hn::IfThenElse(hn::Lt(magnitude, hn::Set(du, 0x7C00U << 13)), finite, special);
  return hn::BitCast(df, hn::Or(result, hn::ShiftLeft<31>(hn::ShiftRight<15>(wide))));
#endif
}

/// Rounds to nearest even. Overflow gives infinity, and a NaN gives 0x7FFF.
template <class DF> HWY_INLINE HalfBits<DF> narrowToF16(DF df, hn::Vec<DF> v) {
  const hn::Rebind<uint16_t, DF> dh;
#if TLASIM_NATIVE_FLOAT_LANES
  return hn::BitCast(dh, hn::DemoteTo(hn::Rebind<hwy::float16_t, DF>(), canonicalizeNaN(df, v)));
#else
  const hn::RebindToUnsigned<DF> du;
  const hn::RebindToSigned<DF> di;
  auto bits = hn::BitCast(du, v);
  auto magnitude = hn::And(bits, hn::Set(du, 0x7FFFFFFFU));
  auto odd = hn::And(hn::ShiftRight<13>(magnitude), hn::Set(du, 1U));
  auto rebiased = hn::Add(magnitude, hn::Set(du, 0xFFFU - (112U << 23)));
  auto normal = hn::Min(hn::ShiftRight<13>(hn::Add(rebiased, odd)), hn::Set(du, 0x7C00U));
  // The last place of 0.5 is that of a subnormal f16, so the addition does the rounding.
  auto half = hn::Set(df, 0.5F);
  auto subnormal =
      hn::Sub(hn::BitCast(du, hn::Add(hn::BitCast(df, magnitude), half)), hn::BitCast(du, half));
  auto result = hn::IfThenElse(hn::Lt(magnitude, hn::Set(du, 113U << 23)), subnormal, normal);
  result = hn::Or(result, hn::ShiftLeft<15>(hn::ShiftRight<31>(bits)));
  result = hn::IfThenElse(hn::RebindMask(du, hn::Eq(v, v)), result, hn::Set(du, 0x7FFFU));
  return hn::DemoteTo(dh, hn::BitCast(di, result));
#endif
}

/// Exact, a NaN's payload included.
template <class DF> HWY_INLINE hn::Vec<DF> widenBf16(DF df, HalfBits<DF> bits) {
  return hn::BitCast(df, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<DF>(), bits)));
}

/// Rounds to nearest even. Overflow gives infinity, and a NaN gives 0x7FFF.
template <class DF> HWY_INLINE HalfBits<DF> narrowToBf16(DF df, hn::Vec<DF> v) {
  const hn::RebindToUnsigned<DF> du;
  auto bits = hn::BitCast(du, v);
  auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1U));
  auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(du, 0x7FFFU)), odd));
  auto result = hn::IfThenElse(hn::RebindMask(du, hn::Eq(v, v)), rounded, hn::Set(du, 0x7FFFU));
  return hn::DemoteTo(hn::Rebind<uint16_t, DF>(), hn::BitCast(hn::RebindToSigned<DF>(), result));
}

} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
