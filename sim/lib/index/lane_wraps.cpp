#include "index/lane_wraps.h"

#include "index/wrap_log.h"
#include "isa/wrap.h"

#include <algorithm>
#include <bit>

namespace tlasim::sim {

using isa::Opcode;

namespace {

/// The scalar instruction that does the same, for those that can wrap.
std::optional<Opcode> wrappingFormOf(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
  case VAdd: case VAddS: return Add;
  case VSub: return Sub;
  case VMul: case VMulS: return Mul;
  case VShl: case VShlS: return Shl;
  default: return std::nullopt;
  }
  // clang-format on
}

} // namespace

std::optional<Wrap> LaneWrapFollower::ofLane(int64_t vector, int64_t lane) const {
  auto found = vectors.find(vector);
  return found != vectors.end() ? found->second[lane] : std::nullopt;
}

void LaneWrapFollower::assign(int64_t vector, std::optional<LaneWraps> wraps) {
  if (wraps)
    vectors[vector] = *wraps;
  else
    vectors.erase(vector);
}

void LaneWrapFollower::copy(int64_t to, int64_t from) {
  auto found = vectors.find(from);
  assign(to, found != vectors.end() ? std::optional(found->second) : std::nullopt);
}

bool LaneWrapFollower::mayWrap(Opcode form, const isa::Instruction &instruction,
                               const Interpreter &interpreter) {
  auto bitsOfLargest = [&](size_t position) -> int64_t {
    const isa::Operand &operand = instruction.operands[position];
    if (isa::infoOf(instruction.opcode).operands[position].kind == isa::OperandKind::Scalar) {
      int64_t value = interpreter.valueOf(operand);
      return std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value));
    }
    const std::byte *lanes = machine[builder.input(operand.value)];
    uint32_t all = 0;
    for (int64_t at = 0; at < kIndexLanes; ++at)
      all |= lane<int32_t>(lanes, at) ^ lane<int32_t>(lanes, at) >> 31;
    return std::bit_width(all);
  };
  int64_t a = bitsOfLargest(kFirstInput), b = bitsOfLargest(kFirstInput + 1);
  if (form == Opcode::Shl)
    return b > 5 || a + (int64_t{1} << b) > 31;
  return (form == Opcode::Mul ? a + b : std::max(a, b)) > 30;
}

std::optional<LaneWrapFollower::LaneWraps>
LaneWrapFollower::compute(const isa::Instruction &instruction, const Interpreter &interpreter) {
  const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
  const std::vector<isa::Operand> &operands = instruction.operands;
  std::optional<Opcode> form = wrappingFormOf(instruction.opcode);
  if (vectors.empty() &&
      std::ranges::none_of(operands,
                           [&](const isa::Operand &operand) {
                             return info.operands[&operand - operands.data()].kind ==
                                        isa::OperandKind::Scalar &&
                                    of(operand);
                           }) &&
      !(form && mayWrap(*form, instruction, interpreter)))
    return std::nullopt;
  LaneMask mask = info.operands.back().registerFile() == isa::RegisterFile::Mask
                      ? *builder.read(StepBuilder::maskId(operands.back().value))
                      : LaneMask::all();
  auto wrapOf = [&](int64_t at) -> std::optional<Wrap> {
    bool isEnabled = mask.test(at * 4);
    if (instruction.opcode == Opcode::VSelect)
      return ofLane(operands[kFirstInput + (isEnabled ? 0 : 1)].value, at);
    Wrap own{instruction.location, form.value_or(Opcode::Mov), {operands[1].value}};
    for (size_t i = kFirstInput; isEnabled && i < operands.size(); ++i) {
      bool isVector = info.operands[i].kind == isa::OperandKind::Vector;
      if (!isVector && info.operands[i].kind != isa::OperandKind::Scalar)
        break;
      if (std::optional<Wrap> earlier = isVector ? ofLane(operands[i].value, at) : of(operands[i]))
        return earlier;
      own.inputs[i - 1] = isVector ? lane<int32_t>(machine[builder.input(operands[i].value)], at)
                                   : interpreter.valueOf(operands[i]);
    }
    return form && isa::wrapsInt32(*form, own.inputs.data()) ? std::optional(own) : std::nullopt;
  };
  std::optional<LaneWraps> result;
  for (int64_t at = 0; at < kIndexLanes; ++at)
    if (std::optional<Wrap> wrap = wrapOf(at))
      (result ? *result : result.emplace())[at] = wrap;
  return result;
}

void LaneWrapFollower::before(const isa::Instruction &instruction, const Interpreter &interpreter) {
  WrapFollower::before(instruction, interpreter);
  const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
  const std::vector<isa::Operand> &operands = instruction.operands;
  if (instruction.opcode == Opcode::VMov)
    return copy(operands[0].value, operands[1].value);
  if (instruction.opcode == Opcode::VSpill)
    return copy(StepBuilder::spillId(operands[0].value, false), operands[1].value);
  if (instruction.opcode == Opcode::VReload)
    return copy(operands[0].value, StepBuilder::spillId(operands[1].value, false));
  if (instruction.opcode == Opcode::VGather && !vectors.empty()) {
    isa::Command command = interpreter.command();
    auto gather = command.as<isa::op::VGather>();
    LaneMask mask = *builder.read(StepBuilder::maskId(gather.mask));
    for (int64_t at = 0; at < std::min(kIndexLanes, isa::lanesOf(gather.type)); ++at)
      if (auto wrap = ofLane(gather.indices, at); wrap && mask.test(at * laneBytes(gather.type))) {
        log.reportInside(*wrap, instruction.location, interpreter);
        break;
      }
  }
  if (operands.empty() || info.operand(0).kind != isa::OperandKind::VectorDef)
    return;
  if (info.operand(1).kind == isa::OperandKind::VectorDef)
    assign(operands[1].value, std::nullopt);
  bool isByLane = info.unit == isa::Unit::LANES && info.operand(1).name == "type" &&
                  static_cast<isa::DType>(operands[1].value) == isa::DType::i32 &&
                  (info.opcode < Opcode::VBroadcast || info.opcode >= Opcode::VDup);
  assign(operands[0].value, isByLane ? compute(instruction, interpreter) : std::nullopt);
}

} // namespace tlasim::sim
