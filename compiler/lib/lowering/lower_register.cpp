#include "lowering/lowering.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;

namespace {

isa::DType laneType(Value vector) { return cast<tla::VectorType>(vector.getType()).getDtype(); }

template <class Op> Index storeMask(Lowering &to, Op op) {
  if (op.getMask())
    return to.valueOf(op.getMask());
  isa::DType dtype = laneType(op.getValue());
  Index valid = to.tensorOf(op.getTensor()).validElements();
  return valid.constant() >= isa::lanesOf(dtype) ? to.allLanes()
                                                 : to.emit(Opcode::PTail, {dtype, valid});
}

bool lowerRegisterAccess(Lowering &to, Operation *operation) {
  using namespace tla;
  auto tile = [&] { return to.tensorOf(operation->getOperand(0)).address(); };
  bool known = true;
  llvm::TypeSwitch<Operation *>(operation)
      .Case([&](LoadOp op) {
        to.define(op, to.emit(Opcode::VLoad, {laneType(op), op.getDist(), tile()}));
      })
      .Case([&](LoadPairOp op) {
        to.defineAll(op.getResults(),
                     to.emitAll(Opcode::VLoadPair, {laneType(op.getFirst()), tile()}));
      })
      .Case([&](LoadBlocksOp op) {
        to.define(
            op, to.emit(Opcode::VLoadBlocks, {tile() + to.valueOf(op.getSkip()) * isa::kBlockBytes,
                                              to.valueOf(op.getStride()) * isa::kBlockBytes}));
      })
      .Case([&](LoadMaskOp op) { to.define(op, to.emit(Opcode::PLoad, {tile()})); })
      .Case([&](GatherOp op) {
        to.define(op, to.emit(Opcode::VGather, {laneType(op), tile(), to.valueOf(op.getIndices()),
                                                to.maskOf(op.getMask())}));
      })
      .Case([&](StoreOp op) {
        bool ignoresMask = op.getDist() == isa::StoreDist::first_element;
        to.emit(Opcode::VStore,
                {laneType(op.getValue()), op.getDist(), tile(), to.valueOf(op.getValue()),
                 ignoresMask ? to.allLanes() : storeMask(to, op)});
      })
      .Case([&](StoreBlocksOp op) {
        to.emit(Opcode::VStoreBlocks,
                {laneType(op.getValue()), tile(), to.valueOf(op.getStride()) * isa::kBlockBytes,
                 to.valueOf(op.getValue()), storeMask(to, op)});
      })
      .Case([&](StoreMaskOp op) { to.emit(Opcode::PStore, {tile(), to.valueOf(op.getValue())}); })
      .Default([&](Operation *) { known = false; });
  return known;
}

} // namespace

bool lowerRegister(Lowering &to, Operation *operation) {
  using namespace tla;
  auto onLanes = [&](auto op, Opcode opcode) {
    to.define(op,
              to.emit(opcode, {laneType(op), to.valueOf(op.getValue()), to.maskOf(op.getMask())}));
  };
  bool known = true;
  llvm::TypeSwitch<Operation *>(operation)
      .Case([&](FullOp op) {
        onLanes(op, mlir::isa<tla::VectorType>(op.getValue().getType()) ? Opcode::VBroadcast
                                                                        : Opcode::VDup);
      })
      .Case([&](ReduceOp op) { onLanes(op, *isa::findOpcode("vreduce_" + op.getKind().str())); })
      .Case([&](SqueezeOp op) { onLanes(op, Opcode::VSqueeze); })
      .Case([&](ArangeOp op) {
        to.define(op, to.emit(Opcode::VArange,
                              {laneType(op), to.valueOf(op.getBase()), op.getDescending()}));
      })
      .Case<InterleaveOp, DeinterleaveOp>([&](auto op) {
        Opcode opcode =
            mlir::isa<InterleaveOp>(operation) ? Opcode::VInterleave : Opcode::VDeinterleave;
        to.defineAll(op.getResults(),
                     to.emitAll(opcode, {laneType(op.getA()), to.valueOf(op.getA()),
                                         to.valueOf(op.getB())}));
      })
      .Case([&](CreateMaskOp op) {
        to.define(op, to.emit(Opcode::PSet, {op.getDtype(), op.getPattern()}));
      })
      .Case([&](UpdateMaskOp op) {
        Index count = to.valueOf(op.getCount());
        to.define(op.getFirst(), to.emit(Opcode::PTail, {op.getDtype(), count}));
        to.define(op.getSecond(),
                  Index::apply(Opcode::Max, count - isa::lanesOf(op.getDtype()), 0));
      })
      .Default([&](Operation *op) { known = lowerRegisterAccess(to, op); });
  return known;
}

} // namespace tlasim::compiler
