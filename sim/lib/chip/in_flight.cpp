#include "chip/in_flight.h"

#include <algorithm>
#include <cmath>

namespace tlasim::sim {

void InFlight::admitRequests(Timing &timing, double fills, double roundTrip) {
  drainedAt = std::max(drainedAt, static_cast<double>(timing.start)) + fills * roundTrip;
  timing.released = std::max<Cycle>(timing.released, std::llround(drainedAt - roundTrip));
  // Whatever else held the copy up, its last requests have only just left.
  drainedAt =
      std::max(drainedAt, static_cast<double>(timing.released) + std::min(fills, 1.0) * roundTrip);
}

void InFlight::admitCopy(Timing &timing, size_t limit) {
  ends.resize(limit);
  Cycle delay = std::max<Cycle>(ends[next] - timing.start, 0);
  timing.released += delay;
  timing.end += delay;
  ends[next] = timing.end;
  next = (next + 1) % limit;
}

} // namespace tlasim::sim
