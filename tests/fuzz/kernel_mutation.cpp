#include "kernel_mutation.h"

#include "isa/lib/fields.h"
#include "isa/print_format.h"
#include "isa/recipe.h"
#include "target.h"
#include "watching.h"

#include <algorithm>

namespace tlasim::fuzz {
namespace {

using isa::DType;
using isa::Opcode;
using isa::Operand;
using isa::OperandKind;

constexpr int kTriesForValid = 30;

bool isAddress(const isa::OpcodeInfo &info, std::string_view name) {
  bool computes = info.unit == isa::Unit::PURE || info.unit == isa::Unit::LANES;
  return !computes && (name.size() == 1 ? name < "d"
                                        : name == "src" || name == "dst" || name == "bits" ||
                                              name == "offsets" || name == "scale");
}

int64_t likelyNumber(const isa::OpcodeInfo &info, std::string_view name, Random &random) {
  if (isAddress(info, name))
    return isa::Address::of(random.oneOf({-1, 0, 1, 1}), random.oneOf({0, 0, 32, 512, 1024, 2048}))
        .bits();
  if (name.ends_with("tride") || name.ends_with("Block") || name.ends_with("Repeat"))
    return random.oneOf({0, 32, 32, 64, 256, 512, 512, 1024});
  if (name.starts_with("mask"))
    return random.oneOf<int64_t>({-1, -1, 1, 0xFFFF, random.bits()});
  if (name == "id" || name == "unitFlag" || name == "init" || name == "event")
    return random.oneOf({0, 0, 0, 1, 2, 3});
  if (name == "repeats" || name.ends_with("Step") || info.unit == isa::Unit::CONTROL)
    return random.oneOf({1, 1, 2, 2, 3, 4});
  return random.oneOf({1, 2, 4, 8, 16, 16, 17, 32, 32, 64, 100});
}

Operand inventOperand(const isa::OpcodeInfo &info, const isa::OperandInfo &operand,
                      const isa::Kernel &kernel, const isa::Function &function, Random &random) {
  using enum DType;
  auto someRegister = [&](int64_t count) { return Operand::reg(random.below(count)); };
  switch (operand.kind) {
  case OperandKind::ScalarDef:
    return someRegister(function.scalarRegisters);
  case OperandKind::Scalar:
  case OperandKind::Rest:
    if (random.oneIn(info.operands.size() + 1))
      return someRegister(function.scalarRegisters);
    return Operand::immediate(likelyNumber(info, operand.name, random));
  case OperandKind::Constant:
    return Operand::immediate(random.oneOf({0, 0, 0, 1, 1, 2, 3, 4}));
  case OperandKind::Enum:
    if (operand.values == &enumInfo(DType{}) && !random.oneIn(3))
      return Operand::immediate(static_cast<int>(random.oneOf({f16, f32, f32, i32, i8, u16})));
    return Operand::immediate(random.oneIn(4) ? 0 : random.below(operand.values->values.size()));
  case OperandKind::Reference:
    return Operand::immediate(random.below(
        std::array{kernel.allocations.size(), kernel.arguments.size(), kernel.functions.size(),
                   kernel.texts.size()}[static_cast<size_t>(operand.table)]));
  case OperandKind::MaskOrAll:
    return random.oneIn(2) ? Operand::immediate(isa::kAllLanes) : someRegister(2);
  default:
    return someRegister(operand.registerFile() == isa::RegisterFile::Mask ? 2 : 4);
  }
}

/// How many REST operands the instruction's callee or text asks for.
size_t restOf(const isa::Instruction &instruction, const isa::Kernel &kernel) {
  auto index = static_cast<size_t>(instruction.operands[0].value);
  if (instruction.opcode == Opcode::CallSimd || instruction.opcode == Opcode::CallSimt)
    return std::min(kernel.functions[index].parameters, 100);
  size_t fields = 0;
  if (instruction.opcode == Opcode::Print && index < kernel.texts.size())
    accepts([&] { fields = isa::parsePrintFormat(kernel.texts[index]).types.size(); });
  return fields;
}

/// Makes one change to a kernel that was valid.
class KernelChange {
public:
  KernelChange(isa::Kernel &kernel, Mutation &mutation)
      : kernel(kernel), mutation(mutation), function(mutation.among(kernel.functions)),
        code(function.code) {}

  void make(int64_t kind, Opcode toAdd) {
    if (kind < 2)
      changeTable();
    else if (kind < 6 || code.empty())
      insert(mutation.below(code.size() + 1), toAdd);
    else if (kind < 7)
      wrap();
    else if (kind < 9)
      rearrange();
    else if (kind < 10)
      mutation.oneIn(8) ? changeRecipe() : addProbe(kernel, function, mutation);
    else
      changeOperands(mutation.among(code));
  }

  static constexpr int64_t kKinds = 17;

private:
  void insert(size_t at, Opcode opcode) {
    code.insert(code.begin() + at, inventInstruction(opcode, kernel, function, mutation));
  }

  /// Changes to its deflated bytes would never get past zlib.
  void changeRecipe() {
    isa::Recipe recipe{{"--npu-arch=3510", "-O1"}, "module {}", "k.mlir"};
    accepts([&] { recipe = isa::recipeOf(kernel); });
    if (mutation.oneIn(2))
      change(recipe.flags);
    else
      change(mutation.oneIn(2) ? recipe.fileName : recipe.text);
    isa::addRecipe(kernel, recipe);
  }

