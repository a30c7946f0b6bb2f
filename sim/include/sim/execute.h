#pragma once

#include "isa/command.h"
#include "sim/core_memory.h"

namespace tlasim::sim {

/// Does the data work of a copy, fill or mmad whose footprint lies inside `memory`.
/// It cannot fail, and several threads may call it at once.
void execute(const isa::Command &command, const CoreMemory &memory);

} // namespace tlasim::sim
