#include "runtime/compare.h"

#include <charconv>
#include <cmath>

namespace tlasim::runtime {
namespace {

using isa::DType;

/// Room for a different order of summation, and for intermediates that are rounded to the type.
double defaultRtol(DType type) {
  return type == DType::f32 ? 2e-5 : type == DType::f16 ? 4e-3 : type == DType::bf16 ? 3e-2 : 0;
}

bool takesTolerance(DType type) { return isa::isFloat(type) && isa::bitsOf(type) >= 8; }

DType floatTypeNamed(Bound bound, std::string_view name) {
  std::optional<DType> type = parseEnum<DType>(name);
  if (!type || !takesTolerance(*type))
    throw InputError("{}: '{}' is not f32, f16, bf16, f8e4m3fn, f8e5m2 or f8e8m0; all other types "
                     "are compared exactly",
                     nameOf(bound), name);
  return *type;
}

} // namespace

void Tolerances::set(Bound bound, std::string_view text) {
  std::optional<DType> type;
  if (size_t sign = text.find('='); sign != std::string_view::npos) {
    type = floatTypeNamed(bound, text.substr(0, sign));
    text.remove_prefix(sign + 1);
  }
  double value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value) ||
      value < 0 || (bound == Bound::ulp && value != std::floor(value)))
    throw InputError("{}: expected a {}number from 0 up, got '{}'", nameOf(bound),
                     bound == Bound::ulp ? "whole " : "", text);
  values[{bound, type}] = value;
}

std::optional<double> Tolerances::given(Bound bound, DType type) const {
  for (std::optional<DType> key : {std::optional(type), std::optional<DType>()})
    if (auto found = values.find({bound, key}); found != values.end())
      return found->second;
  return std::nullopt;
}

Tolerance Tolerances::of(DType type, double scale) const {
  if (!takesTolerance(type))
    return {};
  std::optional<double> rtol = given(Bound::rtol, type), atol = given(Bound::atol, type),
                        ulp = given(Bound::ulp, type);
  double relative = rtol.value_or(ulp ? 0 : defaultRtol(type));
  double steps = ulp.value_or(isa::bitsOf(type) == 8 && !rtol && !atol ? 1 : 0);
  return {relative, atol.value_or(relative * scale),
          static_cast<int64_t>(std::fmin(steps, 0x1p32))};
}

} // namespace tlasim::runtime
