#pragma once

#include "isa/types.h"

namespace tlasim::isa {

/// Of the first `count` lanes, those whose number is a multiple of `period`.
struct PatternLanes {
  int64_t count;
  int period = 1;
};

constexpr PatternLanes lanesOfPattern(MaskPattern pattern, int64_t lanes) {
  using enum MaskPattern;
  auto past = [=](MaskPattern base) { return static_cast<int>(pattern) - static_cast<int>(base); };
  if (pattern == M3 || pattern == M4)
    return {lanes, 3 + past(M3)};
  if (pattern == H || pattern == Q)
    return {lanes / (2 << past(H))};
  if (pattern == ALL)
    return {lanes};
  return {pattern <= VL4 ? past(ALLF) : 4 << past(VL4)};
}

} // namespace tlasim::isa
