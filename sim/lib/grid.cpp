#include "sim/grid.h"

#include "budget/loop_watch.h"
#include "chip/operation.h"
#include "sim/fault.h"
#include "sim/interpreter.h"
#include "support/error.h"

#include <algorithm>

namespace tlasim::sim {

namespace {

constexpr int64_t kGridBudget = 30'000'000;

} // namespace

const isa::Function *programWithGrid(const isa::Kernel &kernel) {
  for (const isa::Function &function : kernel.functions)
    if (std::ranges::count(function.code, isa::Opcode::Grid, &isa::Instruction::opcode) > 0)
      return &function;
  return nullptr;
}

std::array<int64_t, 3> gridOf(const isa::Kernel &kernel, std::span<const ArgumentValue> arguments) {
  Budget budget(kGridBudget);
  std::function<void()> noPoll;
  DecodedFunction code(kernel, *programWithGrid(kernel));
  LoopWatch watch(budget, noPoll);
  Interpreter interpreter(code, {arguments.data()}, {}, &watch);
  try {
    const isa::Instruction *next = interpreter.next();
    while (next != nullptr && isa::infoOf(next->opcode).unit == isa::Unit::SYNC)
      next = interpreter.next();
    if (next == nullptr || next->opcode != isa::Opcode::Grid)
      throw InputError("only arithmetic on arguments may come before `grid`");
  } catch (const Fault &fault) {
    const isa::Location *at =
        fault.location == isa::kNoLocation ? nullptr : &kernel.locations[fault.location];
    bool isTooLong = fault.kind != traces::FindingKind::operand;
    throw InputError("the grid cannot be worked out: {}{}",
                     isTooLong ? "its loop does not end" : fault.what(),
                     at ? fmt::format(" at {}:{}", kernel.sources[at->file].path, at->line) : "");
  }
  isa::Command command = interpreter.command();
  auto grid = command.as<isa::op::Grid>();
  return {grid.x, grid.y, grid.z};
}

int64_t residentBlocks(const isa::Kernel &kernel, int64_t cubeCores) {
  bool usesCube = kernel.program(isa::FunctionKind::cube) != nullptr;
  return cubeCores * (usesCube ? 1 : kVectorCoresPerCluster);
}

void checkResidency(const isa::Kernel &kernel, const models::Chip &chip, int64_t blockCount) {
  int64_t size = kernel.clusterBlocks(), resident = residentBlocks(kernel, chip.clusters);
  if (size > resident)
    throw InputError("a cluster of {} blocks cannot be resident together: {} runs {} blocks of "
                     "kernel '{}' at once",
                     size, chip.name, resident, kernel.name);
  if (blockCount % size != 0)
    throw InputError("the launch has {} blocks, which is no whole number of clusters of {}",
                     blockCount, size);
}

} // namespace tlasim::sim