  void wrap() {
    size_t first = mutation.below(code.size());
    size_t end = first + 1 + mutation.below(code.size() - first);
    Opcode header = mutation.oneOf({Opcode::For, Opcode::For, Opcode::If, Opcode::Loop});
    insert(end, Opcode::End);
    if (header != Opcode::For)
      insert(first + mutation.below(end - first + 1),
             header == Opcode::If ? Opcode::Else : Opcode::While);
    insert(first, header);
  }

  /// Drops, moves or repeats an instruction.
  void rearrange() {
    auto place = code.begin() + mutation.below(code.size());
    isa::Instruction copy = *place;
    int64_t kind = mutation.below(3);
    if (kind != 0)
      code.erase(place);
    if (kind != 1)
      code.insert(code.begin() + mutation.below(code.size() + 1), std::move(copy));
  }

  void changeOperands(isa::Instruction &instruction) {
    const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
    if (instruction.operands.empty() || mutation.oneIn(12)) {
      // Neighbours in the table mostly take the same operands.
      size_t row = static_cast<size_t>(instruction.opcode) + mutation.below(9) - 4;
      instruction.opcode = static_cast<Opcode>(row % isa::instructionTable().size());
      return;
    }
    do {
      size_t index = mutation.below(instruction.operands.size());
      Operand &operand = instruction.operands[index];
      if (mutation.oneIn(2) || info.operand(index).kind == OperandKind::Enum)
        operand = inventOperand(info, info.operand(index), kernel, function, mutation);
      else if (isa::Address address(operand.value); address.owner() >= 0 && !mutation.oneIn(8))
        operand.value = isa::Address::of(address.owner(), mutation.number(address.offset())).bits();
      else
        operand = {operand.isRegister && mutation.oneIn(2), mutation.number(operand.value)};
    } while (mutation.oneIn(3));
  }

  template <std::integral T> void change(T &field) {
    field = static_cast<T>(std::same_as<T, bool> ? !field : mutation.number(field));
  }
  template <NamedEnum E> void change(E &field) { field = mutation.anyOf<E>(); }
  void change(std::string &field) { field = mutation.text(field); }

  template <class T> void change(std::vector<T> &list) {
    if (list.empty() || mutation.oneIn(8))
      list.push_back(list.empty() ? T() : T(mutation.among(list)));
    else if (mutation.oneIn(10))
      list.erase(list.begin() + mutation.below(list.size()));
    else
      change(mutation.among(list));
  }

  template <class Record>
    requires std::is_aggregate_v<Record>
  void change(Record &record) {
    changeOneOf([&](auto &&visit) { isa::visitFields(record, visit); });
  }

  void changeOneOf(auto visitAll) {
    int64_t count = 0;
    visitAll([&](std::string_view, auto &) { ++count; });
    int64_t before = mutation.below(count);
    visitAll([&](std::string_view, auto &part) {
      if (before-- == 0)
        change(part);
    });
  }

  void changeTable() {
    if (mutation.oneIn(6))
      change(kernel);
    else
      changeOneOf([&](auto &&visit) { isa::visitTables(kernel, visit); });
  }

  isa::Kernel &kernel;
  Mutation &mutation;
  isa::Function &function;
  std::vector<isa::Instruction> &code;
};

/// One that some function of the kernel may hold.
Opcode someOpcode(const isa::Kernel &kernel, Random &random) {
  isa::FunctionKind kind = random.among(kernel.functions).kind;
  // Arithmetic has many rows, and little that can go wrong.
  for (;;)
    if (const isa::OpcodeInfo &info =
            isa::infoOf(static_cast<Opcode>(random.below(isa::instructionTable().size())));
        info.allowedIn(kind) && info.unit != isa::Unit::CONTROL &&
        (info.existsOn(kernel.arch) || random.oneIn(50)) &&
        (info.unit != isa::Unit::PURE || random.oneIn(4)))
      return info.opcode;
}

} // namespace

isa::Instruction inventInstruction(Opcode opcode, const isa::Kernel &kernel,
                                   const isa::Function &function, Random &random) {
  const isa::OpcodeInfo &info = isa::infoOf(opcode);
  isa::Instruction instruction{
      opcode, {}, static_cast<isa::LocationId>(random.below(kernel.locations.size() + 1) - 1)};
  std::vector<Operand> &operands = instruction.operands;
  for (size_t i = 0; i < info.requiredOperands(); ++i) {
    operands.push_back(inventOperand(info, info.operands[i], kernel, function, random));
    // The two types of an mmad or a conversion are often one.
    if (i > 0 && info.operands[i].values == &enumInfo(DType{}) &&
        info.operands[i - 1].values == info.operands[i].values && random.oneIn(2))
      operands[i] = operands[i - 1];
  }
  for (size_t left = info.isVariadic() ? restOf(instruction, kernel) : 0; left > 0; --left)
    operands.push_back(inventOperand(info, info.operands.back(), kernel, function, random));
  return instruction;
}

isa::Kernel mutateKernel(const isa::Kernel &kernel, Mutation &mutation, bool staysValid) {
  // Chosen once, lest the changes that are most easily valid crowd out the others.
  int64_t kind = mutation.below(KernelChange::kKinds);
  Opcode toAdd = someOpcode(kernel, mutation);
  for (int tries = 0; tries < kTriesForValid; ++tries) {
    isa::Kernel changed = kernel;
    KernelChange(changed, mutation).make(kind, toAdd);
    if (!staysValid || accepts([&] { isa::validate(changed); }))
      return changed;
  }
  return kernel;
}

} // namespace tlasim::fuzz
