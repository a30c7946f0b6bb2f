#pragma once

#include "chip/operation.h"

#include <optional>

namespace tlasim::sim {

struct CrossMode {
  static constexpr int64_t AllOfAKind = 0, VectorPair = 1, CubeAndPair = 2, CubeAndOne = 4;
};

/// One of a core's counters.
struct CrossCounter {
  /// It has four bits.
  static constexpr int64_t kMost = 15;

  static CrossCounter awaitedBy(CoreId core, const isa::Command &wait) {
    return {core, wait.as<isa::op::CrossWait>().mode, wait.as<isa::op::CrossWait>().id};
  }
  /// Among those of the chip. Modes 0 to 2 share their counters; mode 4 has its own.
  int64_t index() const {
    return int64_t{core.number()} * kCoresPerCluster * isa::kCrossFlagIds + id +
           (mode == CrossMode::CubeAndOne ? isa::kCrossFlagIds : 0);
  }

  CoreId core;
  int64_t mode = 0, id = 0;
};

/// Where a set waits for those of other cores, before any counter gains one.
struct CrossMeeting {
  /// The mode, the cluster or kind of core, and the id.
  using Key = std::array<int64_t, 3>;

  Key key;
  int participant;
  int64_t participants;
};

/// Which sets of a cross-core flag raise which counters.
struct CrossWiring {
  /// Throws Fault unless this core can use the mode and id.
  static void check(CoreId core, int64_t mode, int64_t id);

  /// Empty if the set counts alone.
  std::optional<CrossMeeting> meetingOf(CoreId core, int64_t mode, int64_t id) const;
  /// Only for a set that counts alone, or that completes a meeting.
  boost::container::small_vector<CrossCounter, 2> targetsOf(CoreId core, int64_t mode,
                                                            int64_t id) const;

  /// How many of each kind a flag of mode 0 waits for.
  int64_t cubeBlocks, vectorBlocks;
};

} // namespace tlasim::sim
