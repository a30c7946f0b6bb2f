#pragma once

#include "native/bridge.h"
#include "native/straight_line.h"

/// Hand-written vector functions. Memory must be up to date, and all of them throw Fault.
namespace tlasim::sim {

/// Runs the C++ of a SIMD function to learn its instructions, which have no effect on UB yet.
StraightLine recordSimdCall(Bridge &bridge, Fiber &fiber, CoreId core, Closure &closure);

/// Runs a SIMT function's threads one after another, from barrier to barrier. `idle` keeps their
/// stacks for the next call.
std::shared_ptr<const VectorCall> runSimtCall(Bridge &bridge, CoreId core, Closure &closure,
                                              std::vector<std::unique_ptr<Fiber>> &idle);

} // namespace tlasim::sim
