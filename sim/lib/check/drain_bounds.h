#pragma once

#include "chip/run.h"

namespace tlasim::sim {

/// The 910B writes fractals to global memory in whole groups of columns. Reports a copy that ends
/// inside a group, unless the rest of it is its tensor's padding.
void checkDrainBounds(const Operation &operation, Run &run);

} // namespace tlasim::sim
