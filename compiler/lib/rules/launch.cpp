// The rules of the launch frame.

#include "dialect/tla.h"

namespace tlasim::tla {

using namespace mlir;

SetVector<Operation *> operationsBehind(LaunchOp launch) {
  SetVector<Operation *> needed;
  needed.insert(launch);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next];
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp())
        needed.insert(source);
    op->walk([&](Operation *inner) { needed.insert(inner); });
  }
  return needed;
}

namespace {

/// An operation that the extents need and that the host cannot work out, or null.
Operation *findRunTimeInput(LaunchOp launch) {
  for (Operation *op : operationsBehind(launch)) {
    bool isFlow = isa_and_present<flow::FlowDialect>(op->getDialect());
    if (mlir::isa<BlockIdxOp, BlockNumOp, SubBlockIdxOp>(op) ||
        (op != launch && !isFlow && !isMemoryEffectFree(op)))
      return op;
  }
  return nullptr;
}

} // namespace

LogicalResult LaunchOp::check(Types &) {
  auto refuse = [&](const std::string &reason) {
    return mlir::emitError(getLoc()) << "tla.Kernel: " << reason;
  };
  auto kernel = dyn_cast<KernelOp>((*this)->getParentOp());
  if (!kernel)
    return refuse("cannot stand in a run-time branch or loop");
  if (*kernel.getOps<LaunchOp>().begin() != *this)
    return refuse("a kernel has one launch frame");
  if (Operation *input = findRunTimeInput(*this)) {
    InFlightDiagnostic error =
        refuse("the host must know the extents, so they can depend only on scalar arguments and "
               "on the shapes of tensors");
    error.attachNote(input->getLoc()) << "they depend on this " << input->getName();
    return error;
  }
  ArrayRef<int64_t> cluster = getClusterDims().value_or(ArrayRef<int64_t>());
  if (getClusterDims() && (cluster.size() != 3 || llvm::any_of(cluster, [](int64_t extent) {
                             return extent < 1 || extent > isa::kMaxBlocks;
                           })))
    return refuse(fmt::format("cluster_dims must be extents from 1 to {}", isa::kMaxBlocks));
  return success();
}

} // namespace tlasim::tla
