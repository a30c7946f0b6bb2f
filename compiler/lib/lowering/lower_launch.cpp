// The launch frame, and the counters that rings keep.

#include "lowering/lowering.h"

namespace tlasim::compiler {

using namespace mlir;

void bringLaunchForward(tla::KernelOp kernel, ascend::KernelOp lowered) {
  for (auto launch : llvm::to_vector(kernel.getOps<tla::LaunchOp>())) {
    lowered.setClusterDimsAttr(launch.getClusterDimsAttr());
    lowered.setPreludeAttr(launch.getPreludeAttr());
    SetVector<Operation *> needed = tla::operationsBehind(launch);
    Operation *last = nullptr;
    for (Operation &op : llvm::make_early_inc_range(*kernel.getBody())) {
      if (!needed.contains(&op))
        continue;
      Operation *place = last ? last->getNextNode() : &kernel.getBody()->front();
      if (place != &op)
        op.moveBefore(place);
      last = &op;
    }
  }
}

bool lowerLaunch(Lowering &to, Operation *op) {
  if (mlir::isa<tla::LaunchOp>(op)) {
    to.emit(isa::Opcode::Grid, to.valuesOf(op->getOperands()));
  } else if (auto turn = dyn_cast<tla::TakeTurnOp>(op)) {
    Index &counter = to.counters[turn.getCounter()];
    to.define(turn, counter);
    counter = (counter + 1) % turn.getPeriod();
  } else {
    return false;
  }
  return true;
}

} // namespace tlasim::compiler
