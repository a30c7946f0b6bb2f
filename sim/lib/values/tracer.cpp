#include "values/tracer.h"

#include "chip/occasion.h"
#include "chip/run.h"
#include "native/native_run.h"
#include "support/error.h"
#include "ub/ub_instruction.h"
#include "values/element_set.h"
#include "values/finite.h"
#include "values/register_tags.h"

#include <fmt/core.h>

#include <cstdlib>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

namespace tlasim::sim {

using isa::Memory;
using isa::Opcode;

/// A core's program runs ahead of its pipes, so its loads and stores are left to them.
class Tracer::ProgramTags final : public ScalarTags {
public:
  ProgramTags(CoreId core, const TagMemory &memory, Births &births)
      : ScalarTags(memory, births, {}), core(core) {}

  void before(const isa::Instruction &instruction, const Interpreter &interpreter) override {
    births.scene = {instruction.location, occasionOf(core, interpreter.place().block, isa::Pipe::S,
                                                     nextSequence, interpreter.loops())};
    compute(instruction, interpreter);
  }

  int64_t nextSequence = 0;

private:
  CoreId core;
};

Tracer::Tracer(const Run &first, const Launch &launch, const std::set<Tag> &wanted, Poller &poll)
    : births(first.kernel, wanted), first(first),
      values(first.kernel, first.chip, launch, first.placement.clusters, true, poll),
      cores(static_cast<size_t>(first.placement.clusters) * kCoresPerCluster),
      vectorUnit(
          first.kernel, first.chip,
          [&first](const Access &access) { first.addresses.checkBounds(access); }, first.poll) {
  vectorUnit.listen(*this);
  makePlanes(launch, poll);
  for (int number = 0; number < std::ssize(cores); ++number) {
    CoreId core{number / kCoresPerCluster, number % kCoresPerCluster};
    cores[number].memory.values = values.of(core);
    for (size_t plane = 0; plane < kTagPlanes; ++plane)
      cores[number].memory.planes[plane] = planes[plane].of(core);
  }
  tagArguments(launch);
}

void Tracer::makePlanes(const Launch &launch, Poller &poll) {
  std::vector<std::span<std::byte>> tensors(values.allTensors().begin(), values.allTensors().end());
  for (size_t plane = 0; plane < kTagPlanes; ++plane) {
    Launch zeros = launch;
    for (const AliasGroup &group : aliasGroupsOf(tensors)) {
      // Its pages cost nothing until they are written.
      std::byte *home =
          tensorPlanes
              .emplace_back(static_cast<std::byte *>(std::calloc(group.end - group.begin, 1)),
                            std::free)
              .get();
      if (home == nullptr)
        throw InputError("the host cannot give the memory that checking values needs");
      for (size_t i : group.members)
        zeros.arguments[i].data = {home + (tensors[i].data() - group.begin), tensors[i].size()};
    }
    planes.emplace_back(first.kernel, first.chip, zeros, first.placement.clusters, false, poll);
  }
}

void Tracer::tagArguments(const Launch &launch) {
  for (int64_t index = 0; index < std::ssize(launch.arguments); ++index) {
    const ArgumentValue &argument = launch.arguments[index];
    isa::DType type = first.kernel.arguments[index].type;
    if (!first.kernel.arguments[index].isTensor && isNonFinite(type, argument.scalar))
      births.addScalarArgument(index);
    const std::byte *data = argument.data.data();
    if (!holdsNonFinite(type, data, std::ssize(argument.data)))
      continue;
    const std::vector<int64_t> &extents = argument.layout.origin;
    Tag tag = births.addArgument(
        index, std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies()));
    if (tag == 0)
      continue;
    TagPointer tags = cores.front().memory.at(Memory::gm, isa::Address::of(index, 0));
    int64_t size = isa::bytesOf(type);
    forEachElement(argument.layout, type, [&](const Position &, int64_t byte) {
      if (byte + size <= std::ssize(argument.data) && isNonFinite(type, bitsAt(type, data + byte)))
        tags.fill(byte, size, tag);
      tag += Births::kStep;
    });
  }
}

void Tracer::blockStarts(CoreId core, Interpreter &interpreter) {
  CoreState &state = cores[core.number()];
  int64_t sequence = state.scalars ? state.scalars->nextSequence : 0;
  state.interpreter = &interpreter;
  interpreter.follower = state.scalars = std::make_shared<ProgramTags>(core, state.memory, births);
  state.scalars->nextSequence = sequence;
}

