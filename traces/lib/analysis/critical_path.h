#pragma once

#include "analysis/timeline.h"

namespace tlasim::traces {

struct PathSegment {
  /// `latency` is from an instruction's release of its pipe to its end, `scalar` is the work that
  /// led to its issue, and `sync` is a signal on its way.
  enum class Part : uint8_t { work, latency, scalar, sync, launch };

  int64_t start = 0, cycles = 0;
  /// None for the launch.
  Row row = kNoRow;
  Part part{};
};

/// The chain of work that ends last, each link having held up the next. The segments are in time
/// order and tile the run. A wait or a signal that took no time has a segment of 0 cycles.
std::vector<PathSegment> findCriticalPath(const Timeline &timeline);

/// A pipe's name, "sync" or "launch".
std::string_view pipeOf(const Timeline &timeline, const PathSegment &segment);
int64_t locationOf(const Timeline &timeline, const PathSegment &segment);

} // namespace tlasim::traces
