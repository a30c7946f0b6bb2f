#pragma once

#include "chip/operation.h"
#include "sim/core_memory.h"

/// Where a run meets the watcher of its thread. Without one, these do nothing.
namespace tlasim::sim {

struct Run;

void attachWatcher(Run &run);

bool isTextOfProbe(int64_t text);

inline bool isProbe(const isa::Command &command) {
  return command.opcode == isa::Opcode::Print && isTextOfProbe(command.operands[0]);
}

/// For a probe of a core's program, in program order.
void takeProbe(CoreId core, const ExecutionContext &block, const Operation &print);

/// For one that the interpreter of a vector function has handed out, while it runs at once.
void takeProbe(const Interpreter &interpreter, const CoreMemory &memory,
               std::optional<int64_t> thread = {});

} // namespace tlasim::sim
