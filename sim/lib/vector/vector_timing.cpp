#include "vector/vector_timing.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tlasim::sim {

using isa::Opcode;
using Unit = models::VectorUnit;

namespace {

constexpr uint32_t kFirstStackSlot = isa::kVectorRegisters + isa::kMaskRegisters;
constexpr float kFull = 0.999F;
constexpr int64_t kCyclesKeptBehind = 1024;

/// Lets a reload wait for its spill.
void addStackSlot(const isa::Instruction &instruction, SimdClock::Instruction &described) {
  Opcode opcode = instruction.opcode;
  bool isMask = opcode == Opcode::PSpill || opcode == Opcode::PReload;
  auto slot = [&](size_t operand) {
    return kFirstStackSlot + 2 * instruction.operands[operand].value + (isMask ? 1 : 0);
  };
  if (opcode == Opcode::VSpill || opcode == Opcode::PSpill) {
    described.results.push_back(slot(0));
    described.cost.forwardCycles = described.cost.latencyCycles;
  } else if (opcode == Opcode::VReload || opcode == Opcode::PReload) {
    described.inputs.push_back(slot(1));
  }
}

bool includesLoads(isa::AccessClass kind) {
  return kind != isa::AccessClass::vec_store && kind != isa::AccessClass::scalar_store;
}

bool includesStores(isa::AccessClass kind) {
  return kind != isa::AccessClass::vec_load && kind != isa::AccessClass::scalar_load;
}

} // namespace

std::vector<SimdClock::Instruction> SimdClock::describe(const models::Chip &chip,
                                                        const isa::Function &function) {
  std::vector<Instruction> all;
  for (const isa::Instruction &instruction : function.code) {
    Instruction &described = all.emplace_back(Instruction{instruction.opcode});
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
    addStackSlot(instruction, described);
  }
  return all;
}

void SimdClock::issue(const Instruction &instruction, const Interpreter &interpreter) {
  const models::VectorCost &cost = instruction.cost;
  double start = dispatch(interpreter);
  if (instruction.opcode == Opcode::MemBar) {
    isa::Command command = interpreter.command();
    return barrier(command.as<isa::op::MemBar>());
  }
  ++issued;
  for (uint32_t input : instruction.inputs)
    start = std::max(start, input < ready.size() ? ready[input] : 0);
  start = cost.unit < Unit::load
              ? issueArithmetic(cost, start)
              : issueAccess(instruction, bankUseOf(interpreter.command(), timing), start);
  for (uint32_t result : instruction.results) {
    ready.resize(std::max<size_t>({ready.size(), result + 1, kFirstStackSlot}));
    ready[result] = start + cost.forwardCycles;
  }
  finished = std::max(finished, start + cost.latencyCycles);
  window.push(start + cost.latencyCycles);
}

double SimdClock::dispatch(const Interpreter &interpreter) {
  int64_t scalars = interpreter.executed() - std::exchange(executed, interpreter.executed()) - 1;
  dispatchAt += static_cast<double>(scalars) * timing.scalarCycles;
  if (int64_t started = interpreter.loopsStarted(); started != loopsStarted) {
    loopsStarted = started;
    dispatchAt = std::max(dispatchAt, nextLoopAt);
    nextLoopAt = dispatchAt + timing.loopCycles;
  }
  if (std::ssize(window) == timing.window) {
    dispatchAt = std::max(dispatchAt, window.top());
    window.pop();
  }
  if (int64_t past = static_cast<int64_t>(dispatchAt) - firstCycle; past > kCyclesKeptBehind) {
    slots.erase(slots.begin(), slots.begin() + std::min(past, std::ssize(slots)));
    firstCycle += past;
  }
  return std::exchange(dispatchAt, dispatchAt + 1.0 / static_cast<double>(timing.dispatchWidth));
}

double SimdClock::issueArithmetic(const models::VectorCost &cost, double earliest) {
  auto unit = static_cast<size_t>(cost.unit);
  auto cycle = static_cast<int64_t>(earliest);
  while (isFull(unit, cycle) || (cost.slotCycles > 0 && isFull(kIssueSlots, cycle)))
    ++cycle;
  occupy(unit, cycle, cost.issueCycles);
  occupy(kIssueSlots, cycle, cost.slotCycles);
  return std::max<double>(earliest, cycle);
}

