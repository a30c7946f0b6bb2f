#pragma once

#include "chip/core.h"

namespace tlasim::sim {

/// Names the waits that hold these cores, once nothing is left to happen.
traces::Finding describeDeadlock(const Run &run, std::span<const Core *const> cores);

} // namespace tlasim::sim
