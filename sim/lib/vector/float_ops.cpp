// 16-bit floats are computed in f32 and rounded again, which for + - * / and the square root is
// the same as rounding once.

#include "vector/handlers.h"

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/float_ops.cpp"
#include <hwy/foreach_target.h>

#include "vector/float_formats.h"

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

// ln 2 in two parts, the first so short that multiplying it by an exponent is exact.
constexpr float kLn2High = 0x1.62E4p-1F;
constexpr float kLn2Low = 0x1.7F7D1Cp-20F;
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

HWY_INLINE Floats mulAdd(Floats a, Floats b, Floats c) { return fusedMulAdd(kFloats, a, b, c); }

/// Coefficients from the constant term up.
template <class... Rest> HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0)
    return floats(first);
  else
    return mulAdd(x, polynomial(x, rest...), floats(first));
}

/// e^x = 2^n e^r with |r| <= ln 2 / 2. Results below the normal range are zero.
HWY_INLINE Floats exponential(Floats x) {
  // The last place of this number is 1, so adding it leaves n in the low bits.
  const Floats rounder = floats(0x1.8p23F);
  Floats shifted = mulAdd(x, floats(0x1.715476p0F), rounder);
  Floats n = hn::Sub(shifted, rounder);
  Floats high = mulAdd(n, floats(-kLn2High), x);
  Floats low = hn::Mul(n, floats(-kLn2Low));
  Floats r = hn::Add(high, low);
  Floats series =
      polynomial(r, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720, 1.F / 5040, 1.F / 40320);
  Floats small = mulAdd(hn::Mul(r, r), series, low);
  Floats power = hn::Add(floats(1), hn::Add(high, small));

  auto exponent = hn::ShiftLeft<23>(hn::BitCast(kWords, shifted));
  Floats result = hn::BitCast(kFloats, hn::Add(hn::BitCast(kWords, power), exponent));
  result = hn::IfThenZeroElse(hn::Lt(x, floats(-0x1.5D589Ep6F)), result);
  return hn::IfThenElse(hn::Lt(x, floats(0x1.62E43p6F)), result, hn::Add(x, floats(kInfinity)));
}

/// x = 2^k (1 + f) with 1 + f near 1, and ln(1 + f) = 2 atanh(s) for s = f / (2 + f).
/// x must not be subnormal.
HWY_INLINE Floats logarithm(Floats x) {
  constexpr int32_t kSqrtHalfBits = 0x3F3504F3;
  auto bits = hn::BitCast(kInts, hn::Abs(x));
  auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(kInts, kSqrtHalfBits)));
  auto scale = hn::BitCast(kInts, hn::ShiftLeft<23>(hn::BitCast(kWords, exponent)));
  Floats f = hn::Sub(hn::BitCast(kFloats, hn::Sub(bits, scale)), floats(1));
  Floats k = hn::ConvertTo(kFloats, exponent);
  Floats s = hn::Div(f, hn::Add(floats(2), f));
  Floats square = hn::Mul(s, s);
  Floats series = hn::Mul(square, polynomial(square, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9, 2.F / 11));
  Floats halfSquare = hn::Mul(floats(0.5F), hn::Mul(f, f));
  Floats small = hn::Add(hn::Mul(s, hn::Add(halfSquare, series)), hn::Mul(k, floats(kLn2Low)));
  Floats result = hn::Add(hn::Add(hn::Sub(small, halfSquare), f), hn::Mul(k, floats(kLn2High)));

  result = hn::IfThenElse(hn::Eq(x, floats(0)), floats(-kInfinity), result);
  result = hn::IfThenElse(hn::Lt(x, floats(0)), floats(kNaN), result);
  return hn::IfThenElse(hn::Lt(x, floats(kInfinity)), result, x);
}

/// The same two with subnormal results and inputs.
HWY_INLINE Floats gradualExponential(Floats x) {
  auto isTiny = hn::Lt(x, floats(-0x1.5D589Ep6F));
  Floats power = exponential(hn::IfThenElse(isTiny, hn::Mul(x, floats(0.5F)), x));
  return hn::Mul(power, hn::IfThenElse(isTiny, power, floats(1)));
}

HWY_INLINE Floats gradualLogarithm(Floats x) {
  auto isTiny = hn::Lt(x, floats(0x1p-126F));
  Floats scaled = logarithm(hn::Mul(x, hn::IfThenElse(isTiny, floats(0x1p24F), floats(1))));
  return hn::Sub(scaled, hn::IfThenElseZero(isTiny, floats(24 * kLn2High + 24 * kLn2Low)));
}

/// `tie` settles equal values, which may be zeros of either sign.
HWY_INLINE Floats choose(Floats a, Floats b, Floats chosen, Floats tie) {
  auto ordered = hn::And(hn::Eq(a, a), hn::Eq(b, b));
  return hn::IfThenElse(ordered, hn::IfThenElse(hn::Eq(a, b), tie, chosen), floats(kNaN));
}

