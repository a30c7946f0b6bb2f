#include "trace/describe.h"

#include "isa/assembly.h"
#include "models/cost.h"

#include <algorithm>
#include <bitset>
#include <utility>

namespace tlasim::sim {

using isa::Opcode;

namespace {

template <NamedEnum E> std::string spell(E value) { return std::string(nameOf(value)); }

traces::ChipPeaks describeChip(const models::Chip &chip) {
  traces::ChipPeaks peaks{chip.name, chip.clusters, chip.clockMhz, chip.l2.gbPerSecond,
                          chip.hbm.gbPerSecond};
  for (int memory = 0; memory < isa::kMemoryCount; ++memory)
    if (chip.memoryBytes[memory] > 0)
      peaks.memories.push_back({spell(static_cast<isa::Memory>(memory)), chip.memoryBytes[memory]});
  for (int format = 0; format < models::kCubeFormatCount; ++format)
    if (chip.macsPerCycle[format] > 0)
      peaks.macsPerCycle.push_back(
          {spell(static_cast<models::CubeFormat>(format)), chip.macsPerCycle[format]});
  return peaks;
}

/// None, then each memory, each argument and each allocation.
std::vector<traces::Buffer> listBuffers(const isa::Kernel &kernel, const Launch &launch) {
  std::vector<traces::Buffer> buffers(1);
  for (int memory = 0; memory < isa::kMemoryCount; ++memory)
    buffers.push_back({.memory = spell(static_cast<isa::Memory>(memory))});
  for (size_t i = 0; i < kernel.arguments.size(); ++i)
    buffers.push_back({kernel.arguments[i].isTensor ? kernel.arguments[i].name : "",
                       spell(isa::Memory::gm), 0, std::ssize(launch.arguments[i].data)});
  for (const isa::Allocation &allocation : kernel.allocations)
    buffers.push_back({allocation.name, spell(allocation.memory), allocation.address,
                       allocation.sizedAtLaunch ? launch.dynamicUbBytes : allocation.bytes,
                       allocation.location, allocation.firstStep, allocation.lastStep,
                       allocation.firstUse, allocation.lastUse});
  return buffers;
}

/// Vector registers, then masks.
using Registers = std::bitset<isa::kVectorRegisters + isa::kMaskRegisters>;

Registers registersOf(const isa::Instruction &instruction, bool results) {
  Registers registers;
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    const isa::OperandInfo &info = isa::infoOf(instruction.opcode).operand(i);
    const isa::Operand &operand = instruction.operands[i];
    if (operand.isRegister && info.isResult() == results &&
        info.registerFile() != isa::RegisterFile::Scalar)
      registers.set(operand.value +
                    (info.registerFile() == isa::RegisterFile::Mask ? isa::kVectorRegisters : 0));
  }
  return registers;
}

bool opensBlock(Opcode opcode) {
  return opcode == Opcode::For || opcode == Opcode::Loop || opcode == Opcode::If;
}

/// Where each instruction may go next. One past the last is the exit.
std::vector<std::vector<size_t>> successorsOf(const std::vector<isa::Instruction> &code) {
  std::vector<std::vector<size_t>> successors(code.size());
  // For each open block, the instructions that leave it; the first is its header or `else`.
  std::vector<std::vector<size_t>> open;
  for (size_t i = 0; i < code.size(); ++i) {
    Opcode opcode = code[i].opcode;
    if (opcode != Opcode::Else)
      successors[i].push_back(i + 1);
    if (opensBlock(opcode)) {
      open.push_back({i});
    } else if (opcode == Opcode::While) {
      open.back().push_back(i);
    } else if (opcode == Opcode::Else) {
      successors[std::exchange(open.back().front(), i)].push_back(i + 1);
    } else if (opcode == Opcode::End) {
      size_t header = open.back().front();
      if (code[header].opcode == Opcode::For || code[header].opcode == Opcode::Loop)
        successors[i].push_back(header + 1);
      for (size_t leaver : open.back())
        successors[leaver].push_back(i + 1);
      open.pop_back();
    }
  }
  return successors;
}

/// By instruction, the registers whose values it or a later one reads.
std::vector<Registers> liveRegisters(const std::vector<isa::Instruction> &code) {
  std::vector<std::vector<size_t>> successors = successorsOf(code);
  std::vector<Registers> live(code.size() + 1);
  for (bool changed = true; std::exchange(changed, false);)
    for (size_t i = code.size(); i-- > 0;) {
      Registers after;
      for (size_t next : successors[i])
        after |= live[next];
      Registers before = (after & ~registersOf(code[i], true)) | registersOf(code[i], false);
      changed |= std::exchange(live[i], before) != before;
    }
  return live;
}

traces::VectorInstruction describeInstruction(const isa::Kernel &kernel, const models::Chip &chip,
                                              const isa::Instruction &instruction) {
  Opcode opcode = instruction.opcode;
  const isa::OpcodeInfo &info = isa::infoOf(opcode);
  traces::VectorInstruction described{.text = isa::formatInstruction(kernel, instruction),
                                      .location = instruction.location,
                                      .port = "scalar",
                                      .spill =
                                          opcode == Opcode::VSpill || opcode == Opcode::VReload ||
                                          opcode == Opcode::PSpill || opcode == Opcode::PReload};
  if (info.unit != isa::Unit::LANES && info.unit != isa::Unit::LOADSTORE)
    return described;
  isa::DType type = isa::DType::f32;
  for (size_t i = 0; i < info.operands.size(); ++i)
    if (info.operands[i].name == "type")
      type = static_cast<isa::DType>(instruction.operands[i].value);
  models::VectorCost cost = models::vectorCostOf(chip, opcode, type);
  described.port = cost.unit >= models::VectorUnit::load ? spell(cost.unit) : "compute";
  described.issueCycles = cost.issueCycles;
  described.latencyCycles = cost.latencyCycles;
  return described;
}

} // namespace

