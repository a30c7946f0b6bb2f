#pragma once

#include "chip/run.h"
#include "traces/trace.h"

namespace tlasim::sim {

/// The tables of a trace that are known before the run. `operations` is by opcode.
traces::RunDescription describeLaunch(const Run &run);

/// An index into the description's `buffers`.
uint16_t bufferOf(const isa::Kernel &kernel, isa::Memory memory, int64_t owner);

/// Its code, with the cost of each instruction and the registers that are live at it.
traces::VectorFunction describeVectorFunction(const isa::Kernel &kernel, const models::Chip &chip,
                                              const isa::Function &function);

} // namespace tlasim::sim
