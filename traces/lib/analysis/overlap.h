#pragma once

#include "analysis/critical_path.h"

#include <optional>

namespace tlasim::traces {

/// A reason why pipes take turns on the critical path instead of working side by side.
struct LostOverlap {
  /// The instruction that waits to refill its only buffer, or else a barrier on all pipes.
  Row culprit = kNoRow;
  bool isBarrier = false;
  /// The work that it waited for.
  Row awaited = kNoRow;
  /// Of the kernel's time, the most that overlapping could save.
  double share = 0;
};

/// The costliest that repeats.
std::optional<LostOverlap> findLostOverlap(const Timeline &timeline,
                                           std::span<const PathSegment> path);

} // namespace tlasim::traces
