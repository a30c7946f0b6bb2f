#include "isa/opcode.h"

#include <unordered_map>

namespace tlasim::isa {
namespace {

constexpr unsigned bit(FunctionKind kind) { return 1U << static_cast<int>(kind); }

constexpr unsigned CUBE = bit(FunctionKind::cube);
constexpr unsigned VECTOR = bit(FunctionKind::vector);
constexpr unsigned SIMD = bit(FunctionKind::simd);
constexpr unsigned SIMT = bit(FunctionKind::simt);
constexpr unsigned CORE = CUBE | VECTOR;
constexpr unsigned ANY = CORE | SIMD | SIMT;
constexpr unsigned A5 = 1U << static_cast<int>(Arch::dav3510);
constexpr unsigned A2 = 1U << static_cast<int>(Arch::dav2201);
constexpr unsigned EVERY = A5 | A2;

std::vector<OpcodeInfo> buildTable() {
  return {
#define INSTRUCTION(Name, mnemonic, unit, functions, chips, operands, meaning)                     \
  {Opcode::Name, mnemonic, Unit::unit, functions, chips, {operands}, meaning},
#define SDEF(name) {#name, OperandKind::ScalarDef},
#define VDEF(name) {#name, OperandKind::VectorDef},
#define PDEF(name) {#name, OperandKind::MaskDef},
#define INT(name) {#name, OperandKind::Scalar},
#define ADDR(name) {#name, OperandKind::Scalar},
#define VUSE(name) {#name, OperandKind::Vector},
#define PUSE(name) {#name, OperandKind::Mask},
#define MASK(name) {#name, OperandKind::MaskOrAll},
#define REST(name) {#name, OperandKind::Rest},
#define CONST(name) {#name, OperandKind::Constant},
#define ENUM(Type, name) {#name, OperandKind::Enum, &enumInfo(Type{})},
#define REF(Kind, name) {#name, OperandKind::Reference, nullptr, Table::Kind},
#include "isa/instructions.def"
  };
}

} // namespace

RegisterFile OperandInfo::registerFile() const {
  using enum OperandKind;
  if (kind == VectorDef || kind == Vector)
    return RegisterFile::Vector;
  if (kind == MaskDef || kind == Mask || kind == MaskOrAll)
    return RegisterFile::Mask;
  return RegisterFile::Scalar;
}

std::span<const OpcodeInfo> instructionTable() {
  static const std::vector<OpcodeInfo> table = buildTable();
  return table;
}

const OpcodeInfo &infoOf(Opcode opcode) { return instructionTable()[static_cast<size_t>(opcode)]; }

std::optional<Opcode> findOpcode(std::string_view mnemonic) {
  static const auto byMnemonic = [] {
    std::unordered_map<std::string_view, Opcode> map;
    for (const OpcodeInfo &info : instructionTable())
      map[info.mnemonic] = info.opcode;
    return map;
  }();
  auto found = byMnemonic.find(mnemonic);
  return found == byMnemonic.end() ? std::nullopt : std::optional(found->second);
}

} // namespace tlasim::isa
