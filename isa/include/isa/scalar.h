#pragma once

#include "isa/command.h"

#include <cstdint>
#include <optional>

/// Scalar arithmetic, shared by the compiler's constant folding and the simulator.
namespace tlasim::isa {

/// A value as a register holds it: signed integers sign-extended, all else zero-extended.
constexpr int64_t toRegister(DType type, uint64_t bits) {
  if (type == DType::i1)
    return static_cast<int64_t>(bits & 1);
  int unused = 64 - bitsOf(type);
  return isSigned(type) ? static_cast<int64_t>(bits << unused) >> unused
                        : static_cast<int64_t>(bits << unused >> unused);
}

/// Whether the opcode is `mov` or arithmetic, whose result depends on its operands alone.
constexpr bool isArithmetic(Opcode opcode) { return opcode <= Opcode::Select; }

/// The result of such an instruction, given its operands after the result.
/// Empty for an integer division by zero.
std::optional<int64_t> evaluate(Opcode opcode, const int64_t *inputs);

} // namespace tlasim::isa
