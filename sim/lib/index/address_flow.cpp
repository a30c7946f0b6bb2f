#include "index/address_flow.h"

#include "chip/steering.h"

#include <algorithm>
#include <string_view>

namespace tlasim::sim {

namespace {

/// By opcode, a letter for each operand: `a` for an address.
constexpr std::string_view kAddressOperands[] = {
#define INSTRUCTION(Name, mnemonic, unit, functions, chips, operands, meaning) "" operands,
#define ADDR(name) "a"
#define SDEF(name) "-"
#define VDEF(name) "-"
#define PDEF(name) "-"
#define INT(name) "-"
#define VUSE(name) "-"
#define PUSE(name) "-"
#define MASK(name) "-"
#define REST(name) "-"
#define CONST(name) "-"
#define ENUM(Type, name) "-"
#define REF(Table, name) "-"
#include "isa/instructions.def"
};

} // namespace

bool isAddressOperand(const isa::OpcodeInfo &info, size_t operand) {
  std::string_view letters = kAddressOperands[static_cast<size_t>(info.opcode)];
  if (operand >= letters.size())
    return false;
  std::string_view name = info.operands[operand].name;
  return letters[operand] == 'a' || name.ends_with("tride") || name.ends_with("Repeat");
}

bool computesIndexLanes(const isa::Function &function) {
  return std::ranges::count(function.code, isa::Opcode::VGather, &isa::Instruction::opcode) > 0 &&
         std::ranges::any_of(function.code, [](const isa::Instruction &instruction) {
           const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
           return info.unit == isa::Unit::LANES && info.operands[1].name == "type" &&
                  static_cast<isa::DType>(instruction.operands[1].value) == isa::DType::i32;
         });
}

std::vector<bool> addressRegisters(const isa::Kernel &kernel, const isa::Function &function) {
  return registersReaching(
      kernel, function, [](const isa::Function &user, const isa::OpcodeInfo &info, size_t operand) {
        if (info.opcode == isa::Opcode::For)
          return info.operands[operand].name != "stop";
        return info.unit == isa::Unit::LANES ? computesIndexLanes(user)
                                             : isAddressOperand(info, operand);
      });
}

} // namespace tlasim::sim
