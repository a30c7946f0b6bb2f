#include "lowering/auto_sync.h"

#include "lowering/provenance.h"

#include <mlir/Transforms/RegionUtils.h>

#include <bit>

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;
using isa::Pipe;

namespace {

/// A vector function is guarded as a whole.
std::optional<Pipe> guardedPipe(Operation *op) {
  if (!mlir::isa<tla::ScalarLoadOp, tla::ScalarStoreOp, tla::PrintTensorOp>(op))
    return tla::workPipe(op);
  return op->getParentOfType<tla::VecFuncOp>() ? std::nullopt : std::optional(Pipe::S);
}

/// The pointers and tensors through which an operation may reach memory.
SetVector<Value> reachedThrough(Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  op->walk([&](tla::AllocateOp allocate) { values.insert(allocate); });
  values.remove_if(
      [](Value value) { return !mlir::isa<tla::TensorType, tla::PointerType>(value.getType()); });
  return values;
}

LogicalResult checkAutomatable(Operation *op) {
  if (mlir::isa<tla::MutexLockOp, tla::MutexUnlockOp, tla::MutexGuardOp>(op))
    return tla::fail(op, "cannot be used with auto_sync, which takes the mutexes for itself");
  if (mlir::isa<tla::CallExternOp>(op))
    return tla::fail(op, "cannot be used with auto_sync, which cannot see the function's accesses");
  if (auto pointer = dyn_cast<tla::MakePtrOp>(op);
      pointer && pointer.getMemory() != isa::Memory::gm)
    return tla::fail(op, "auto_sync cannot guard a raw on-chip address; use tla.allocate");
  return success();
}

} // namespace

LogicalResult AutoSync::assignMutexes(tla::KernelOp kernel, Tables &tables) {
  if (!kernel.getAutoSync())
    return success();
  if (kernel.walk([](Operation *op) -> WalkResult { return checkAutomatable(op); })
          .wasInterrupted())
    return failure();

  // The unit flag orders these, and a mutex would undo the overlap that it is there for.
  DenseSet<Value> underUnitFlag;
  kernel.walk([&](tla::CopyOp copy) {
    if (copy.getUnitFlag() != 0)
      for (Value root : findRoots(copy.getSrc()))
        underUnitFlag.insert(root);
  });

  auto assign = [&](Value root, StringRef name) {
    // Past the chip's count, buffers share mutexes, which only orders more.
    auto id = static_cast<int64_t>(mutexes.size() % isa::kMutexIds);
    mutexes[root] = id;
    tables.nameId(root.getLoc(), name, tla::MutexType::get(kernel.getContext()), id);
  };
  for (BlockArgument argument : kernel.getRegion().getArguments())
    if (tables.writtenRoots.contains(argument))
      assign(argument, argumentName(kernel, argument.getArgNumber()));
  kernel.walk([&](tla::AllocateOp allocate) {
    if (!underUnitFlag.contains(allocate))
      assign(allocate, allocate.getName());
  });
  kernel.walk([&](Operation *op) {
    if (!mlir::isa<tla::CopyOp, tla::FillOp>(op))
      return;
    for (Value root : findRoots(writtenTensor(op)))
      if (std::optional<Pipe> pipe = guardedPipe(op); pipe && mutexes.contains(root))
        copyTargets[static_cast<size_t>(*pipe)] |= 1U << mutexOf(root);
  });
  return success();
}

std::vector<AutoSync::Held> AutoSync::mutexesFor(Lowering &to, Operation *op) const {
  struct Reach {
    Value value;
    uint32_t candidates = 0;
    bool alwaysGuarded = true;
  };
  std::vector<Reach> reaches;
  uint32_t seen = 0;
  uint32_t shared = 0;
  for (Value value : reachedThrough(op)) {
    Reach &reach = reaches.emplace_back(Reach{value});
    for (Value root : findRoots(value)) {
      reach.alwaysGuarded &= mutexes.contains(root);
      reach.candidates |= mutexes.contains(root) ? 1U << mutexOf(root) : 0;
    }
    shared |= seen & reach.candidates;
    seen |= reach.candidates;
  }

  // A mutex is chosen at run time only where no other operand could take the same one.
  std::vector<Held> held;
  uint32_t fixed = 0;
  uint32_t fixedWritten = 0;
  for (const Reach &reach : reaches) {
    bool written = (reach.candidates &
                    copyTargets[static_cast<size_t>(guardedPipe(op).value_or(Pipe::S))]) != 0;
    if (std::popcount(reach.candidates) > 1 && reach.alwaysGuarded &&
        (reach.candidates & shared) == 0) {
      held.push_back({to.pointerOf(reach.value).mutex, written});
    } else {
      fixed |= reach.candidates;
      fixedWritten |= written ? reach.candidates : 0;
    }
  }
  for (int id = 0; id < isa::kMutexIds; ++id)
    if ((fixed >> id & 1) != 0)
      held.push_back({id, (fixedWritten >> id & 1) != 0});
  return held;
}

void AutoSync::guard(Lowering &to, Operation *op, Index &lastWritten,
                     function_ref<void()> lower) const {
  std::optional<Pipe> pipe = mutexes.empty() ? std::nullopt : guardedPipe(op);
  if (!pipe)
    return lower();
  std::vector<Held> held = mutexesFor(to, op);
  Index touched = 0;
  Index written = 0;
  for (const Held &one : held) {
    to.emit(Opcode::Lock, {*pipe, one.mutex});
    Index bit = Index::apply(Opcode::Shl, 1, one.mutex);
    touched = Index::apply(Opcode::Or, touched, bit);
    if (one.written && mlir::isa<tla::CopyOp, tla::FillOp>(op))
      written = Index::apply(Opcode::Or, written, bit);
  }
  if (written.constant() != 0)
    to.emitIf(Index::apply(Opcode::And, lastWritten, written),
              [&] { to.emit(Opcode::PipeBarrier, {*pipe}); });
  Index untouched = Index::apply(Opcode::And, lastWritten, Index::apply(Opcode::Xor, touched, -1));
  lastWritten = Index::apply(Opcode::Or, untouched, written);

  lower();
  to.location = op->getLoc();
  for (const Held &one : llvm::reverse(held))
    to.emit(Opcode::Unlock, {*pipe, one.mutex});
}

} // namespace tlasim::compiler
