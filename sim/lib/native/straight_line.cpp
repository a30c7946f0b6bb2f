#include "native/straight_line.h"

#include "sim/fault.h"
#include "sim/host_abi.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tlasim::sim {

using isa::Opcode;
using isa::Operand;
using isa::OperandKind;
using isa::RegisterFile;

namespace {

constexpr size_t kMaxWords = size_t{1} << 24;

bool isScalarInput(const isa::OperandInfo &info) { return info.kind == OperandKind::Scalar; }

/// Turns the values of vector and mask operands into registers. The one to go to the stack is the
/// one whose next use is farthest.
class ValuePlacer {
public:
  ValuePlacer(isa::Function &function, size_t valueCount)
      : function(function), code(std::move(function.code)), values(valueCount) {
    function.code.clear();
    for (size_t at = code.size(); at-- > 0;)
      forEachValue(code[at], false,
                   [&](Operand &operand, bool) { values[operand.value].uses.push_back(at); });
  }

  void run() {
    for (isa::Instruction &instruction : code) {
      location = instruction.location;
      std::vector<int64_t> named;
      for (bool results : {false, true})
        forEachValue(instruction, results, [&](Operand &operand, bool isMask) {
          Value &value = values[operand.value];
          if (value.reg < 0)
            place(operand.value, isMask, named, !results);
          if (!results)
            value.uses.pop_back();
          named.push_back(operand.value);
          operand.value = value.reg;
        });
      function.code.push_back(std::move(instruction));
      for (int64_t value : named)
        if (int64_t &slot = values[value].slot; values[value].uses.empty() && slot >= 0)
          freeSlots.push_back(std::exchange(slot, -1));
    }
  }

private:
  struct Value {
    /// The latest first.
    std::vector<size_t> uses;
    int64_t reg = -1, slot = -1;
  };

  template <class F>
  static void forEachValue(isa::Instruction &instruction, bool results, F visit) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const isa::OperandInfo &info = isa::infoOf(instruction.opcode).operand(i);
      if (instruction.operands[i].isRegister && info.registerFile() != RegisterFile::Scalar &&
          info.isResult() == results)
        visit(instruction.operands[i], info.registerFile() == RegisterFile::Mask);
    }
  }

  void place(int64_t value, bool isMask, const std::vector<int64_t> &pinned, bool reloads) {
    std::vector<int64_t> &held = isMask ? masks : vectors;
    auto farthest = std::ranges::max_element(held, {}, [&](int64_t other) {
      const std::vector<size_t> &uses = values[other].uses;
      return std::ranges::count(pinned, other) > 0 ? 0 : uses.empty() ? SIZE_MAX : uses.back() + 1;
    });
    Operand reg = Operand::reg(farthest - held.begin());
    Value &evicted = values[std::exchange(*farthest, value)];
    evicted.reg = -1;
    if (!evicted.uses.empty() && evicted.slot < 0) {
      if (freeSlots.empty())
        freeSlots.push_back(function.spillSlots++);
      evicted.slot = freeSlots.back();
      freeSlots.pop_back();
      function.code.push_back({isMask ? Opcode::PSpill : Opcode::VSpill,
                               {Operand::immediate(evicted.slot), reg},
                               location});
    }
    values[value].reg = reg.value;
    if (reloads)
      function.code.push_back({isMask ? Opcode::PReload : Opcode::VReload,
                               {reg, Operand::immediate(values[value].slot)},
                               location});
  }

  isa::Function &function;
  std::vector<isa::Instruction> code;
  std::vector<Value> values;
  /// The value in each register.
  std::vector<int64_t> vectors = std::vector<int64_t>(isa::kVectorRegisters);
  std::vector<int64_t> masks = std::vector<int64_t>(isa::kMaskRegisters);
  std::vector<int64_t> freeSlots;
  isa::LocationId location = isa::kNoLocation;
};

} // namespace

int64_t StraightLine::valueFor(const isa::OperandInfo &info, int64_t value,
                               isa::LocationId location) {
  bool isMask = info.registerFile() == RegisterFile::Mask;
  constexpr auto kBytes = static_cast<int64_t>(isa::DType::u8);
  if (value == tlasim_host::kAllLanes && info.kind == OperandKind::MaskOrAll)
    return isa::kAllLanes;
  if (isMask && (value == tlasim_host::kAllLanes || value == tlasim_host::kUnsetValue)) {
    auto pattern = value == tlasim_host::kAllLanes ? isa::MaskPattern::ALL : isa::MaskPattern::ALLF;
    return add(Opcode::PSet,
               std::array<int64_t, 3>{0, kBytes, static_cast<int64_t>(pattern)}.data(), location);
  }
  if (value == tlasim_host::kUnsetValue)
    return add(Opcode::VDup, std::array<int64_t, 4>{0, kBytes, 0, isa::kAllLanes}.data(), location);
  if (static_cast<size_t>(value) >= files.size() || files[value] != info.registerFile())
    throw Fault(traces::FindingKind::operand,
                fmt::format("operand '{}' is no register of this call", info.name), location);
  return value;
}

int64_t StraightLine::add(Opcode opcode, const int64_t *operands, isa::LocationId location) {
  if (words.size() > kMaxWords)
    throw Fault(traces::FindingKind::operand,
                "one call of this vector function issues millions of instructions", location);
  const isa::OpcodeInfo &info = isa::infoOf(opcode);
  size_t count = info.requiredOperands();
  std::array<int64_t, isa::Command::kMaxOperands> given{};
  for (size_t i = 0; i < count; ++i) {
    const isa::OperandInfo &operand = info.operands[i];
    bool isValue = !operand.isResult() && operand.registerFile() != RegisterFile::Scalar;
    given[i] = isValue ? valueFor(operand, operands[i], location) : operands[i];
  }
  int64_t firstResult = std::ssize(files);
  words.insert(words.end(), {static_cast<int64_t>(opcode), location});
  for (size_t i = 0; i < count; ++i) {
    if (info.operands[i].isResult()) {
      given[i] = std::ssize(files);
      files.push_back(info.operands[i].registerFile());
    }
    (isScalarInput(info.operands[i]) ? scalars : words).push_back(given[i]);
  }
  return firstResult;
}

isa::Function StraightLine::toFunction(const std::string &name) const {
  auto parameters = static_cast<int32_t>(scalars.size());
  // One more register takes what scalar loads give, which the C++ has already used.
  isa::Function function{name, isa::FunctionKind::simd, parameters, parameters + 1};
  int64_t nextParameter = 0;
  for (auto word = words.begin(); word != words.end();) {
    isa::Instruction &instruction = function.code.emplace_back();
    instruction.opcode = static_cast<Opcode>(*word++);
    instruction.location = static_cast<isa::LocationId>(*word++);
    const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
    for (size_t i = 0; i < info.requiredOperands(); ++i) {
      const isa::OperandInfo &operand = info.operands[i];
      int64_t value = isScalarInput(operand) ? nextParameter++ : *word++;
      instruction.operands.push_back({!operand.isFixed() && value != isa::kAllLanes,
                                      operand.kind == OperandKind::ScalarDef ? parameters : value});
    }
  }
  ValuePlacer(function, files.size()).run();
  return function;
}

} // namespace tlasim::sim
