#pragma once

#include "check/finding_log.h"
#include "sim/inner_race.h"

namespace tlasim::sim {

/// Reports a race of the vector function that `call` has run.
void reportInnerRace(const InnerRace &race, const Operation &call, const isa::Kernel &kernel,
                     FindingLog &log);

/// Reports a `sync_threads` of that function which not all of its threads reach.
void reportMissedBarrier(isa::LocationId barrier, const Operation &call, FindingLog &log);

} // namespace tlasim::sim
