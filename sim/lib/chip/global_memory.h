#pragma once

#include "chip/in_flight.h"
#include "chip/l2_cache.h"
#include "chip/prefetches_in_flight.h"
#include "chip/run.h"
#include "chip/session.h"

namespace tlasim::sim {

/// L2, HBM and the ports that lead to them: rates that cores share, first come first served.
class GlobalMemory : public sc_core::sc_module {
public:
  GlobalMemory(const sc_core::sc_module_name &name, Run &run);

  /// Times a copy to or from global memory, which starts at `timing.start`.
  void copy(CoreId core, const isa::Command &command, const models::Cost &cost,
            const Footprint &footprint, InFlight &inFlight, Timing &timing);
  /// Makes a SIMT function, which is timed otherwise, wait for its global accesses.
  void serveFunction(const Footprint &footprint, Timing &timing);
  /// Brings one box into L2 from `start` on, and returns when its last byte has been asked for.
  Cycle prefetch(const Footprint &footprint, Cycle start, Timing &timing);

  const L2Cache &cache() const { return l2Cache; }

private:
  struct Channel {
    /// The pipes that may use it at once.
    int users;
    double freeAt = 0;

    /// When a use that needs it for `cycles` has had the last of them.
    Cycle book(double cycles, Cycle start);
  };
  /// A copy that missed, by its first address.
  struct Fetch {
    int64_t address = 0;
    Cycle released = 0, end = 0;
  };

  models::Traffic lookUp(const Footprint &footprint, Timing &timing);
  Cycle serve(const models::Traffic &traffic, const models::Requests &requests, Cycle start);
  /// Notes a read that misses, or holds one that hits until the same tile has come from HBM.
  void awaitFetch(const Footprint &footprint, bool misses, Timing &timing);

  Run &run;
  L2Cache l2Cache;
  Channel memory;
  /// The latest ones, by a hash of the address.
  std::vector<Fetch> fetches;
  PrefetchesInFlight prefetches;
  /// By cluster, for its vector cores: reads, then writes.
  std::vector<std::array<Channel, 2>> pairPorts;
};

} // namespace tlasim::sim
