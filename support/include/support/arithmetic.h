#pragma once

#include <cstdint>

namespace tlasim {

/// For non-negative values.
constexpr int64_t ceilDiv(int64_t value, int64_t unit) {
  return value / unit + (value % unit > 0 ? 1 : 0);
}

constexpr int64_t roundUp(int64_t value, int64_t unit) { return ceilDiv(value, unit) * unit; }

} // namespace tlasim
