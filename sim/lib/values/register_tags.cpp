#include "values/register_tags.h"

#include "values/finite.h"
#include "vector/lane_instructions.h"

#include <utility>

namespace tlasim::sim {

using isa::Opcode;
namespace op = isa::op;

RegisterTags::RegisterTags(const TagMemory &memory, Births &births, std::vector<Tag> parameters,
                           const isa::Function &function, StepBuilder &builder,
                           const Machine &machine)
    : ScalarTags(memory, births, std::move(parameters)), builder(builder), values(machine),
      spare(StepBuilder::registerCount(function)), registers(kTagPlanes * (spare + 1)) {
  for (size_t plane = 0; plane < kTagPlanes; ++plane)
    planes[plane] = {&registers[plane * (spare + 1)],
                     memory.planes[plane].at(isa::Memory::ub, isa::Address())};
  builder.runner = [this](const Step &step, const Spread &how) { run(step, how); };
}

TagPointer RegisterTags::tagsOf(RegisterId id) const {
  return {{planes[0][id], planes[1][id], planes[2][id], planes[3][id]}};
}

void RegisterTags::before(const isa::Instruction &instruction, const Interpreter &interpreter) {
  ScalarTags::before(instruction, interpreter);
  isa::Unit unit = isa::infoOf(instruction.opcode).unit;
  if (unit == isa::Unit::PURE || unit == isa::Unit::CONTROL)
    return;
  command = interpreter.command();
  scalar.reset();
  if (std::optional<size_t> position = laneScalarPosition(command.opcode))
    scalar = of(instruction.operands[*position]);
  // A store has its tag in memory by now, but its steps will write there again.
  if (auto store = command.as<op::Store>(); command.opcode == Opcode::Store)
    scalar = tagOfElement(memory, store.type, store.memory, store.dst);
  if (command.opcode == Opcode::VGather)
    gather(command.as<op::VGather>());
}

void RegisterTags::run(const Step &step, const Spread &how) {
  using Rule = Spread::Rule;
  if (how.rule == Rule::Move) {
    move(step, how.move);
    return step.run(step, values);
  }
  bool givesMask = isa::infoOf(command.opcode).operands[0].kind == isa::OperandKind::MaskDef;
  if (givesMask) {
    step.run(step, values);
    return tagsOf(step.dst).fill(0, kRegisterBytes, 0);
  }
  a.take(0, values[step.a], tagsOf(step.a), kRegisterBytes);
  b.take(0, values[step.b], tagsOf(step.b), kRegisterBytes);
  step.run(step, values);
  if (how.rule == Rule::Cast)
    return cast(step);
  if (how.rule == Rule::Sum || how.rule == Rule::Extreme)
    return reduce(step, how);
  if (scalar)
    b.tags().fill(0, kRegisterBytes, *scalar);
  isa::DType type = command.as<op::VAdd>().type;
  bool isUnary = command.opcode >= Opcode::VNeg && command.opcode <= Opcode::VSqrt;
  LaneWork{command.opcode, type, &a, isUnary ? nullptr : &b}.tagLanes(
      0, isa::kVectorBytes / laneBytes(type), values[step.dst], tagsOf(step.dst), births);
}

void RegisterTags::move(Step step, Move move) {
  using enum Move;
  if (move == Splat || move == SplatArgument)
    return fill(step);
  if (move == MaskQuarter || move == Constant || move == LoadMask)
    return tagsOf(step.dst).fill(0, kRegisterBytes, 0);
  if (move == StoreMask)
    return memory.at(isa::Memory::ub, isa::Address(step.immediate)).fill(0, kRegisterBytes / 8, 0);

  std::optional<RegisterId> mask;
  if (move == Keep || move == Squeeze || move == Select)
    mask = std::exchange(move == Select ? step.c : step.b, spare);
  auto runOn = [&](const Machine &plane) {
    if (mask)
      plane.registers[spare] = values.registers[*mask];
    step.run(step, plane);
  };
  runOn(planes.front());
  if (tagsOf(move >= Store ? step.a : step.dst).any(kRegisterBytes) ||
      ((move == Interleave || move == Deinterleave) && tagsOf(step.c).any(kRegisterBytes)))
    std::for_each(planes.begin() + 1, planes.end(), runOn);
}

/// Other instructions also fill registers, with masks and with scalars that run() tags itself.
void RegisterTags::fill(const Step &step) {
  Tag tag = 0;
  if (command.opcode == Opcode::Store)
    tag = *scalar;
  if (auto dup = command.as<op::VDup>();
      command.opcode == Opcode::VDup && (step.dst == dup.dst || step.dst == StepBuilder::kScratch))
    tag = *scalar != 0 ? *scalar : births.constant(dup.type, dup.value);
  tagsOf(step.dst).fill(0, kRegisterBytes, tag);
}

void RegisterTags::gather(const op::VGather &in) {
  int64_t width = laneBytes(in.type);
  LaneMask mask = *builder.read(StepBuilder::maskId(in.mask));
  const std::byte *indices = values[builder.input(in.indices)];
  TagPointer result = tagsOf(in.dst);
  result.fill(0, kRegisterBytes, 0);
  for (int64_t i = 0; i < std::min(isa::lanesOf(in.type), isa::lanesOf(isa::DType::i32)); ++i) {
    isa::Address element = in.src + lane<int32_t>(indices, i) * width;
    if (mask.test(i * width))
      result.fill(i * width, width, tagOfElement(memory, in.type, isa::Memory::ub, element));
  }
}

void RegisterTags::reduce(const Step &step, const Spread &how) {
  auto in = command.as<op::VReduceAdd>();
  tagsOf(step.dst).fill(0, kRegisterBytes, 0);
  if (!holdsNonFinite(in.type, values[step.dst], how.width))
    return;
  LaneMask mask = *builder.read(StepBuilder::maskId(in.mask));
  std::vector<Tagged> lanes;
  for (int64_t i = 0; i < isa::lanesOf(in.type); ++i)
    if (mask.test(i * how.width))
      lanes.push_back(a.read(in.type, i));
  tagsOf(step.dst).fill(
      0, how.width, LaneWork{command.opcode, in.type}.ofReduction(lanes, values[step.dst], births));
}

void RegisterTags::cast(const Step &step) {
  auto in = command.as<op::VCast>();
  TagPointer result = tagsOf(step.dst);
  result.fill(0, kRegisterBytes, 0);
  if (!holdsNonFinite(in.to, values[step.dst], kRegisterBytes))
    return;
  int64_t to = isa::bitsOf(in.to), from = isa::bitsOf(in.from), width = laneBytes(in.to);
  LaneWork work{command.opcode, in.to, &a};
  for (int64_t i = 0; from >= 8 && i < isa::lanesOf(in.to); ++i) {
    int64_t source = to > from ? i * (to / from) + in.slot : i / (from / to);
    result.fill(i * width, width,
                work.ofCast(in.from, source, values[step.dst] + i * width, births));
  }
}

} // namespace tlasim::sim
