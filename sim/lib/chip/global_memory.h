#pragma once

#include "chip/l2_cache.h"
#include "chip/run.h"
#include "chip/session.h"

namespace tlasim::sim {

/// L2, HBM and the ports that lead to them: rates that cores share, first come first served.
class GlobalMemory : public sc_core::sc_module {
public:
  GlobalMemory(const sc_core::sc_module_name &name, Run &run);

  /// Times a copy to or from global memory, which starts at `timing.start`.
  void copy(CoreId core, const models::Cost &cost, const Footprint &footprint, Timing &timing);
  /// Makes a SIMT function, which is timed otherwise, wait for its global accesses.
  void serveFunction(const Footprint &footprint, Timing &timing);

  const L2Cache &cache() const { return l2Cache; }

private:
  struct Channel {
    double bytesPerCycle;
    /// The pipes that may use it at once.
    int users;
    double freeAt = 0;

    /// When the last of the bytes has its turn.
    Cycle book(double bytes, Cycle start);
  };

  models::Traffic lookUp(const Footprint &footprint, Timing &timing);
  Cycle book(const models::Traffic &traffic, Cycle start);

  Run &run;
  L2Cache l2Cache;
  Channel l2, hbm;
  /// By cluster, for its vector cores: reads, then writes.
  std::vector<std::array<Channel, 2>> pairPorts;
};

/// The copies of one pipe that have not yet arrived.
class CopiesInFlight {
public:
  /// Holds the copy back until one of the `limit` before it has ended.
  void admit(Timing &timing, size_t limit);

private:
  std::vector<Cycle> ends;
  size_t next = 0;
};

} // namespace tlasim::sim
