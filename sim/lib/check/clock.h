#pragma once

#include "chip/operation.h"
#include "support/arithmetic.h"

#include <memory>

namespace tlasim::sim {

/// Effects of one core that finish in program order. Each pipe is a lane, and two more stand for
/// effects that finish apart from the rest of their pipe's.
enum class Lane : uint8_t {
  /// The scalar unit goes on before a store has landed.
  ScalarStores = isa::kPipeCount,
  /// The unit flag tells when fixpipe has read L0C, but not when it has written.
  FixpipeReads,
};

constexpr Lane laneOf(isa::Pipe pipe) { return static_cast<Lane>(pipe); }

/// The effects of one instruction in one lane.
struct Stamp {
  CoreId core;
  Lane lane{};
  uint32_t sequence = 0;
};

/// What has surely finished at some point of a cluster's work.
class Clock {
public:
  explicit Clock(int cluster = 0) : cluster(cluster) {}

  bool knows(const Stamp &stamp) const {
    if (stamp.core.cluster == cluster)
      return near[indexOf(stamp)] > stamp.sequence;
    return far && (*far)[stamp.core.cluster][indexOf(stamp)] > stamp.sequence;
  }

  /// Adds these effects, and all earlier ones of their lane.
  void add(const Stamp &stamp) {
    near[indexOf(stamp)] = std::max(near[indexOf(stamp)], stamp.sequence + 1);
  }
  /// With a clock of the same cluster.
  void join(const Clock &other);

  /// All that these clocks know, which may be of any of so many clusters.
  static Clock meeting(std::span<const Clock> clocks, int clusters);
  /// The result of meeting(), for use in this cluster.
  Clock movedTo(int target) const;

  bool operator==(const Clock &) const = default;

private:
  static constexpr int kLanes = static_cast<int>(Lane::FixpipeReads) + 1;
  /// For each lane of a cluster, the first sequence number that may be unfinished.
  using Counts = std::array<uint32_t, roundUp(int64_t{kCoresPerCluster} * kLanes, 4)>;

  static size_t indexOf(const Stamp &stamp) {
    return stamp.core.slot * kLanes + static_cast<int>(stamp.lane);
  }
  static void raise(Counts &counts, const Counts &other);

  Counts near{};
  /// By cluster. Only a flag of mode 0 changes it, so most clocks share one, or have none.
  std::shared_ptr<const std::vector<Counts>> far;
  int cluster;
};

} // namespace tlasim::sim
