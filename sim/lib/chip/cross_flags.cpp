#include "chip/cross_flags.h"

#include "sim/fault.h"

#include <fmt/core.h>

namespace tlasim::sim {

namespace {

enum Mode : int64_t { AllOfAKind = 0, VectorPair = 1, CubeAndPair = 2, CubeAndOne = 4 };

/// Modes 0 to 2 share their counters; mode 4 has its own, for each vector core.
constexpr int64_t kCountersPerCore = (1 + kVectorCoresPerCluster) * isa::kCrossFlagIds;

} // namespace

void CrossFlags::check(CoreId core, int64_t mode, int64_t id) {
  if (mode != AllOfAKind && mode != CubeAndPair && mode != CubeAndOne &&
      (mode != VectorPair || core.isCube()))
    throw Fault(traces::FindingKind::operand,
                fmt::format("a {} core has no cross-core mode {}", nameOf(core.kind()), mode));
  int ids = isa::kCrossFlagIds * (mode == CubeAndOne && core.isCube() ? kVectorCoresPerCluster : 1);
  if (id < 0 || id >= ids)
    throw Fault(traces::FindingKind::operand,
                fmt::format("the cross-core flag's id is {}, but must be 0 to {}", id, ids - 1));
}

Signal &CrossFlags::counter(CoreId core, int64_t mode, int64_t id) {
  return counters[core.number() * kCountersPerCore + id +
                  (mode == CubeAndOne ? isa::kCrossFlagIds : 0)];
}

void CrossFlags::set(CoreId core, int64_t mode, int64_t id, Cycle time, Cycle now) {
  if (mode == AllOfAKind)
    return setOnAllCores(core, id, time, now);
  if (mode != CubeAndOne && !core.isCube()) {
    std::optional<Cycle> both =
        meetings[{mode, core.cluster, id}].arrive(core.slot - 1, kVectorCoresPerCluster, time, now);
    if (!both)
      return;
    time = *both;
  }

  auto send = [&](int64_t slot, int64_t counterId) {
    counter({core.cluster, static_cast<int>(slot)}, mode, counterId)
        .send(time + chip.sync.clusterCycles, now);
  };
  if (mode == CubeAndOne && core.isCube()) {
    send(1 + id / isa::kCrossFlagIds, id % isa::kCrossFlagIds);
  } else if (mode == CubeAndOne) {
    send(0, id + (core.slot - 1) * isa::kCrossFlagIds);
  } else if (mode == CubeAndPair && !core.isCube()) {
    send(0, id);
  } else {
    send(1, id);
    send(2, id);
  }
}

void CrossFlags::setOnAllCores(CoreId core, int64_t id, Cycle time, Cycle now) {
  int64_t participants = core.isCube() ? cubeBlocks : vectorBlocks;
  std::optional<Cycle> all =
      meetings[{AllOfAKind, core.isCube(), id}].arrive(core.index(), participants, time, now);
  for (int i = 0; all && i < participants; ++i) {
    CoreId target = core.isCube()
                        ? CoreId{i, 0}
                        : CoreId{i / kVectorCoresPerCluster, 1 + i % kVectorCoresPerCluster};
    counter(target, AllOfAKind, id).send(*all + chip.sync.chipCycles, now);
  }
}

} // namespace tlasim::sim
