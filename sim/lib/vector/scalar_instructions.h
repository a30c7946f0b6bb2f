#pragma once

#include "sim/interpreter.h"
#include "vector/access_log.h"

/// The scalar instructions that SIMD and SIMT functions share.
namespace tlasim::sim {

/// Runs the `load` or `store` that the interpreter has handed out.
void accessElement(const isa::Command &command, Interpreter &interpreter, AccessLog &log,
                   const CoreMemory &memory);

/// Records the `print` that the interpreter has handed out. Throws Fault after too many.
void recordPrint(const Interpreter &interpreter, VectorCall &call);

} // namespace tlasim::sim
