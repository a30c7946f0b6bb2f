#include "chip/cross_flags.h"

namespace tlasim::sim {

void CrossFlags::set(const Operation &operation, Cycle time, Cycle now) {
  CoreId core = operation.occasion.core;
  auto [reader, pipe, mode, id] = operation.command.as<isa::op::CrossSet>();
  if (std::optional<CrossMeeting> place = wiring.meetingOf(core, mode, id)) {
    std::optional<Cycle> all =
        meetings[place->key].arrive(place->participant, place->participants, time, now);
    if (!all)
      return;
    time = *all;
  }
  time += mode == CrossMode::AllOfAKind ? chip.sync.chipCycles : chip.sync.clusterCycles;
  for (const CrossCounter &target : wiring.targetsOf(core, mode, id)) {
    counter(target).send(time, now);
    counter(target).lastSet = {operation.location, operation.occasion};
  }
}

int64_t CrossFlags::arrivalsOf(CoreId core, int64_t mode, int64_t id) {
  std::optional<CrossMeeting> place = wiring.meetingOf(core, mode, id);
  return place ? meetings[place->key].arrivalsOf(place->participant) : 0;
}

} // namespace tlasim::sim
