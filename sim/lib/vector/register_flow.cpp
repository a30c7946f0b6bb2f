#include "vector/register_flow.h"

#include "support/arithmetic.h"
#include "vector/step_builder.h"

#include <algorithm>
#include <utility>

namespace tlasim::sim {

using isa::Opcode;
using isa::OperandKind;

namespace {

constexpr int kWhole = kRegisterBytes;

bool readsAny(const isa::Instruction &instruction, const std::vector<bool> &scalars) {
  for (size_t i = 0; i < instruction.operands.size(); ++i)
    if (const isa::Operand &operand = instruction.operands[i];
        operand.isRegister &&
        isa::infoOf(instruction.opcode).operand(i).kind == OperandKind::Scalar &&
        scalars[operand.value])
      return true;
  return false;
}

/// The scalar registers that may at some time hold a value that comes from a load.
std::vector<bool> findLoadedScalars(const isa::Function &function) {
  std::vector<bool> loaded(function.scalarRegisters);
  for (bool grew = true; std::exchange(grew, false);)
    for (const isa::Instruction &instruction : function.code)
      if ((instruction.opcode == Opcode::Load ||
           (isa::infoOf(instruction.opcode).unit == isa::Unit::PURE &&
            readsAny(instruction, loaded))) &&
          !loaded[instruction.operands[0].value])
        grew = loaded[instruction.operands[0].value] = true;
  return loaded;
}

void addOperand(RegisterFlow &flow, const isa::OperandInfo &info, int64_t value) {
  if (info.name == "type" || info.name == "to" || info.name == "from")
    flow.width = std::max(flow.width, laneBytes(static_cast<isa::DType>(value)));
  else if (info.name == "mask")
    flow.mask = StepBuilder::maskId(value);
  else if (info.kind == OperandKind::Vector)
    flow.inputs.push_back(value);
  else if (info.kind == OperandKind::Mask)
    flow.inputs.push_back(StepBuilder::maskId(value));
  else if (info.kind == OperandKind::VectorDef)
    flow.results.push_back(value);
  else if (info.kind == OperandKind::MaskDef)
    flow.results.push_back(StepBuilder::maskId(value));
}

RegisterFlow flowOf(const isa::Instruction &instruction) {
  Opcode opcode = instruction.opcode;
  const auto &operands = instruction.operands;
  RegisterFlow flow;
  for (size_t i = 0; i < operands.size(); ++i) {
    const isa::OperandInfo &info = isa::infoOf(opcode).operand(i);
    if (operands[i].isRegister || info.kind != OperandKind::MaskOrAll)
      addOperand(flow, info, operands[i].value);
  }
  if (opcode == Opcode::VSpill || opcode == Opcode::PSpill)
    flow.results.push_back(StepBuilder::spillId(operands[0].value, opcode == Opcode::PSpill));
  if (opcode == Opcode::VReload || opcode == Opcode::PReload)
    flow.inputs.push_back(StepBuilder::spillId(operands[1].value, opcode == Opcode::PReload));
  return flow;
}

/// The used bytes of the first and of any later input, given those of two results.
std::pair<int, int> usedInputs(const isa::Instruction &instruction, int first, int second,
                               int maskEnd) {
  using enum Opcode;
  int lanewise = std::min(first, maskEnd);
  switch (instruction.opcode) {
  case VBroadcast:
    return {std::min(lanewise, 1), 0};
  case VSqueeze:
  case VReduceAdd:
  case VReduceMax:
  case VReduceMin:
    return {first > 0 ? maskEnd : 0, 0};
  case VInterleave: {
    int each = ((second > 0 ? kWhole + second : first) + 1) / 2;
    return {each, each};
  }
  case VDeinterleave:
    return {2 * std::max(first, second), 2 * std::max(first, second) - kWhole};
  case VSelect:
    return {lanewise, first};
  case VGather:
  case PStore:
    return {kWhole, 0};
  case VStore:
    if (static_cast<isa::StoreDist>(instruction.operands[1].value) == isa::StoreDist::first_element)
      return {1, 0};
    [[fallthrough]];
  default:
    return {lanewise, lanewise};
  }
}

} // namespace

std::vector<RegisterFlow> describeFlow(const isa::Function &function) {
  std::vector<bool> loaded = findLoadedScalars(function);
  std::vector<RegisterFlow> flows;
  for (const isa::Instruction &instruction : function.code)
    flows.emplace_back(flowOf(instruction)).usesLoadedScalar = readsAny(instruction, loaded);
  return flows;
}

int UsedBytes::stepBack(const isa::Instruction &instruction, const RegisterFlow &flow,
                        int maskEnd) {
  std::array<int, 2> results{kWhole, kUnread};
  for (size_t i = 0; i < flow.results.size(); ++i)
    results[i] = std::exchange(used[flow.results[i]], kUnread);
  auto [first, later] = usedInputs(instruction, results[0], results[1], maskEnd);
  for (size_t i = 0; i < flow.inputs.size(); ++i)
    use(flow.inputs[i], i == 0 ? first : later, flow.width);
  if (flow.mask)
    use(*flow.mask, first, flow.width);
  return std::max(results[0], results[1]);
}

void UsedBytes::use(RegisterId id, int bytes, int width) {
  used[id] = std::max(used[id], static_cast<int>(roundUp(std::clamp(bytes, 0, kWhole), width)));
}

} // namespace tlasim::sim
