#pragma once

#include "isa/kernel.h"
#include "isa/probe.h"
#include "traces/watched.h"

#include <functional>
#include <span>

namespace tlasim::sim {

/// Calls `run`, which simulates the twin once on this thread, and gives what its probes saw: as
/// much as the lines' filters let through, and as fits in `maxBytes`.
traces::Watched recordProbes(const isa::Kernel &twin, std::span<const isa::WatchedLine> lines,
                             int64_t maxBytes, const std::function<void()> &run);

} // namespace tlasim::sim
