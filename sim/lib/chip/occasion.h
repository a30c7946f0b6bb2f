#pragma once

#include "chip/operation.h"

#include <algorithm>

namespace tlasim::sim {

inline Occasion occasionOf(CoreId core, int64_t block, isa::Pipe pipe, int64_t sequence,
                           std::span<const Interpreter::ActiveLoop> loops) {
  Occasion occasion{core, pipe, static_cast<int32_t>(block)};
  for (const auto &loop : loops.last(std::min(loops.size(), occasion.iterations.size()))) {
    occasion.innermostLoop = loop.header;
    occasion.iterations[occasion.depth++] = static_cast<uint32_t>(loop.iteration);
  }
  occasion.sequence = static_cast<uint32_t>(sequence);
  return occasion;
}

/// The instruction behind an operation that is being dispatched. Null if hand-written code or the
/// end of the block issued it.
inline const isa::Instruction *instructionOf(const Operation &operation,
                                             const Interpreter &interpreter) {
  const isa::Instruction *instruction = interpreter.current();
  return instruction != nullptr && instruction->opcode == operation.command.opcode &&
                 instruction->location == operation.location
             ? instruction
             : nullptr;
}

} // namespace tlasim::sim