double SimdClock::issueAccess(const Instruction &instruction, const BankUse &use, double earliest) {
  const models::VectorCost &cost = instruction.cost;
  auto unit = static_cast<size_t>(cost.unit);
  Accesses &kind = cost.unit == Unit::load ? loads : stores;
  earliest = std::max(earliest, kind.notBefore);
  auto cycle = static_cast<int64_t>(earliest);
  for (bool collided = false;; ++cycle) {
    if (isFull(unit, cycle) || isFull(kUb, cycle))
      continue;
    const Slot &slot = slotAt(cycle);
    if ((slot.banks & use.banks) == 0)
      break;
    if (!std::exchange(collided, true))
      noteCollision(slot.owner, use.owner, 1);
  }
  slotAt(cycle).banks |= use.banks;
  slotAt(cycle).owner = static_cast<int32_t>(use.owner);

  double ubCycles = cost.unit == Unit::load ? timing.ubReadCycles : timing.ubWriteCycles;
  if (instruction.opcode == Opcode::VLoadPair)
    ubCycles *= 2;
  auto moreTurns = static_cast<double>(use.turns - 1);
  if (use.turns > 1)
    noteCollision(use.owner, use.owner, use.turns - 1);
  occupy(kUb, cycle, ubCycles + moreTurns);
  occupy(unit, cycle, std::max(cost.issueCycles, use.turns > 1 ? moreTurns + 1 : 0));
  double start = std::max<double>(earliest, cycle) + moreTurns;
  kind.finished = std::max(kind.finished, start + cost.latencyCycles);
  return start;
}

void SimdClock::barrier(const isa::op::MemBar &barrier) {
  double open =
      timing.barrierCycles + std::max(includesLoads(barrier.earlier) ? loads.finished : 0,
                                      includesStores(barrier.earlier) ? stores.finished : 0);
  if (includesLoads(barrier.later))
    loads.notBefore = std::max(loads.notBefore, open);
  if (includesStores(barrier.later))
    stores.notBefore = std::max(stores.notBefore, open);
}

void SimdClock::occupy(size_t resource, int64_t cycle, double cycles) {
  for (auto left = static_cast<float>(cycles); left > 1 - kFull; ++cycle) {
    float &used = slotAt(cycle).used[resource];
    float taken = std::min(left, 1 - used);
    used += taken;
    left -= taken;
  }
}

bool SimdClock::isFull(size_t resource, int64_t cycle) {
  return slotAt(cycle).used[resource] > kFull;
}

SimdClock::Slot &SimdClock::slotAt(int64_t cycle) {
  constexpr size_t kGrowth = 64;
  auto index = static_cast<size_t>(cycle - firstCycle);
  if (index >= slots.size())
    slots.resize(index + kGrowth);
  return slots[index];
}

void SimdClock::noteCollision(int64_t first, int64_t second, int64_t cycles) {
  if (first > second)
    std::swap(first, second);
  auto known = std::ranges::find_if(collisions, [&](const BankCollision &collision) {
    return collision.first == first && collision.second == second;
  });
  if (known == collisions.end())
    collisions.push_back({first, second, cycles});
  else
    known->cycles += cycles;
}

void SimdClock::finish(VectorCall &call) const {
  call.cycles = timing.entryCycles + std::llround(finished) + timing.exitCycles;
  call.issued = issued;
  call.collisions = collisions;
}

void timeSimt(const models::Chip &chip, std::span<const ThreadWork> threads, VectorCall &call) {
  const models::VectorTiming &timing = chip.vector;
  auto gmLatency = static_cast<double>(chip.route(models::Route::gm_to_ub).latencyCycles);
  double shared = 0, slowest = 0;
  for (size_t first = 0; first < threads.size(); first += timing.simtWarpThreads) {
    double warp = 0;
    int64_t issued = 0;
    for (const auto &[instructions, ub, gm] :
         threads.subspan(first, std::min<size_t>(timing.simtWarpThreads, threads.size() - first))) {
      warp = std::max(warp, (instructions - ub - gm) * timing.simtInstructionCycles +
                                ub * timing.simtUbCycles + gm * timing.simtGmCycles);
      slowest =
          std::max(slowest, (instructions - gm) * timing.simtDependentCycles + gm * gmLatency);
      issued = std::max(issued, instructions);
    }
    shared += warp;
    call.issued += issued;
  }
  call.cycles = timing.simtCallCycles + std::llround(std::max(shared, slowest));
}

} // namespace tlasim::sim
