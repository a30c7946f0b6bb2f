#include "chip/cross_wiring.h"

#include "sim/fault.h"

#include <fmt/core.h>

namespace tlasim::sim {

void CrossWiring::check(CoreId core, int64_t mode, int64_t id) {
  if (mode != CrossMode::AllOfAKind && mode != CrossMode::CubeAndPair &&
      mode != CrossMode::CubeAndOne && (mode != CrossMode::VectorPair || core.isCube()))
    throw Fault(traces::FindingKind::operand,
                fmt::format("a {} core has no cross-core mode {}", nameOf(core.kind()), mode));
  int ids = isa::kCrossFlagIds *
            (mode == CrossMode::CubeAndOne && core.isCube() ? kVectorCoresPerCluster : 1);
  if (id < 0 || id >= ids)
    throw Fault(traces::FindingKind::operand,
                fmt::format("the cross-core flag's id is {}, but must be 0 to {}", id, ids - 1));
}

std::optional<CrossMeeting> CrossWiring::meetingOf(CoreId core, int64_t mode, int64_t id) const {
  if (mode == CrossMode::AllOfAKind)
    return CrossMeeting{
        {mode, core.isCube() ? 1 : 0, id}, core.index(), core.isCube() ? cubeBlocks : vectorBlocks};
  if (mode != CrossMode::CubeAndOne && !core.isCube())
    return CrossMeeting{{mode, core.cluster, id}, core.slot - 1, kVectorCoresPerCluster};
  return std::nullopt;
}

boost::container::small_vector<CrossCounter, 2> CrossWiring::targetsOf(CoreId core, int64_t mode,
                                                                       int64_t id) const {
  auto at = [&](int64_t slot, int64_t itsId) {
    return CrossCounter{{core.cluster, static_cast<int>(slot)}, mode, itsId};
  };
  if (mode == CrossMode::CubeAndOne && core.isCube())
    return {at(1 + id / isa::kCrossFlagIds, id % isa::kCrossFlagIds)};
  if (mode == CrossMode::CubeAndOne)
    return {at(0, id + int64_t{core.slot - 1} * isa::kCrossFlagIds)};
  if (mode == CrossMode::CubeAndPair && !core.isCube())
    return {at(0, id)};
  if (mode != CrossMode::AllOfAKind)
    return {at(1, id), at(2, id)};
  boost::container::small_vector<CrossCounter, 2> all;
  for (int i = 0; i < (core.isCube() ? cubeBlocks : vectorBlocks); ++i)
    all.push_back({CoreId::of(core.kind(), i), mode, id});
  return all;
}

} // namespace tlasim::sim
