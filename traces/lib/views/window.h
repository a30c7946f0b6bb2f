#pragma once

#include "analysis/timeline.h"
#include "traces/view.h"

namespace tlasim::traces {

/// The cores and the stretch of time that a view shows.
struct Window {
  /// Throws InputError for a selection that is malformed, or that holds nothing.
  Window(const Timeline &timeline, const Selection &selection);

  /// Drops clusters from the end, and then time, until it fits. Says what is left if it had to.
  std::string shrink(const Timeline &timeline, int64_t maxEvents);

  bool overlaps(int64_t from, int64_t to) const { return to >= start && from <= end; }
  bool shows(const Event &event) const { return overlaps(event.ready(), event.end); }
  int64_t countEvents(const Timeline &timeline, size_t core) const;
  int64_t countEvents(const Timeline &timeline) const;

  std::vector<size_t> cores;
  int64_t start = 0, end = 0;
};

} // namespace tlasim::traces
