#include "vector/vector_timing.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tlasim::sim {

std::vector<SimdClock::Instruction> SimdClock::describe(const models::Chip &chip,
                                                        const isa::Function &function) {
  std::vector<Instruction> all;
  for (const isa::Instruction &instruction : function.code) {
    Instruction &described = all.emplace_back();
    isa::DType type = isa::DType::f32;
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const isa::OperandInfo &info = isa::infoOf(instruction.opcode).operand(i);
      const isa::Operand &operand = instruction.operands[i];
      if (info.name == "type")
        type = static_cast<isa::DType>(operand.value);
      if (!operand.isRegister || info.registerFile() == isa::RegisterFile::Scalar)
        continue;
      int first = info.registerFile() == isa::RegisterFile::Mask ? isa::kVectorRegisters : 0;
      (info.isResult() ? described.results : described.inputs).push_back(first + operand.value);
    }
    described.cost = models::vectorCostOf(chip, instruction.opcode, type);
    described.isBarrier = instruction.opcode == isa::Opcode::MemBar;
  }
  return all;
}

void SimdClock::issue(const Instruction &instruction) {
  ++issued;
  if (instruction.isBarrier)
    return portFree.fill(finished);
  double &port = portFree[static_cast<size_t>(instruction.cost.port)];
  double start = port;
  port += instruction.cost.issueCycles;
  for (uint8_t input : instruction.inputs)
    start = std::max(start, ready[input]);
  double end = start + instruction.cost.latencyCycles;
  for (uint8_t result : instruction.results)
    ready[result] = end;
  finished = std::max({finished, end, port});
}

int64_t SimdClock::cycles(const models::VectorTiming &timing, int64_t executed) const {
  double scalar = static_cast<double>(executed - issued) * timing.scalarCycles;
  return timing.entryCycles + std::llround(std::ceil(finished + scalar)) + timing.exitCycles;
}

int64_t simtCycles(const models::VectorTiming &timing, std::span<const ThreadWork> threads) {
  double total = 0, warp = 0;
  for (size_t i = 0; i < threads.size(); ++i) {
    const auto &[instructions, ub, gm] = threads[i];
    warp =
        std::max(warp, static_cast<double>(instructions - ub - gm) * timing.simtInstructionCycles +
                           static_cast<double>(ub) * timing.simtUbCycles +
                           static_cast<double>(gm) * timing.simtGmCycles);
    if ((i + 1) % timing.simtWarpThreads == 0)
      total += std::exchange(warp, 0);
  }
  return timing.simtCallCycles + std::llround(std::ceil(total + warp));
}

} // namespace tlasim::sim
