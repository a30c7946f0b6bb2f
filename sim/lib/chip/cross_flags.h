#pragma once

#include "chip/cross_wiring.h"
#include "chip/signal.h"

namespace tlasim::sim {

/// The counters through which cores signal each other.
class CrossFlags {
public:
  CrossFlags(const models::Chip &chip, const CrossWiring &wiring) : chip(chip), wiring(wiring) {}

  void set(const Operation &operation, Cycle time, Cycle now);
  /// How often the core has set the flag, if its sets must meet those of others; else 0.
  int64_t arrivalsOf(CoreId core, int64_t mode, int64_t id);
  Signal &counter(const CrossCounter &which) { return counters[which.index()]; }

private:
  const models::Chip &chip;
  CrossWiring wiring;
  SignalTable counters;
  std::map<CrossMeeting::Key, Rendezvous> meetings;
};

} // namespace tlasim::sim