HWY_INLINE Floats lesser(Floats a, Floats b) { return choose(a, b, hn::Min(a, b), hn::Or(a, b)); }
HWY_INLINE Floats greater(Floats a, Floats b) { return choose(a, b, hn::Max(a, b), hn::And(a, b)); }

enum class Subnormals : uint8_t { Keep, Flush };

template <class Format, Subnormals Mode> HWY_INLINE Floats treat(Floats x) {
  if constexpr (Mode == Subnormals::Keep)
    return x;
  else
    return hn::IfThenElse(hn::Lt(hn::Abs(x), floats(Format::kUnderflow)),
                          hn::And(x, hn::SignBit(kFloats)), x);
}

template <class Format, Subnormals Mode, class Op>
void applyToLanes(const Step &s, const Machine &m) {
  const std::byte *a = m[s.a], *b = m[s.b];
  std::byte *dst = m[s.dst];
#pragma GCC unroll 4
  for (size_t i = 0; i < Format::kCount; i += hn::Lanes(kFloats)) {
    Floats x = treat<Format, Mode>(Format::load(a, i));
    Floats y = treat<Format, Mode>(Format::load(b, i));
    Format::store(treat<Format, Mode>(Op()(x, y)), dst, i);
  }
}

/// Adds adjacent pairs of the first 2 * Pairs values, and so on until one is left.
template <class Format, size_t Pairs> HWY_INLINE float sumTree(const float *values) {
  if constexpr (Pairs == 0) {
    return values[0];
  } else {
    alignas(64) std::array<float, HWY_MAX(Pairs, hn::MaxLanes(kFloats))> sums{};
    for (size_t i = 0; i < Pairs; ++i)
      sums[i] = values[2 * i] + values[2 * i + 1];
    if constexpr (Format::kCount != F32Format::kCount)
      for (size_t i = 0; i < Pairs; i += hn::Lanes(kFloats))
        hn::Store(Format::round(hn::Load(kFloats, &sums[i])), kFloats, &sums[i]);
    return sumTree<Format, Pairs / 2>(sums.data());
  }
}

template <class Format> void sum(const Step &s, const Machine &m) {
  alignas(64) std::array<float, Format::kCount> values;
  for (size_t i = 0; i < Format::kCount; i += hn::Lanes(kFloats))
    hn::Store(Format::load(m[s.a], i), kFloats, &values[i]);
  Floats total = floats(sumTree<Format, Format::kCount / 2>(values.data()));
  m.registers[s.dst] = {};
  Format::store(hn::IfThenElseZero(hn::FirstN(kFloats, 1), total), m[s.dst], 0);
}

template <class Format, Subnormals Mode, class Op> Handler lanes(Op) {
  return applyToLanes<Format, Mode, Op>;
}

template <class Format> Handler floatOp(isa::Opcode opcode) {
#define TLASIM_FLOAT_OP(Name, Mode, result)                                                        \
  case isa::Opcode::Name:                                                                          \
    return lanes<Format, Subnormals::Mode>([](Floats a, Floats b) HWY_ATTR { return result; })
  switch (opcode) {
    TLASIM_FLOAT_OP(VAdd, Keep, hn::Add(a, b));
    TLASIM_FLOAT_OP(VSub, Keep, hn::Sub(a, b));
    TLASIM_FLOAT_OP(VMul, Keep, hn::Mul(a, b));
    TLASIM_FLOAT_OP(VDiv, Flush, hn::Div(a, b));
    TLASIM_FLOAT_OP(VMin, Keep, lesser(a, b));
    TLASIM_FLOAT_OP(VMax, Keep, greater(a, b));
    TLASIM_FLOAT_OP(VNeg, Keep, hn::Neg(a));
    TLASIM_FLOAT_OP(VAbs, Keep, hn::Abs(a));
    TLASIM_FLOAT_OP(VExp, Flush, exponential(a));
    TLASIM_FLOAT_OP(VLog, Flush, logarithm(a));
    TLASIM_FLOAT_OP(VSqrt, Flush, hn::Sqrt(a));
    TLASIM_FLOAT_OP(UbDiv, Keep, hn::Div(a, b));
    TLASIM_FLOAT_OP(UbExp, Keep, gradualExponential(a));
    TLASIM_FLOAT_OP(UbLog, Keep, gradualLogarithm(a));
    TLASIM_FLOAT_OP(UbSqrt, Keep, hn::Sqrt(a));
  case isa::Opcode::VReduceAdd:
    return sum<Format>;
  default:
    return nullptr;
  }
#undef TLASIM_FLOAT_OP
}

Handler selectFloat(isa::Opcode opcode, isa::DType type) {
  if (type == isa::DType::f32)
    return floatOp<F32Format>(opcode);
  if (type == isa::DType::f16)
    return floatOp<F16Format>(opcode);
  return type == isa::DType::bf16 ? floatOp<Bf16Format>(opcode) : nullptr;
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(selectFloat);

Handler floatHandler(isa::Opcode opcode, isa::DType type) {
  return HWY_DYNAMIC_DISPATCH(selectFloat)(opcode, type);
}

} // namespace tlasim::sim
#endif
