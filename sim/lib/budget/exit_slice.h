#pragma once

#include "sim/interpreter.h"

namespace tlasim::sim {

/// The index of the `end` that closes this `for` or `loop`.
uint32_t endOfLoop(const isa::Function &function, uint32_t header);

/// The scalar register that the instruction writes.
std::optional<int64_t> scalarResultOf(const isa::Instruction &instruction);

/// The part of a `loop` that decides when it ends.
struct ExitSlice {
  /// The interpreter is inside that loop, and has been round it.
  ExitSlice(const Interpreter &interpreter, uint32_t header);

  /// Indices into the function's code, in order.
  std::vector<uint32_t> instructions;
  /// Those that the instructions write. Unless the slice reads memory, they and the registers that
  /// the loop leaves alone decide all its further rounds.
  std::vector<int64_t> registers;
  bool readsMemory = false;
};

} // namespace tlasim::sim