traces::RunDescription describeLaunch(const Run &run) {
  const isa::Kernel &kernel = run.kernel;
  traces::RunDescription description{.kernel = kernel.name,
                                     .blockCount = run.launch.blockCount,
                                     .chip = describeChip(run.chip),
                                     .buffers = listBuffers(kernel, run.launch)};
  for (int cluster = 0; cluster < run.placement.clusters; ++cluster)
    for (int slot = 0; slot < kCoresPerCluster; ++slot)
      description.cores.push_back({CoreId{cluster, slot}.name(), cluster, slot});
  for (const isa::SourceFile &source : kernel.sources)
    description.sources.push_back({source.path, source.text});
  for (const isa::Location &location : kernel.locations)
    description.locations.push_back(
        {location.file, location.line, location.function, location.caller});
  for (const isa::OpcodeInfo &info : isa::instructionTable())
    description.operations.emplace_back(info.mnemonic);
  return description;
}

uint16_t bufferOf(const isa::Kernel &kernel, isa::Memory memory, int64_t owner) {
  int64_t firstArgument = 1 + isa::kMemoryCount, arguments = std::ssize(kernel.arguments);
  if (memory == isa::Memory::gm && owner >= 0 && owner < arguments)
    return firstArgument + owner;
  if (owner >= 0 && owner < std::ssize(kernel.allocations) &&
      kernel.allocations[owner].memory == memory)
    return firstArgument + arguments + owner;
  return 1 + static_cast<int>(memory);
}

traces::VectorFunction describeVectorFunction(const isa::Kernel &kernel, const models::Chip &chip,
                                              const isa::Function &function) {
  traces::VectorFunction described{function.name, spell(function.kind)};
  std::vector<Registers> live = liveRegisters(function.code);
  int64_t depth = 0;
  for (size_t i = 0; i < function.code.size(); ++i) {
    Opcode opcode = function.code[i].opcode;
    traces::VectorInstruction &instruction =
        described.code.emplace_back(describeInstruction(kernel, chip, function.code[i]));
    depth -= opcode == Opcode::End || opcode == Opcode::Else ? 1 : 0;
    instruction.depth = depth;
    depth += opensBlock(opcode) || opcode == Opcode::Else ? 1 : 0;
    auto masks = static_cast<int64_t>((live[i] >> isa::kVectorRegisters).count());
    instruction.live = static_cast<int64_t>(live[i].count()) - masks;
    described.vectorRegisters = std::max(described.vectorRegisters, instruction.live);
    described.maskRegisters = std::max(described.maskRegisters, masks);
  }
  return described;
}

} // namespace tlasim::sim
