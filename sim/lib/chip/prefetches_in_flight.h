#pragma once

#include "chip/operation.h"

namespace tlasim::sim {

/// L2 counts a prefetch's lines as present at once. This knows when they really are.
class PrefetchesInFlight {
public:
  /// The rows of the box arrive at an even pace between the two times.
  void add(const Box &box, Cycle first, Cycle last) { prefetches.push_back({box, first, last}); }

  /// When the prefetched bytes that the footprint reads have arrived, or else `now`.
  Cycle arrivalOf(const Footprint &footprint, Cycle now) {
    return prefetches.empty() ? now : findArrival(footprint, now);
  }

private:
  struct Prefetch {
    Box box;
    Cycle first, last;
  };

  Cycle findArrival(const Footprint &footprint, Cycle now);

  std::vector<Prefetch> prefetches;
};

} // namespace tlasim::sim
