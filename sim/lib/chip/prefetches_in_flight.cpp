#include "chip/prefetches_in_flight.h"

#include <algorithm>

namespace tlasim::sim {

namespace {

/// How far into the prefetch the read reaches, from 0 for not at all to 1.
double reachInto(const Box &prefetched, const Box &read) {
  int64_t begin = read.start.offset() - prefetched.start.offset(), end = begin + read.extent();
  if (read.start.owner() != prefetched.start.owner() || begin >= prefetched.extent() || end <= 0)
    return 0;
  // Tiles that lie side by side in a matrix interleave without meeting.
  if (int64_t pitch = prefetched.axes[0].stride;
      pitch > 0 && (read.axes[0].count == 1 || read.axes[0].stride == pitch)) {
    int64_t column = (begin % pitch + pitch) % pitch;
    if (column >= prefetched.bytes && column + read.bytes <= pitch)
      return 0;
  }
  return std::min(static_cast<double>(end) / static_cast<double>(prefetched.extent()), 1.0);
}

} // namespace

Cycle PrefetchesInFlight::findArrival(const Footprint &footprint, Cycle now) {
  std::erase_if(prefetches, [&](const Prefetch &prefetch) { return prefetch.last <= now; });
  Cycle arrival = now;
  for (const Access &access : footprint) {
    if (access.box.memory != isa::Memory::gm || access.kind != AccessKind::Read)
      continue;
    for (const auto &[box, first, last] : prefetches)
      if (double reach = reachInto(box, access.box); reach > 0)
        arrival = std::max(arrival, first + static_cast<Cycle>(reach * (last - first)));
  }
  return arrival;
}

} // namespace tlasim::sim
