#include "isa/number.h"

#include "isa/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <limits>

namespace tlasim::isa {
namespace {

struct FloatFormat {
  int mantissaBits;
  int bias;
  /// The bits of the largest finite magnitude; an infinity, if there is one, follows it.
  uint64_t largest;
  bool hasInfinity;
};

constexpr FloatFormat formatOf(DType type) {
  switch (type) {
  case DType::f16:
    return {10, 15, 0x7BFF, true};
  case DType::bf16:
    return {7, 127, 0x7F7F, true};
  case DType::f8e4m3fn:
    return {3, 7, 0x7E, false};
  case DType::f8e5m2:
    return {2, 15, 0x7B, true};
  case DType::f4e2m1:
    return {1, 1, 0x7, false};
  case DType::f4e1m2:
    return {2, 1, 0x7, false};
  default:
    return {23, 127, 0x7F7FFFFF, true};
  }
}

constexpr uint64_t kF32Exponent = 0x7F800000;
constexpr int kE8m0Bias = 127;
constexpr uint64_t kE8m0Nan = 0xFF;

constexpr uint64_t lowBits(int count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }
constexpr uint64_t signBit(DType type) { return 1ULL << (bitsOf(type) - 1); }

/// significand * 2^exponent, which holds every integer and every float exactly.
struct Exact {
  bool negative;
  uint64_t significand;
  int exponent;
};

Exact toExact(double finite) {
  int exponent = 0;
  double fraction = std::frexp(std::fabs(finite), &exponent);
  return {std::signbit(finite), static_cast<uint64_t>(std::ldexp(fraction, 53)), exponent - 53};
}

/// The magnitude in units of 2^unit, modulo 2^64.
uint64_t roundToUnit(const Exact &value, int unit, Rounding rounding) {
  int dropped = unit - value.exponent;
  if (dropped <= 0)
    return -dropped >= 64 ? 0 : value.significand << -dropped;
  uint64_t kept = dropped >= 64 ? 0 : value.significand >> dropped;
  uint64_t rest = value.significand & lowBits(dropped);
  if (rest == 0)
    return kept;
  bool reachesHalf = dropped <= 64 && rest >> (dropped - 1) != 0;
  bool isTie = reachesHalf && (rest & lowBits(dropped - 1)) == 0;
  switch (rounding) {
  case Rounding::rint:
    return kept + (isTie ? kept & 1 : reachesHalf);
  case Rounding::round:
    return kept + reachesHalf;
  case Rounding::floor:
    return kept + value.negative;
  case Rounding::ceil:
    return kept + !value.negative;
  case Rounding::odd:
    return kept | 1;
  default:
    return kept;
  }
}

/// The magnitude that stands for an infinity.
uint64_t beyondRange(DType type, bool saturate) {
  return formatOf(type).largest + (saturate || bitsOf(type) == 4 ? 0 : 1);
}

uint64_t encodeExact(DType type, const Exact &value, Rounding rounding, bool saturate) {
  int top = static_cast<int>(std::bit_width(value.significand)) - 1 + value.exponent;
  if (type == DType::f8e8m0)
    return value.significand == 0 ? 0 : std::clamp<int>(top + kE8m0Bias, 0, kE8m0Nan - 1);
  uint64_t sign = value.negative ? signBit(type) : 0;
  if (value.significand == 0)
    return sign;
  FloatFormat format = formatOf(type);
  int biased = std::max(top + format.bias, 1);
  // The hidden bit adds one to the exponent field, and so does a carry out of the mantissa.
  uint64_t magnitude = (static_cast<uint64_t>(biased - 1) << format.mantissaBits) +
                       roundToUnit(value, biased - format.bias - format.mantissaBits, rounding);
  if (magnitude <= format.largest)
    return sign | magnitude;
  bool roundsInward = rounding == Rounding::trunc || rounding == Rounding::odd ||
                      rounding == (value.negative ? Rounding::ceil : Rounding::floor);
  return sign | beyondRange(type, saturate || roundsInward);
}

uint64_t toInteger(DType type, bool negative, uint64_t magnitude, bool saturate) {
  if (saturate) {
    uint64_t highest = lowBits(bitsOf(type) - (isSigned(type) ? 1 : 0));
    magnitude = std::min(magnitude, !negative ? highest : isSigned(type) ? highest + 1 : 0);
  }
  return (negative ? -magnitude : magnitude) & lowBits(bitsOf(type));
}

uint64_t floatToInteger(DType type, double value, Rounding rounding, bool saturate) {
  if (std::isnan(value))
    return 0;
  if (std::isinf(value) || (saturate && std::fabs(value) >= 0x1p64))
    return toInteger(type, value < 0, ~0ULL, true);
  return toInteger(type, value < 0, roundToUnit(toExact(value), 0, rounding), saturate);
}

} // namespace

double decodeFloat(DType type, uint64_t bits) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  bits &= lowBits(bitsOf(type));
  // The host converts only normal numbers, since its process may flush the others.
  if (type == DType::f32 && (bits & kF32Exponent) != 0)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (type == DType::f8e8m0)
    return bits == kE8m0Nan ? nan : std::ldexp(1.0, static_cast<int>(bits) - kE8m0Bias);
  FloatFormat format = formatOf(type);
  double sign = (bits & signBit(type)) != 0 ? -1 : 1;
  uint64_t magnitude = bits & (signBit(type) - 1);
  if (magnitude > format.largest)
    return format.hasInfinity && magnitude == format.largest + 1 ? sign * HUGE_VAL : nan;
  int biased = std::max(static_cast<int>(magnitude >> format.mantissaBits), 1);
  uint64_t significand = magnitude - (static_cast<uint64_t>(biased - 1) << format.mantissaBits);
  return sign *
         std::ldexp(static_cast<double>(significand), biased - format.bias - format.mantissaBits);
}

