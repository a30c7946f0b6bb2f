#pragma once

#include "chip/core.h"

namespace tlasim::sim {

/// One cube core and two vector cores, of which a launch may use only some.
class Cluster : public sc_core::sc_module {
public:
  Cluster(const sc_core::sc_module_name &name, std::span<const CoreId> used, Run &run,
          SharedParts shared);

  std::array<std::unique_ptr<Core>, kCoresPerCluster> cores;
};

/// The top module. It wires the chip, and hands out the blocks of the launch.
class Chip : public Process {
public:
  Chip(const sc_core::sc_module_name &name, Session &session, Run &run);

  /// Those that the launch uses, in order.
  const std::vector<const Core *> &cores() const { return usedCores; }
  bool hasFinished() const { return finishedBlocks == run.launch.blockCount; }
  /// The share of the launch that seems to be done.
  double progress() const;
  /// When the last instruction that has started ends.
  Cycle lastCycle() const;
  const L2Cache &l2() const { return globalMemory.cache(); }

private:
  struct Seat {
    std::vector<Core *> cores;
    int64_t block = 0;
    size_t busyCores = 0;
    Cycle freeAt = 0;
  };

  void activate() override;
  void startBlock(Seat &seat);
  void endBlock(Seat &seat, Cycle time);

  Run &run;
  GlobalMemory globalMemory;
  CrossFlags crossFlags;
  std::vector<std::unique_ptr<Cluster>> clusters;
  std::vector<Seat> seats;
  std::vector<const Core *> usedCores;
  double coldStartNs;
  int64_t finishedBlocks = 0;
};

} // namespace tlasim::sim
