#include "compare/pairing.h"
#include "isa/number.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tlasim::runtime {
namespace {

using isa::DType;

/// The lower quartile of the finite magnitudes that are not zero, rounded up to a power of two.
/// A mean would let a few huge values, such as those of a mask, hide every error.
double scaleOf(const Pairing &pairing) {
  constexpr int kExponents = 2048, kBias = 1023, kMantissaBits = 52;
  std::vector<int64_t> counts(kExponents);
  for (int64_t place = 0; place < pairing.count; ++place)
    ++counts[std::bit_cast<uint64_t>(pairing.expected.real(place)) >> kMantissaBits &
             (kExponents - 1)];
  int64_t left = ceilDiv(pairing.count - counts.front() - counts.back(), 4);
  for (int exponent = 1; left > 0; ++exponent) {
    left -= counts[exponent];
    if (left <= 0)
      return std::ldexp(1, std::min(exponent - kBias + 1, kBias));
  }
  return 0;
}

/// Neighbouring values have neighbouring ordinals, and both zeros have 0.
int64_t ordinalOf(DType type, uint64_t bits) {
  uint64_t sign = type == DType::f8e8m0 ? 0 : uint64_t{1} << (isa::bitsOf(type) - 1);
  auto magnitude = static_cast<int64_t>(bits & ~sign);
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

/// From the expected value, rounded to the tensor's type. Empty if a NaN or an infinity differs.
std::optional<int64_t> ulpDistance(const Pairing &pairing, int64_t place) {
  DType type = pairing.type;
  double got = pairing.got.real(place), expected = pairing.expected.real(place);
  if (got == expected || (std::isnan(got) && std::isnan(expected)))
    return 0;
  if (std::isnan(got) || !std::isfinite(expected))
    return std::nullopt;
  uint64_t rounded = pairing.expected.type == type ? pairing.expected.bits(place)
                                                   : isa::encodeFloat(type, expected);
  int64_t distance = std::abs(ordinalOf(type, pairing.got.bits(place)) - ordinalOf(type, rounded));
  return std::isinf(got) && distance != 0 ? std::nullopt : std::optional(distance);
}

class MismatchSearch {
public:
  MismatchSearch(const Pairing &pairing, TensorComparison &result)
      : pairing(pairing), result(result) {}

  bool integerAgrees(int64_t place) {
    if (pairing.expected.type == pairing.type &&
        pairing.got.bits(place) == pairing.expected.bits(place))
      return true;
    long double error = std::fabs(pairing.got.exact(place) - pairing.expected.exact(place));
    note(place, static_cast<double>(error));
    return error == 0;
  }

  bool floatAgrees(int64_t place) {
    std::optional<int64_t> ulp = ulpDistance(pairing, place);
    if (!ulp) {
      ++result.histogram.back();
      return false;
    }
    ++result.histogram[std::ranges::lower_bound(kUlpBins, *ulp) - kUlpBins.begin()];
    if (*ulp == 0)
      return true;
    double expected = pairing.expected.real(place);
    double error = std::fabs(pairing.got.real(place) - expected);
    note(place, error);
    const Tolerance &allowed = result.tolerance;
    return *ulp <= allowed.ulp || error <= allowed.atol + allowed.rtol * std::fabs(expected);
  }

  std::optional<int64_t> largestAt;

private:
  void note(int64_t place, double error) {
    if (error > largestError && std::isfinite(error)) {
      largestError = error;
      largestAt = place;
    }
  }

  const Pairing &pairing;
  TensorComparison &result;
  double largestError = 0;
};

} // namespace

Difference differenceAt(const Pairing &pairing, int64_t place) {
  return {pairing.indexAt(place), pairing.got.exact(place), pairing.expected.exact(place),
          isa::isFloat(pairing.type) ? ulpDistance(pairing, place) : std::nullopt};
}

std::vector<int64_t> findMismatches(const Pairing &pairing, const Tolerances &tolerances,
                                    TensorComparison &result) {
  bool isFloat = isa::isFloat(pairing.type);
  result.tolerance = tolerances.of(pairing.type, isFloat ? scaleOf(pairing) : 0);
  MismatchSearch search(pairing, result);
  std::vector<int64_t> places;
  for (int64_t place = 0; place < pairing.count; ++place)
    if (!(isFloat ? search.floatAgrees(place) : search.integerAgrees(place)))
      places.push_back(place);
  result.elements = pairing.count;
  result.mismatches = std::ssize(places);
  if (search.largestAt)
    result.largest = differenceAt(pairing, *search.largestAt);
  return places;
}

} // namespace tlasim::runtime
