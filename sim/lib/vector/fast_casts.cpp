// The casts to and from 32-bit lanes that kernels use most. All give the bits of isa::castElement.

#include "vector/handlers.h"

#include <algorithm>
#include <bit>

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/fast_casts.cpp"
#include <hwy/foreach_target.h>

#include "vector/float_formats.h"

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

using isa::Rounding;

HWY_INLINE int slotShift(const Step &s) {
  return 16 * static_cast<int>(std::bit_cast<Conversion>(s.immediate).slot);
}

template <class Format> void widen(const Step &s, const Machine &m) {
  const std::byte *a = m[s.a];
  std::byte *dst = m[s.dst];
  int shift = slotShift(s);
  for (size_t i = 0; i < F32Format::kCount; i += hn::Lanes(kFloats)) {
    auto bits =
        hn::And(hn::ShiftRightSame(loadLanes(kWords, a, i), shift), hn::Set(kWords, 0xFFFF));
    F32Format::store(Format::widen(hn::DemoteTo(kHalves, hn::BitCast(kInts, bits))), dst, i);
  }
}

template <class Format, bool TiesAway, bool Saturate> void narrow(const Step &s, const Machine &m) {
  const std::byte *a = m[s.a];
  std::byte *dst = m[s.dst];
  int shift = slotShift(s);
  for (size_t i = 0; i < F32Format::kCount; i += hn::Lanes(kFloats)) {
    Floats x = F32Format::load(a, i);
    if constexpr (Saturate)
      x = hn::Clamp(hn::IfThenElseZero(hn::Eq(x, x), x), floats(-Format::kLargest),
                    floats(Format::kLargest));
    // Setting the lowest bit moves a tie away from zero, and no other value across one.
    if constexpr (TiesAway)
      x = hn::IfThenElse(hn::Lt(hn::Abs(x), floats(kInfinity)),
                         hn::Or(x, hn::BitCast(kFloats, hn::Set(kWords, 1))), x);
    storeLanes(hn::ShiftLeftSame(hn::PromoteTo(kWords, Format::narrow(x)), shift), kWords, dst, i);
  }
}

/// For magnitudes below 2^31.
template <Rounding Mode> HWY_INLINE hn::Vec<decltype(kInts)> roundToInteger(Floats x) {
  auto whole = hn::ConvertTo(kInts, x);
  Floats rest = hn::Sub(x, hn::ConvertTo(kFloats, whole));
  // The fractions past which the result moves up or down.
  Floats up = floats(Mode == Rounding::ceil ? 0 : 1);
  Floats down = floats(Mode == Rounding::floor ? 0 : -1);
  if constexpr (Mode == Rounding::rint || Mode == Rounding::round) {
    auto odd = hn::RebindMask(kFloats, hn::TestBit(whole, hn::Set(kInts, 1)));
    const Floats belowHalf = floats(0x1.FFFFFEp-2F);
    up = Mode == Rounding::round ? belowHalf : hn::IfThenElse(odd, belowHalf, floats(0.5F));
    down = hn::Neg(up);
  }
  whole = hn::Sub(whole, hn::VecFromMask(kInts, hn::RebindMask(kInts, hn::Gt(rest, up))));
  return hn::Add(whole, hn::VecFromMask(kInts, hn::RebindMask(kInts, hn::Lt(rest, down))));
}

template <Rounding Mode> void floatToInteger(const Step &s, const Machine &m) {
  const std::byte *a = m[s.a];
  std::byte *dst = m[s.dst];
  for (size_t i = 0; i < F32Format::kCount; i += hn::Lanes(kFloats))
    if (!hn::AllTrue(kFloats, hn::Lt(hn::Abs(F32Format::load(a, i)), floats(0x1p31F))))
      return castByElement(s, m);
  for (size_t i = 0; i < F32Format::kCount; i += hn::Lanes(kFloats))
    storeLanes(roundToInteger<Mode>(F32Format::load(a, i)), kInts, dst, i);
}

/// The host rounds to nearest even, and other modes agree with it while nothing is rounded.
void integerToFloat(const Step &s, const Machine &m) {
  const std::byte *a = m[s.a];
  std::byte *dst = m[s.dst];
  if (std::bit_cast<Conversion>(s.immediate).rounding != Rounding::rint)
    for (size_t i = 0; i < F32Format::kCount; i += hn::Lanes(kFloats)) {
      Floats x = hn::ConvertTo(kFloats, loadLanes(kInts, a, i));
      if (!hn::AllTrue(kFloats, hn::Lt(hn::Abs(x), floats(0x1p24F))))
        return castByElement(s, m);
    }
  for (size_t i = 0; i < F32Format::kCount; i += hn::Lanes(kFloats))
    storeLanes(hn::ConvertTo(kFloats, loadLanes(kInts, a, i)), kFloats, dst, i);
}

template <class From, class To> void narrowInteger(const Step &s, const Machine &m) {
  auto cast = std::bit_cast<Conversion>(s.immediate);
  using Limits = std::numeric_limits<To>;
  const From lowest = std::is_signed_v<From> ? Limits::min() : 0, highest = Limits::max();
  const std::byte *a = m[s.a];
  fillLanes<uint32_t>(m[s.dst], [=](size_t i) {
    From value = lane<From>(a, i);
    value = cast.saturate ? std::min(std::max(value, lowest), highest) : value;
    return uint32_t{static_cast<std::make_unsigned_t<To>>(value)} << cast.slot * 8 * sizeof(To);
  });
}

template <class From> Handler integerNarrowing(isa::DType to) {
  using enum isa::DType;
  if (to == i16 || to == u16)
    return to == i16 ? narrowInteger<From, int16_t> : narrowInteger<From, uint16_t>;
  return to == u8 ? narrowInteger<From, uint8_t> : nullptr;
}

template <class Format> Handler narrowing(const Conversion &cast) {
  if (cast.rounding == Rounding::rint)
    return cast.saturate ? narrow<Format, false, true> : narrow<Format, false, false>;
  if (cast.rounding == Rounding::round)
    return cast.saturate ? narrow<Format, true, true> : narrow<Format, true, false>;
  return nullptr;
}

Handler toInteger(Rounding rounding) {
  using enum Rounding;
  constexpr std::array<Handler, 6> kByRounding{floatToInteger<rint>,  floatToInteger<round>,
                                               floatToInteger<floor>, floatToInteger<ceil>,
                                               floatToInteger<trunc>, nullptr};
  return kByRounding[static_cast<size_t>(rounding)];
}

Handler selectCast(const Conversion &cast) {
  using enum isa::DType;
  if (cast.from == f32 && (cast.to == f16 || cast.to == bf16))
    return cast.to == f16 ? narrowing<F16Format>(cast) : narrowing<Bf16Format>(cast);
  if (cast.to == f32 && (cast.from == f16 || cast.from == bf16) && !cast.saturate)
    return cast.from == f16 ? widen<F16Format> : widen<Bf16Format>;
  if (cast.from == f32 && cast.to == i32)
    return toInteger(cast.rounding);
  if (cast.from == i32)
    return cast.to == f32 ? integerToFloat : integerNarrowing<int32_t>(cast.to);
  return cast.from == u32 ? integerNarrowing<uint32_t>(cast.to) : nullptr;
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(selectCast);

Handler fastCastHandler(const Conversion &conversion) {
  return HWY_DYNAMIC_DISPATCH(selectCast)(conversion);
}

} // namespace tlasim::sim
#endif
