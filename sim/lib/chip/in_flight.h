#pragma once

#include "chip/operation.h"

#include <vector>

namespace tlasim::sim {

/// What one pipe has asked of global memory and not yet got.
class InFlight {
public:
  /// Holds the pipe until the copy's last request has a place. The requests would fill all the
  /// places `fills` times, and each keeps its own for `roundTrip` cycles.
  void admitRequests(Timing &timing, double fills, double roundTrip);
  /// Holds the copy back until one of the `limit` before it has ended.
  void admitCopy(Timing &timing, size_t limit);

private:
  /// When the requests so far would be back, had they used every place all the time.
  double drainedAt = 0;
  std::vector<Cycle> ends;
  size_t next = 0;
};

} // namespace tlasim::sim
