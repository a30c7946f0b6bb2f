#pragma once

#include "vector/access_log.h"
#include "vector/step_builder.h"

namespace tlasim::sim {

/// Checks and logs a LOADSTORE instruction or a scalar store to UB, and adds its steps. Returns
/// false if its bytes depend on data and there is no machine on which the steps run at once.
bool translateAccess(StepBuilder &builder, AccessLog &log, const isa::Command &command,
                     const Machine *machine);

} // namespace tlasim::sim
