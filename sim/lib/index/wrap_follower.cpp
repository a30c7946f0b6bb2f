#include "index/wrap_follower.h"

#include "index/address_flow.h"
#include "index/wrap_log.h"
#include "isa/scalar.h"
#include "isa/wrap.h"

namespace tlasim::sim {

using isa::Opcode;

std::optional<Wrap> WrapFollower::of(const isa::Operand &operand) const {
  return operand.isRegister && operand.value < std::ssize(registers) ? registers[operand.value]
                                                                     : std::nullopt;
}

void WrapFollower::set(const isa::Operand &result, const std::optional<Wrap> &wrap) {
  if (result.value >= std::ssize(registers) && !wrap)
    return;
  registers.resize(std::max<size_t>(registers.size(), result.value + 1));
  registers[result.value] = wrap;
}

std::optional<Wrap> WrapFollower::resultOf(const isa::Instruction &instruction,
                                           const Interpreter &interpreter) const {
  std::span inputs = std::span(instruction.operands).subspan(1);
  if (!isa::isArithmetic(instruction.opcode) || instruction.opcode == Opcode::Cmp)
    return std::nullopt;
  if (instruction.opcode == Opcode::Select)
    return of(inputs[interpreter.valueOf(inputs[0]) != 0 ? 1 : 2]);
  Wrap own{instruction.location, instruction.opcode};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (std::optional<Wrap> earlier = of(inputs[i]))
      return earlier;
    own.inputs[i] = interpreter.valueOf(inputs[i]);
  }
  return isa::wrapsInt32(own.opcode, own.inputs.data()) ? std::optional(own) : std::nullopt;
}

void WrapFollower::before(const isa::Instruction &instruction, const Interpreter &interpreter) {
  const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
  const std::vector<isa::Operand> &operands = instruction.operands;
  if (info.unit == isa::Unit::PURE)
    return set(operands[0], resultOf(instruction, interpreter));
  if (instruction.opcode == Opcode::For)
    return set(operands[0], of(operands[1]) ? of(operands[1]) : of(operands[3]));
  used.reset();
  for (size_t i = 0; i < operands.size() && !used; ++i)
    if (isAddressOperand(info, i))
      used = of(operands[i]);
  if (used && interpreter.function().kind >= isa::FunctionKind::simd)
    log.reportInside(*used, instruction.location, interpreter);
  if (!operands.empty() && info.operand(0).kind == isa::OperandKind::ScalarDef)
    set(operands[0], std::nullopt);
}

} // namespace tlasim::sim
