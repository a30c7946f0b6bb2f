#include "values/scalar_tags.h"

#include "isa/scalar.h"
#include "values/finite.h"

namespace tlasim::sim {

using isa::DType;
using isa::Opcode;

namespace {

/// A follower sees an access before its bounds are checked.
bool canReach(const CoreMemory &values, isa::Memory memory, isa::Address address, DType type) {
  if (memory == isa::Memory::gm &&
      (address.owner() < 0 || address.owner() >= std::ssize(values.tensors)))
    return false;
  std::span<std::byte> bytes = memory == isa::Memory::gm
                                   ? values.tensors[address.owner()]
                                   : values.onChip[static_cast<size_t>(memory)];
  return address.offset() >= 0 && address.offset() + isa::bytesOf(type) <= std::ssize(bytes);
}

} // namespace

Tag tagOfElement(const TagMemory &memory, DType type, isa::Memory where, isa::Address address) {
  return canReach(memory.values, where, address, type) ? memory.at(where, address).ofElement(type)
                                                       : 0;
}

void tagStore(const isa::op::Store &store, Tag value, const TagMemory &memory, Births &births) {
  if (canReach(memory.values, store.memory, store.dst, store.type))
    memory.at(store.memory, store.dst)
        .fill(0, isa::bytesOf(store.type),
              value != 0 ? value : births.constant(store.type, store.value));
}

Tag ScalarTags::of(const isa::Operand &operand) const {
  return operand.isRegister && operand.value < std::ssize(registers) ? registers[operand.value] : 0;
}

void ScalarTags::set(int64_t number, Tag tag) {
  if (number >= std::ssize(registers) && tag == 0)
    return;
  registers.resize(std::max<size_t>(registers.size(), number + 1));
  registers[number] = tag;
}

Tag ScalarTags::resultOf(const isa::Instruction &instruction, const Interpreter &interpreter) {
  Opcode opcode = instruction.opcode;
  std::span inputs = std::span(instruction.operands).subspan(1);
  if (opcode == Opcode::Arg)
    return births.ofScalarArgument(inputs[0].value);
  if (!isa::isArithmetic(opcode) || opcode == Opcode::Cmp)
    return 0;
  if (opcode == Opcode::Mov)
    return of(inputs[0]);
  if (opcode == Opcode::Select)
    return of(inputs[interpreter.valueOf(inputs[0]) != 0 ? 1 : 2]);
  auto type = static_cast<DType>(inputs[0].value);
  auto from = opcode == Opcode::Convert ? static_cast<DType>(inputs[1].value) : type;
  if (!isa::isFloat(type) || opcode == Opcode::Bitcast) // these only carry a float's bits along
    return isa::isFloat(from) && opcode == Opcode::Convert
               ? 0
               : std::max(of(inputs[1]), of(inputs.back()));

  std::array<int64_t, 3> bits{};
  for (size_t i = 0; i < inputs.size(); ++i)
    bits[i] = interpreter.valueOf(inputs[i]);
  int64_t result = isa::evaluate(opcode, bits.data()).value_or(0);
  if (!isNonFinite(type, result))
    return 0;
  std::vector<Tagged> operands;
  for (size_t i = opcode == Opcode::Convert ? 2 : 1; i < inputs.size(); ++i)
    operands.push_back(
        {isa::isFloat(from) ? isa::decodeFloat(from, bits[i]) : static_cast<double>(bits[i]),
         of(inputs[i])});
  return births.derive(
      isa::decodeFloat(type, result), operands,
      [&] { return Birth{formulaOf(opcode, type, operands)}; }, picksAnOperand(opcode));
}

void ScalarTags::compute(const isa::Instruction &instruction, const Interpreter &interpreter) {
  if (isa::infoOf(instruction.opcode).unit == isa::Unit::PURE)
    set(instruction.operands[0].value, resultOf(instruction, interpreter));
}

void ScalarTags::before(const isa::Instruction &instruction, const Interpreter &interpreter) {
  births.scene.location = instruction.location;
  births.scene.function = &interpreter;
  if (instruction.opcode == Opcode::Load) {
    isa::Command command = interpreter.command();
    auto load = command.as<isa::op::Load>();
    set(load.dst, tagOfElement(memory, load.type, load.memory, load.src));
  } else if (instruction.opcode == Opcode::Store) {
    isa::Command command = interpreter.command();
    tagStore(command.as<isa::op::Store>(), of(instruction.operands.back()), memory, births);
  } else {
    compute(instruction, interpreter);
  }
}

} // namespace tlasim::sim
