#pragma once

#include "sim/interpreter.h"
#include "vector/call_context.h"

namespace tlasim::sim {

/// Runs all threads of a `call_simt`, and fills in `call`. Threads take turns in order of their
/// index, one access at a time, so even a racy function repeats exactly.
void runSimt(const CallContext &context, const DecodedFunction &code,
             const isa::op::CallSimt &shape, std::span<const int64_t> arguments,
             const OperandMarks &marks, const CoreMemory &memory, VectorCall &call);

} // namespace tlasim::sim
