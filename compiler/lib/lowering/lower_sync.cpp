#include "lowering/lowering.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;

namespace {

/// TLA's modes 2 and 4 are both the chip's mode 4, in which the cube core reaches its second
/// vector core through the upper ids.
template <class Op> void lowerCrossFlag(Lowering &to, Op op, Opcode opcode) {
  constexpr int64_t kIntraCluster = 4;
  int64_t mode = op.getFlag().getType().getMode();
  Index id = to.valueOf(op.getFlag());
  auto signal = [&](int64_t idOffset) {
    to.emit(opcode, {op.getPipe(), mode < 2 ? mode : kIntraCluster, id + idOffset});
  };
  std::optional<int64_t> aiv = op.getAivId();
  if (to.core == isa::FunctionKind::cube) {
    signal(aiv.value_or(0) * isa::kCrossFlagIds);
    if (mode == 2)
      signal(isa::kCrossFlagIds);
  } else if (aiv) {
    to.emitIf(to.emit(Opcode::Cmp, {isa::DType::i32, isa::Comparison::eq, to.subBlockIdx, *aiv}),
              [&] { signal(0); });
  } else {
    signal(0);
  }
}

} // namespace

bool lowerSync(Lowering &to, Operation *operation) {
  using namespace tla;
  bool known = true;
  llvm::TypeSwitch<Operation *>(operation)
      .Case<FlagOp, CrossFlagOp, MutexOp>(
          [&](Operation *op) { to.define(op->getResult(0), to.tables.numberOf(op)); })
      .Case([&](SetFlagOp op) {
        FlagType flag = op.getFlag().getType();
        to.emit(Opcode::SetFlag, {flag.getFrom(), flag.getTo(), to.valueOf(op.getFlag())});
      })
      .Case([&](WaitFlagOp op) {
        FlagType flag = op.getFlag().getType();
        to.emit(Opcode::WaitFlag, {flag.getTo(), flag.getFrom(), to.valueOf(op.getFlag())});
      })
      .Case([&](PipeBarrierOp op) { to.emit(Opcode::PipeBarrier, {op.getPipe()}); })
      .Case(
          [&](MutexLockOp op) { to.emit(Opcode::Lock, {op.getPipe(), to.valueOf(op.getMutex())}); })
      .Case([&](MutexUnlockOp op) {
        to.emit(Opcode::Unlock, {op.getPipe(), to.valueOf(op.getMutex())});
      })
      .Case([&](CrossSetOp op) { lowerCrossFlag(to, op, Opcode::CrossSet); })
      .Case([&](CrossWaitOp op) { lowerCrossFlag(to, op, Opcode::CrossWait); })
      .Case([&](SyncThreadsOp) { to.emit(Opcode::SyncThreads, {}); })
      .Case([&](LocalMemBarOp op) { to.emit(Opcode::MemBar, {op.getEarlier(), op.getLater()}); })
      .Default([&](Operation *) { known = false; });
  return known;
}

} // namespace tlasim::compiler
