#include "lowering/provenance.h"

namespace tlasim::compiler {

using namespace mlir;

llvm::SmallSetVector<Value, 4> findRoots(Value value) {
  llvm::SmallSetVector<Value, 4> roots;
  llvm::SmallSetVector<Value, 16> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value current = reached[next];
    Operation *op = current.getDefiningOp();
    if (std::optional<flow::Carried> carried = flow::Carried::of(current)) {
      for (OpOperand *source : carried->sources())
        reached.insert(source->get());
    } else if (!op || mlir::isa<tla::AllocateOp, tla::MakePtrOp, tla::RingOp>(op)) {
      roots.insert(current);
    } else if (auto where = dyn_cast<tla::WhereOp>(op)) {
      reached.insert(where.getA());
      reached.insert(where.getB());
    } else {
      reached.insert(op->getOperand(0));
    }
  }
  return roots;
}

Value writtenTensor(Operation *op) {
  using namespace tla;
  bool writes = mlir::isa<CopyOp, FillOp, MmadOp, MmadMxOp, ScalarStoreOp, StoreOp, StoreBlocksOp,
                          StoreMaskOp>(op);
  return writes ? op->getOperand(0) : Value();
}

DenseSet<Value> findWrittenRoots(tla::KernelOp kernel) {
  DenseSet<Value> written;
  kernel.walk([&](Operation *op) {
    if (Value tensor = writtenTensor(op))
      for (Value root : findRoots(tensor))
        written.insert(root);
  });
  kernel.walk([&](tla::CallExternOp call) {
    for (Value argument : call.getArguments())
      if (mlir::isa<tla::PointerType>(argument.getType()))
        for (Value root : findRoots(argument))
          written.insert(root);
  });
  return written;
}

} // namespace tlasim::compiler
