#include "dialect/flow.h"

#include <mlir/IR/Matchers.h>

#include "flow.dialect-defs.inc"
#define GET_OP_CLASSES
#include "flow.op-defs.inc"

namespace tlasim::flow {

using namespace mlir;

namespace {

LogicalResult verifyCarried(Operation *op, TypeRange types, StringRef what) {
  if (types == op->getResultTypes())
    return success();
  return op->emitOpError() << "expects " << what << " to have the types of its results";
}

LogicalResult verifyYield(Operation *op, Region &region) {
  return verifyCarried(op, region.front().getTerminator()->getOperandTypes(), "the yielded values");
}

LogicalResult verifyLoop(Operation *op, ValueRange initial, ValueRange arguments) {
  return success(succeeded(verifyCarried(op, initial.getTypes(), "the initial values")) &&
                 succeeded(verifyCarried(op, arguments.getTypes(), "the block's arguments")) &&
                 succeeded(verifyYield(op, op->getRegion(0))));
}

} // namespace

void FlowDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "flow.op-defs.inc"
      >();
}

LogicalResult IfOp::verifyRegions() {
  return success(succeeded(verifyYield(*this, getThenRegion())) &&
                 succeeded(verifyYield(*this, getElseRegion())));
}

LogicalResult ForOp::verifyRegions() {
  ValueRange arguments = getRegion().getArguments();
  if (arguments.empty() || arguments[0].getType() != getStart().getType())
    return emitOpError("expects its block to take the index first");
  return verifyLoop(*this, getInitial(), arguments.drop_front());
}

LogicalResult LoopOp::verifyRegions() {
  return verifyLoop(*this, getInitial(), getRegion().getArguments());
}

LogicalResult IfOp::canonicalize(IfOp op, PatternRewriter &rewriter) {
  APInt condition;
  if (!matchPattern(op.getCondition(), m_ConstantInt(&condition)))
    return failure();
  Block &taken = op->getRegion(condition.isZero() ? 1 : 0).front();
  Operation *yield = taken.getTerminator();
  rewriter.inlineBlockBefore(&taken, op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

std::optional<Carried> Carried::of(Value value) {
  if (auto result = dyn_cast<OpResult>(value)) {
    if (mlir::isa<IfOp, ForOp, LoopOp>(result.getOwner()))
      return Carried{result.getOwner(), result.getResultNumber()};
    return std::nullopt;
  }
  auto argument = cast<BlockArgument>(value);
  Operation *op = argument.getOwner()->getParentOp();
  unsigned first = mlir::isa<ForOp>(op) ? 1 : 0;
  if (!mlir::isa<ForOp, LoopOp>(op) || argument.getArgNumber() < first)
    return std::nullopt;
  return Carried{op, argument.getArgNumber() - first};
}

BlockArgument Carried::argument() const {
  if (mlir::isa<IfOp>(op))
    return {};
  return op->getRegion(0).getArguments().take_back(op->getNumResults())[index];
}

std::array<OpOperand *, 2> Carried::sources() const {
  auto yielded = [&](unsigned region) {
    return &op->getRegion(region).front().back().getOpOperand(index);
  };
  if (mlir::isa<IfOp>(op))
    return {yielded(0), yielded(1)};
  return {&op->getOpOperands().take_back(op->getNumResults())[index], yielded(0)};
}

Operation *createAround(OpBuilder &builder, Location location, StringRef name, ValueRange operands,
                        TypeRange results, MutableArrayRef<Region> regions) {
  OperationState state(location, name, operands, results);
  for (Region &region : regions)
    state.addRegion()->takeBody(region);
  return builder.create(state);
}

} // namespace tlasim::flow
