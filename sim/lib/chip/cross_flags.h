#pragma once

#include "chip/signal.h"

namespace tlasim::sim {

/// The counters through which cores signal each other.
class CrossFlags {
public:
  /// `cubeBlocks` and `vectorBlocks` say how many of each kind a mode-0 barrier waits for.
  CrossFlags(const models::Chip &chip, int64_t cubeBlocks, int64_t vectorBlocks)
      : chip(chip), cubeBlocks(cubeBlocks), vectorBlocks(vectorBlocks) {}

  /// Throws Fault unless this core can use the mode and id.
  static void check(CoreId core, int64_t mode, int64_t id);

  void set(CoreId core, int64_t mode, int64_t id, Cycle time, Cycle now);
  Signal &counter(CoreId core, int64_t mode, int64_t id);

private:
  void setOnAllCores(CoreId core, int64_t id, Cycle time, Cycle now);

  const models::Chip &chip;
  int64_t cubeBlocks, vectorBlocks;
  SignalTable counters;
  /// By mode, cluster or kind of core, and id.
  std::map<std::array<int64_t, 3>, Rendezvous> meetings;
};

} // namespace tlasim::sim