uint64_t encodeFloat(DType type, double value, Rounding rounding, bool saturate) {
  if (type == DType::f8e8m0 && !std::isfinite(value))
    return std::isnan(value) ? kE8m0Nan : kE8m0Nan - 1;
  if (std::isnan(value))
    return saturate || bitsOf(type) == 4 ? 0 : signBit(type) - 1;
  if (std::isinf(value))
    return (value < 0 ? signBit(type) : 0) | beyondRange(type, saturate);
  if (type == DType::f32 && rounding == Rounding::rint && !saturate &&
      std::abs(value) >= std::numeric_limits<float>::min())
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  return encodeExact(type, toExact(value), rounding, saturate);
}

uint64_t castElement(DType to, DType from, uint64_t bits, Rounding rounding, bool saturate) {
  if (isFloat(from)) {
    double value = decodeFloat(from, bits);
    return isFloat(to) ? encodeFloat(to, value, rounding, saturate)
                       : floatToInteger(to, value, rounding, saturate);
  }
  int64_t value = toRegister(from, bits);
  bool negative = isSigned(from) && value < 0;
  uint64_t magnitude = negative ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
  if (isFloat(to))
    return encodeExact(to, {negative, magnitude, 0}, rounding, saturate);
  // Widening to an unsigned type always clamps negative values.
  return toInteger(to, negative, magnitude, saturate || bitsOf(to) > bitsOf(from));
}

bool isNativeCast(DType to, DType from) {
  using enum DType;
  auto among = [to](std::initializer_list<DType> types) {
    return std::find(types.begin(), types.end(), to) != types.end();
  };
  switch (from) {
  case f32:
    return among({f16, bf16, f8e4m3fn, f8e5m2, i16, i32, i64});
  case f16:
    return among({f32, bf16, i8, u8, i16, i32});
  case bf16:
    return among({f32, f16, f4e2m1, f4e1m2, f8e8m0, i32});
  case f8e4m3fn:
  case f8e5m2:
    return to == f32;
  case f8e8m0:
  case f4e2m1:
  case f4e1m2:
    return to == bf16;
  case i8:
    return among({f16, i16, i32});
  case u8:
    return among({f16, u16, u32});
  case i16:
    return among({f16, f32, u8, i32, u32});
  case u16:
    return among({u8, u32});
  case i32:
    return among({f32, u8, i16, u16, i64});
  case u32:
    return among({u8, i16, u16});
  case i64:
    return among({f32, i32});
  default:
    return false;
  }
}

} // namespace tlasim::isa
