#pragma once

#include "isa/types.h"

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tlasim::isa {

enum class Opcode : uint16_t {
#define INSTRUCTION(Name, ...) Name,
#include "isa/instructions.def"
};

/// What carries an instruction out. The first seven are the pipes.
TLASIM_ENUM(Unit, S, MTE1, MTE2, MTE3, M, V, FIX, SYNC, PURE, CONTROL, LANES, LOADSTORE)
TLASIM_ENUM(Table, Allocation, Argument, Function, Text)

enum class OperandKind : uint8_t {
  ScalarDef,
  VectorDef,
  MaskDef,
  Scalar,
  Vector,
  Mask,
  MaskOrAll,
  Rest,
  Constant,
  Enum,
  Reference,
};

enum class RegisterFile : uint8_t { Scalar, Vector, Mask };

struct OperandInfo {
  std::string_view name;
  OperandKind kind;
  const EnumInfo *values = nullptr;
  Table table{};

  bool isResult() const { return kind <= OperandKind::MaskDef; }
  /// Whether the operand is part of the program text, and so can never be a register.
  bool isFixed() const { return kind >= OperandKind::Constant; }
  RegisterFile registerFile() const;
};

struct OpcodeInfo {
  Opcode opcode;
  std::string_view mnemonic;
  Unit unit;
  unsigned functionKinds;
  unsigned archs;
  std::vector<OperandInfo> operands;
  std::string_view meaning;

  bool allowedIn(FunctionKind kind) const {
    return (functionKinds >> static_cast<int>(kind) & 1U) != 0;
  }
  bool existsOn(Arch arch) const { return (archs >> static_cast<int>(arch) & 1U) != 0; }
  bool isVariadic() const { return !operands.empty() && operands.back().kind == OperandKind::Rest; }
  /// The operands that every such instruction has, which leaves out REST.
  size_t requiredOperands() const { return operands.size() - (isVariadic() ? 1 : 0); }
  const OperandInfo &operand(size_t index) const {
    return index < operands.size() ? operands[index] : operands.back();
  }
};

/// Whether it is one of the 910B's vector instructions, which go from UB to UB.
constexpr bool isUbToUb(Opcode opcode) {
  return opcode >= Opcode::UbAdd && opcode <= Opcode::UbCompress;
}

std::span<const OpcodeInfo> instructionTable();
const OpcodeInfo &infoOf(Opcode opcode);
std::optional<Opcode> findOpcode(std::string_view mnemonic);

} // namespace tlasim::isa
