#pragma once

#include "check/clock.h"
#include "chip/host_runs.h"

namespace tlasim::sim {

/// Bytes that one instruction touched.
struct AccessRecord {
  Stamp stamp() const { return {occasion.core, lane, occasion.sequence}; }
  bool writes() const { return kind != AccessKind::Read; }
  /// Some of these bytes, as the kernel addressed them.
  Box boxOf(HostRun run) const {
    return {memory, start + (run.begin - runs.begin), run.end - run.begin};
  }
  /// With the iteration that touched these bytes.
  AccessRecord narrowedTo(HostRun run) const {
    AccessRecord one = *this;
    if (bytesPerIteration > 0)
      one.occasion.iterations[occasion.depth - 1] -= (runs.end - 1 - run.begin) / bytesPerIteration;
    return one;
  }

  HostRuns runs;
  /// Of the first byte.
  isa::Address start;
  isa::Memory memory;
  AccessKind kind;
  Lane lane;
  /// The line of the access, and that of the instruction. They differ in a vector function.
  isa::LocationId site, instruction;
  Occasion occasion;
  /// Unless zero, it stands for scalar accesses of successive iterations, and has the last's
  /// occasion.
  int32_t bytesPerIteration = 0;
};

} // namespace tlasim::sim
