#include "dialect/flow.h"
#include "passes/passes.h"

namespace tlasim::compiler {

using namespace mlir;

LogicalResult hoistInvariants(ModuleOp module, const Options &) {
  // Inner loops come first, so an operation can leave several.
  module.walk([](Operation *loop) {
    if (!mlir::isa<flow::ForOp, flow::LoopOp>(loop))
      return;
    Block &body = loop->getRegion(0).front();
    auto isInvariant = [&](Value value) { return value.getParentBlock() != &body; };
    for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
      if (op.getNumRegions() == 0 && isPure(&op) && llvm::all_of(op.getOperands(), isInvariant))
        op.moveBefore(loop);
  });
  return success();
}

} // namespace tlasim::compiler
