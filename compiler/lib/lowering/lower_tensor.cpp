#include "lowering/lowering.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tlasim::compiler {

using namespace mlir;

bool lowerTensor(Lowering &to, Operation *operation) {
  using namespace tla;
  bool known = true;
  llvm::TypeSwitch<Operation *>(operation)
      .Case([&](MakePtrOp op) { to.define(op, Pointer{to.valueOf(op.getAddress())}); })
      .Case<RecastPtrOp, TensorPtrOp>(
          [&](Operation *op) { to.define(op->getResult(0), to.pointerOf(op->getOperand(0))); })
      .Case([&](PtrAddOp op) {
        Pointer pointer = to.pointerOf(op.getPointer());
        isa::DType dtype = op.getPointer().getType().getDtype();
        Index elements = to.valueOf(op.getElements());
        pointer.address = pointer.address +
                          (isa::bitsOf(dtype) == 4 ? elements / 2 : elements * isa::bytesOf(dtype));
        to.define(op, pointer);
      })
      .Case([&](ExtentOp op) {
        auto field = isa::kLayoutFields<Index>[static_cast<size_t>(op.getField())];
        to.define(op, (to.tensorOf(op.getTensor()).layout.*field)[op.getIndex()]);
      })
      .Case<MakeTensorOp, MakePackedTensorOp, MakeTensorLikeOp, TileViewOp, GetTileOp, RelaxOp>(
          [&](Operation *op) {
            auto number = [&](Value value) { return to.valueOf(value); };
            auto layout = [&](Value value) { return to.tensorOf(value).layout; };
            to.define(op->getResult(0), to.pointerOf(op->getOperand(0)),
                      deriveLayout(op, {number, layout}));
          })
      .Default([&](Operation *) { known = false; });
  return known;
}

} // namespace tlasim::compiler