void Tracer::dispatched(CoreId core, const Operation &operation, double, const ExecutionContext &,
                        std::span<const Interpreter::ActiveLoop>) {
  CoreState &state = cores[core.number()];
  state.scalars->nextSequence = operation.sequence + 1;
  const isa::Instruction *instruction = instructionOf(operation, *state.interpreter);
  if (instruction == nullptr || operation.isSync)
    return;
  if (instruction->opcode == Opcode::Load) {
    state.loadsInto = instruction->operands[0].value;
    return;
  }
  auto tagOfOperand = [&](const isa::Operand &operand) { return state.scalars->of(operand); };
  if (std::ranges::any_of(instruction->operands, tagOfOperand))
    std::ranges::transform(instruction->operands,
                           std::back_inserter(state.operands[operation.sequence]), tagOfOperand);
}

void Tracer::started(CoreId core, const Operation &operation, const Timing &,
                     const Footprint &footprint) {
  CoreState &state = cores[core.number()];
  operands.clear();
  if (auto found = state.operands.extract(operation.sequence))
    operands = std::move(found.mapped());
  if (footprint.empty())
    return;
  running = &state.memory;
  births.scene = {operation.location, operation.occasion};
  try {
    trace(state, operation, footprint);
  } catch (const Fault &) { // only C++, which no replay runs, can have led it astray
    state.memory.fillWrites(footprint);
  }
  for (const Access &access : footprint)
    if (access.box.memory == Memory::gm && access.kind != AccessKind::Read) {
      births.scene = {access.location != isa::kNoLocation ? access.location : operation.location,
                      operation.occasion};
      tagRawBits(state.memory, access);
    }
}

void Tracer::trace(CoreState &core, const Operation &operation, const Footprint &footprint) {
  const isa::Command &command = operation.command;
  const TagMemory &memory = core.memory;
  // No instruction takes more than one float from the scalar unit.
  Tag scalar = 0;
  const isa::OpcodeInfo &info = isa::infoOf(command.opcode);
  for (size_t i = 0; i < operands.size(); ++i)
    if (isPlainValue(info, i) || info.operand(i).name == "scale")
      scalar = operands[i];

  if (command.opcode == Opcode::Load) {
    auto load = command.as<isa::op::Load>();
    if (std::optional<int64_t> result = std::exchange(core.loadsInto, std::nullopt))
      core.scalars->set(*result, tagOfElement(memory, load.type, load.memory, load.src));
  } else if (command.opcode == Opcode::Store) {
    auto store = command.as<isa::op::Store>();
    std::memcpy(memory.values.at(store.memory, store.dst), &store.value, isa::bytesOf(store.type));
    tagStore(store, scalar, memory, births);
  } else if (first.native && first.native->owns(command, Opcode::CallSimt)) {
    memory.fillWrites(footprint);
  } else if (command.opcode == Opcode::CallSimd || command.opcode == Opcode::CallSimt) {
    if (!operands.empty())
      operands.erase(operands.begin(),
                     operands.begin() + static_cast<ptrdiff_t>(info.requiredOperands()));
    vectorUnit.runNow(command, operation.rest, memory.values);
  } else if (isa::isUbToUb(command.opcode)) {
    if (command.opcode == Opcode::UbGather && first.native)
      for (const Access &access : gatheredElements(command, memory.values))
        first.addresses.checkBounds(access);
    traceUb(command, scalar, memory, births);
  } else {
    traceData(command, footprint, scalar, memory, births);
  }
}

/// What integer arithmetic has made has no tag yet.
void Tracer::tagRawBits(const TagMemory &memory, const Access &write) {
  isa::DType type = first.kernel.arguments[write.box.start.owner()].type;
  int64_t size = isa::bytesOf(type), bytes = write.box.bytes;
  forEachRun(write.box, [&](isa::Address start) {
    const std::byte *run = memory.values.at(Memory::gm, start);
    if (start.offset() % size != 0 || !holdsNonFinite(type, run, bytes))
      return;
    TagPointer tags = memory.at(Memory::gm, start);
    for (int64_t at = 0; at + size <= bytes; at += size)
      if (uint32_t bits = bitsAt(type, run + at);
          isNonFinite(type, bits) && tags[at + size - 1] == 0)
        tags.fill(at + size - 1, 1, births.add(0, [&] {
          return Birth{fmt::format("the bits {:#x}, which no float arithmetic made,", bits)};
        }));
  });
}

void Tracer::starts(Interpreter &interpreter) {
  interpreter.follower = std::make_shared<ScalarTags>(*running, births, operands);
}

void Tracer::starts(Interpreter &interpreter, StepBuilder &builder, const Machine &machine) {
  interpreter.follower = std::make_shared<RegisterTags>(*running, births, operands,
                                                        interpreter.function(), builder, machine);
}

Tag Tracer::tagOf(int64_t argument, int64_t byte, uint32_t bits) const {
  const TagMemory &memory = cores.front().memory;
  isa::DType type = first.kernel.arguments[argument].type;
  isa::Address element = isa::Address::of(argument, byte);
  return bitsAt(type, memory.values.at(Memory::gm, element)) == bits
             ? memory.at(Memory::gm, element).ofElement(type)
             : 0;
}

} // namespace tlasim::sim
