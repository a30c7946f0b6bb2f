#pragma once

#include "models/cost.h"

namespace tlasim::models {

/// For one of the 910B's UB-to-UB instructions.
Cost ubCost(const UbVectorTiming &timing, const isa::Command &command);

} // namespace tlasim::models
