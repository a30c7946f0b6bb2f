#include "defined/escapes.h"
#include "isa/chips.h"
#include "sim/marks.h"

namespace tlasim::sim {

using isa::Opcode;
using isa::OperandKind;

bool isPlainValue(const isa::OpcodeInfo &info, size_t operand) {
  if (info.unit == isa::Unit::LANES)
    return info.opcode != Opcode::PTail;
  std::string_view name = info.operand(operand).name;
  if (isa::isUbToUb(info.opcode) && name == "b")
    return !isa::hasSecondSource(info.opcode);
  return info.opcode == Opcode::Print || name == "value" || name == "pattern";
}

void ScalarMarks::set(int64_t number, Mark mark, Escapes &log) {
  if (number >= std::ssize(marks) && mark == kDefined)
    return;
  marks.resize(std::max<size_t>(marks.size(), number + 1));
  marks[number] = mark;
  escapes = &log;
}

void ScalarMarks::setParameters(const OperandMarks &arguments, size_t count, Escapes &log) {
  for (size_t i = 0; arguments.rest != 0 && i < count; ++i)
    if ((arguments.rest & OperandMarks::bitOf(i)) != 0)
      set(static_cast<int64_t>(i), arguments.mark, log);
}

Mark ScalarMarks::of(const isa::Operand &operand) const {
  return operand.isRegister && operand.value < std::ssize(marks) ? marks[operand.value] : kDefined;
}

Mark ScalarMarks::resultOf(const isa::Instruction &instruction,
                           std::span<const int64_t> registers) const {
  std::span inputs = std::span(instruction.operands).subspan(1);
  auto isSurely = [&](const isa::Operand &input, int64_t value) {
    return of(input) == kDefined &&
           (input.isRegister ? registers[input.value] : input.value) == value;
  };
  if (instruction.opcode == Opcode::Select && of(inputs[0]) == kDefined)
    return of(inputs[isSurely(inputs[0], 0) ? 2 : 1]);
  if (instruction.opcode == Opcode::And || instruction.opcode == Opcode::Or) {
    bool isTruth = static_cast<isa::DType>(inputs[0].value) == isa::DType::i1;
    int64_t decisive = instruction.opcode == Opcode::And ? 0 : (isTruth ? 1 : -1);
    if (isSurely(inputs[1], decisive) || isSurely(inputs[2], decisive))
      return kDefined;
  }
  Mark mark = kDefined;
  for (const isa::Operand &input : inputs)
    mark = std::max(mark, of(input));
  return mark;
}

void ScalarMarks::spread(const isa::Instruction &instruction, std::span<const int64_t> registers) {
  const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
  if (info.unit == isa::Unit::PURE)
    return set(instruction.operands[0].value, resultOf(instruction, registers), *escapes);
  passedOn = {};
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    OperandKind kind = info.operand(i).kind;
    bool isInput = kind == OperandKind::Scalar || kind == OperandKind::Rest;
    Mark mark = isInput ? of(instruction.operands[i]) : kDefined;
    if (mark == kDefined)
      continue;
    if (kind == OperandKind::Rest)
      passedOn.rest |= OperandMarks::bitOf(i - info.requiredOperands());
    if (kind == OperandKind::Rest || isPlainValue(info, i))
      passedOn.mark = std::max(passedOn.mark, mark);
    else
      escapes->add({instruction.opcode, instruction.location, mark, info.operands[i].name});
  }
  if (instruction.opcode == Opcode::For)
    set(instruction.operands[0].value, kDefined, *escapes);
}

} // namespace tlasim::sim
