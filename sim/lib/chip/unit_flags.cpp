#include "chip/unit_flags.h"

#include <algorithm>

namespace tlasim::sim {

UnitFlags::UnitFlags(int64_t l0cBytes) : full(l0cBytes / kUnitFlagBytes), selected(full) {
  cube.blocks = fixpipe.blocks = full;
}

bool UnitFlags::await(const isa::Command &command, Process &pipe) {
  selectFlaggedBlocks(command, selected);
  Side &other = isMmad(command) ? fixpipe : cube;
  if (isMmad(command) ? selected.intersects(full) : !selected.is_subset_of(full)) {
    other.waiter.add(pipe, pipe.now());
    return false;
  }
  if (other.firstBlockAt > pipe.now() && selected.intersects(other.blocks)) {
    pipe.wakeAt(other.firstBlockAt);
    return false;
  }
  return true;
}

void UnitFlags::start(const isa::Command &command, Timing &timing) {
  Side &own = isMmad(command) ? cube : fixpipe;
  const Side &other = isMmad(command) ? fixpipe : cube;
  Cycle perBlock = 1 + (timing.released - timing.start) / std::max<int64_t>(selected.count(), 1);
  if (selected.intersects(other.blocks)) {
    Cycle delay = std::max<Cycle>(other.lastBlockAt + perBlock - timing.released, 0);
    timing.released += delay;
    timing.end += delay;
  }
  if (unitFlagOf(command) != UnitFlag::Flip)
    return;
  full ^= selected;
  own.blocks = selected;
  // An mmad's results reach L0C one latency late; fixpipe frees a block as soon as it has read it.
  Cycle lag = isMmad(command) ? timing.end - timing.released : 0;
  own.firstBlockAt = timing.start + perBlock + lag;
  own.lastBlockAt = timing.released + lag;
  own.waiter.wakeAt(own.firstBlockAt);
}

} // namespace tlasim::sim
