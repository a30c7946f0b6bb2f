#pragma once

#include "check/finding_log.h"
#include "sim/allocation_ends.h"

namespace tlasim::sim {

/// Reports an on-chip access that leaves the allocation from which its address comes.
void checkAllocationBounds(const Access &access, const Operation &operation,
                           const AllocationEnds &ends, const isa::Kernel &kernel, FindingLog &log);

} // namespace tlasim::sim
