// Staging carries every reassigned name, and lowering every number of a carried tensor. Most of
// those never change or are never read.

#include "dialect/ascend.h"
#include "passes/passes.h"

namespace tlasim::compiler {

using namespace mlir;
using flow::Carried;

namespace {

bool isFlow(Operation *op) { return mlir::isa<flow::IfOp, flow::ForOp, flow::LoopOp>(op); }

bool forwardIfUnchanged(const Carried &carried) {
  Value first = carried.sources()[0]->get();
  Value second = carried.sources()[1]->get();
  Value argument = carried.argument();
  std::optional<int64_t> constant = ascend::constantOf(first);
  if ((first != second && second != argument &&
       (!constant || constant != ascend::constantOf(second))) ||
      (carried.result().use_empty() && (!argument || argument.use_empty())))
    return false;
  if (constant)
    first = OpBuilder(carried.op).clone(*first.getDefiningOp())->getResult(0);
  carried.result().replaceAllUsesWith(first);
  if (argument)
    argument.replaceAllUsesWith(first);
  return true;
}

/// What the operations with effects need, directly or through loops and branches.
class Liveness {
public:
  explicit Liveness(ModuleOp module) {
    module.walk([&](Operation *op) {
      if (!isFlow(op) && !isMemoryEffectFree(op))
        keep(op);
    });
    while (!pending.empty()) {
      Value value = pending.pop_back_val();
      if (std::optional<Carried> carried = Carried::of(value)) {
        need(carried->result());
        for (OpOperand *source : carried->sources())
          need(source->get());
      }
      keep(value.getDefiningOp());
    }
  }

  bool isLive(Operation *op) const {
    return operations.contains(op) || mlir::isa<flow::YieldOp>(op);
  }
  bool isLive(Value value) const { return values.contains(value); }

private:
  void need(Value value) {
    if (values.insert(value).second)
      pending.push_back(value);
  }

  void keep(Operation *op) {
    for (; op && operations.insert(op).second; op = op->getParentOp()) {
      bool isLoop = mlir::isa<flow::ForOp, flow::LoopOp>(op);
      for (Value operand : op->getOperands().drop_back(isLoop ? op->getNumResults() : 0))
        need(operand);
    }
  }

  DenseSet<Operation *> operations;
  DenseSet<Value> values;
  SmallVector<Value> pending;
};

void eraseSources(Operation *op, const BitVector &dead) {
  for (unsigned index = dead.size(); index-- > 0;) {
    if (!dead[index])
      continue;
    for (Region &region : op->getRegions())
      region.front().back().eraseOperand(index);
  }
  if (mlir::isa<flow::IfOp>(op))
    return;
  unsigned bounds = op->getNumOperands() - dead.size();
  for (unsigned index = dead.size(); index-- > 0;)
    if (dead[index])
      op->eraseOperand(bounds + index);
}

void eraseResults(Operation *op, const BitVector &dead) {
  SmallVector<Value> kept;
  for (unsigned index = dead.size(); index-- > 0;) {
    if (!dead[index])
      kept.insert(kept.begin(), op->getResult(index));
    else if (!mlir::isa<flow::IfOp>(op))
      op->getRegion(0).eraseArgument(index + (mlir::isa<flow::ForOp>(op) ? 1 : 0));
  }
  OpBuilder builder(op);
  Operation *smaller =
      flow::createAround(builder, op->getLoc(), op->getName().getStringRef(), op->getOperands(),
                         ValueRange(kept).getTypes(), op->getRegions());
  for (auto [from, to] : llvm::zip(kept, smaller->getResults()))
    from.replaceAllUsesWith(to);
  op->erase();
}

void eraseDead(ModuleOp module) {
  Liveness liveness(module);
  SmallVector<Operation *> deadOperations;
  SmallVector<std::pair<Operation *, BitVector>> shrinking;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!liveness.isLive(op)) {
      deadOperations.push_back(op);
      return WalkResult::skip();
    }
    BitVector dead(isFlow(op) ? op->getNumResults() : 0);
    for (unsigned index = 0; index < dead.size(); ++index)
      dead[index] = !liveness.isLive(op->getResult(index));
    if (dead.any())
      shrinking.emplace_back(op, dead);
    return WalkResult::advance();
  });

  // Dead values use each other in cycles, so every use goes before any definition.
  for (auto &[op, dead] : shrinking)
    eraseSources(op, dead);
  for (Operation *op : deadOperations)
    op->dropAllReferences();
  for (Operation *op : deadOperations)
    op->erase();
  for (auto &[op, dead] : shrinking)
    eraseResults(op, dead);
}

} // namespace

LogicalResult pruneFlow(ModuleOp module, const Options &) {
  for (bool changed = true; std::exchange(changed, false);)
    module.walk([&](Operation *op) {
      for (unsigned index = 0; isFlow(op) && index < op->getNumResults(); ++index)
        changed |= forwardIfUnchanged({op, index});
    });
  eraseDead(module);
  return success();
}

} // namespace tlasim::compiler
