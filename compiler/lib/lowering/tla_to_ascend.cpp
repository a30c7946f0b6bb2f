// Turns a tla.kernel into one program for each kind of core that it uses.

#include "lowering/auto_sync.h"
#include "lowering/remarks.h"
#include "lowering/tile_notes.h"
#include "passes/passes.h"

#include <llvm/Support/SaveAndRestore.h>

namespace tlasim::compiler {

using namespace mlir;
using isa::FunctionKind;
using isa::Opcode;

namespace {

class ProgramBuilder {
public:
  ProgramBuilder(tla::KernelOp kernel, const Tables &tables, const AutoSync &autoSync,
                 FunctionKind core)
      : kernel(kernel), autoSync(autoSync), to(kernel.getContext(), tables, core) {}

  void appendTo(Block &entries) {
    to.location = kernel.getLoc();
    to.builder.setInsertionPointToEnd(&entries);
    StringRef kind = nameOf(to.core);
    auto function = to.builder.create<ascend::FunctionOp>(
        to.location, (kernel.getName() + "." + kind).str(), kind);
    to.builder.createBlock(&function.getRegion());
    to.blockIdx = to.emit(Opcode::BlockIdx, {});
    to.blockNum = to.emit(Opcode::BlockNum, {});
    to.subBlockIdx = to.emit(Opcode::SubBlockIdx, {});
    for (BlockArgument argument : kernel.getRegion().getArguments())
      readArgument(argument);
    kernel.walk([&](tla::TakeTurnOp turn) { to.counters[turn.getCounter()] = 0; });
    lowerBody(kernel.getRegion());
    to.location = kernel.getLoc();
    to.emit(Opcode::PipeBarrier, {isa::Pipe::ALL});
  }

private:
  void readArgument(BlockArgument argument) {
    using enum isa::ArgumentField;
    auto read = [&](isa::ArgumentField field, size_t index) {
      return to.emit(Opcode::Arg, {argument.getArgNumber(), field, static_cast<int64_t>(index)});
    };
    auto type = dyn_cast<tla::TensorType>(argument.getType());
    if (!type)
      return to.define(argument, read(value, 0));
    tla::SymbolicLayout layout = tla::layoutOfType(type);
    for (auto [field, numbers] :
         {std::pair{shape, &layout.shape}, std::pair{stride, &layout.stride},
          std::pair{origin, &layout.origin}})
      for (auto [index, number] : llvm::enumerate(*numbers))
        if (!number.constant())
          number = read(field, index);
    to.define(argument, {read(value, 0), autoSync.mutexOf(argument)}, layout);
  }

  void lowerBody(Region &region) {
    for (Operation &op : region.front()) {
      if (mlir::isa<flow::YieldOp>(op))
        return;
      to.location = op.getLoc();
      Block &block = *to.builder.getInsertionBlock();
      Operation *previous = block.empty() ? nullptr : &block.back();
      autoSync.guard(to, &op, lastWritten, [&] { lower(&op); });
      noteTiles(&op, block, previous);
      remarkOnConstants(to, &op);
    }
  }

  void lower(Operation *op) {
    if (mlir::isa<flow::IfOp, flow::ForOp, flow::LoopOp>(op)) {
      lowerFlow(op);
    } else if (auto exit = dyn_cast<flow::WhileOp>(op)) {
      to.builder.create<flow::WhileOp>(to.location,
                                       to.materialize(to.valueOf(exit.getCondition())));
    } else if (mlir::isa<tla::CubeOp, tla::VectorOp>(op)) {
      if (mlir::isa<tla::CubeOp>(op) == (to.core == FunctionKind::cube))
        lowerBody(op->getRegion(0));
    } else if (auto function = dyn_cast<tla::VecFuncOp>(op)) {
      auto inlined =
          to.builder.create<ascend::InlineFunctionOp>(to.location, function.getThreadsAttr());
      OpBuilder::InsertionGuard guard(to.builder);
      to.builder.createBlock(&inlined.getRegion());
      // The function's own loops and branches would leave this a value that only it can see.
      llvm::SaveAndRestore unchanged(lastWritten);
      llvm::SaveAndRestore uncounted(to.counters);
      lowerBody(function.getRegion());
    } else if (auto guard = dyn_cast<tla::MutexGuardOp>(op)) {
      lowerGuard(guard);
    } else if (auto allocate = dyn_cast<tla::AllocateOp>(op)) {
      to.define(allocate, Pointer{to.emit(Opcode::Addr, {to.tables.numberOf(op)}),
                                  autoSync.mutexOf(allocate)});
    } else if (!lowerLaunch(to, op) && !lowerPrefetch(to, op)) {
      for (auto family : {lowerScalar, lowerTensor, lowerSync, lowerRegister, lowerCast, lowerCopy,
                          lowerCube, lowerProbe})
        if (family(to, op))
          return;
      llvm::report_fatal_error("no lowering for " + op->getName().getStringRef());
    }
  }

  void lowerGuard(tla::MutexGuardOp guard) {
    isa::Pipe pipe{};
    guard.walk([&](Operation *op) { pipe = tla::workPipe(op).value_or(pipe); });
    Indices mutexes = to.valuesOf(guard.getMutexes());
    for (const Index &mutex : mutexes)
      to.emit(Opcode::Lock, {pipe, mutex});
    lowerBody(guard.getRegion());
    to.location = guard.getLoc();
    for (const Index &mutex : llvm::reverse(mutexes))
      to.emit(Opcode::Unlock, {pipe, mutex});
  }

  /// The parts of the values, and then the counters and auto_sync's state, which all control flow
  /// carries along.
  SmallVector<Value> flatten(ValueRange values) {
    SmallVector<Value> flat;
    for (Value value : values)
      for (const Index &part : to.partsOf(value))
        flat.push_back(to.materialize(part));
    for (const auto &[name, counter] : to.counters)
      flat.push_back(to.materialize(counter));
    flat.push_back(to.materialize(lastWritten));
    return flat;
  }

  /// Undoes flatten(), for `values` that have the types of `like`.
  void unflatten(ValueRange values, ValueRange like, ValueRange flat) {
    auto next = flat.begin();
    for (auto [value, model] : llvm::zip(values, like)) {
      Indices parts(to.partsOf(model).size());
      for (Index &part : parts)
        part = Index(*next++, to);
      to.defineParts(value, parts);
    }
    for (auto &[name, counter] : to.counters)
      counter = Index(*next++, to);
    lastWritten = Index(*next, to);
  }

  void lowerFlow(Operation *op) {
    bool isLoop = !mlir::isa<flow::IfOp>(op);
    ValueRange initial = op->getOperands().take_back(isLoop ? op->getNumResults() : 0);
    SmallVector<Value> operands;
    for (Value bound : op->getOperands().drop_back(initial.size()))
      operands.push_back(to.materialize(to.valueOf(bound)));
    SmallVector<Value> entering = isLoop ? flatten(initial) : SmallVector<Value>();
    llvm::append_range(operands, entering);

    std::array<Region, 2> regions;
    Index writtenBefore = lastWritten;
    auto countersBefore = to.counters;
    for (auto [from, region] : llvm::zip(op->getRegions(), regions)) {
      OpBuilder::InsertionGuard guard(to.builder);
      Block *block = to.builder.createBlock(&region);
      lastWritten = writtenBefore;
      to.counters = countersBefore;
      if (mlir::isa<flow::ForOp>(op))
        to.define(from.getArgument(0),
                  {block->addArgument(to.builder.getI64Type(), op->getLoc()), to});
      for (Value value : entering)
        block->addArgument(value.getType(), op->getLoc());
      if (isLoop)
        unflatten(from.getArguments().take_back(initial.size()), initial,
                  block->getArguments().take_back(entering.size()));
      lowerBody(from);
      to.location = op->getLoc();
      to.builder.create<flow::YieldOp>(to.location, flatten(from.front().back().getOperands()));
    }
    Operation *lowered =
        flow::createAround(to.builder, to.location, op->getName().getStringRef(), operands,
                           regions[0].front().back().getOperandTypes(),
                           MutableArrayRef<Region>(regions).take_front(op->getNumRegions()));
    unflatten(op->getResults(), op->getRegion(0).front().back().getOperands(),
              lowered->getResults());
  }

  tla::KernelOp kernel;
  const AutoSync &autoSync;
  Lowering to;
  Index lastWritten = 0;
};

LogicalResult lowerKernel(tla::KernelOp kernel) {
  OpBuilder builder(kernel);
  auto lowered = builder.create<ascend::KernelOp>(kernel.getLoc(), kernel.getName());
  Block &entries = lowered.getRegion().emplaceBlock();
  bringLaunchForward(kernel, lowered);
  Tables tables(kernel, entries);
  AutoSync autoSync;
  if (failed(tables.build()) || failed(autoSync.assignMutexes(kernel, tables)))
    return failure();

  bool hasCube = false;
  bool hasVector = false;
  kernel.walk([&](Operation *op) {
    hasCube |= mlir::isa<tla::CubeOp>(op);
    hasVector |= mlir::isa<tla::VectorOp>(op);
  });
  for (auto [core, isUsed] : {std::pair{FunctionKind::cube, hasCube},
                              std::pair{FunctionKind::vector, hasVector || !hasCube}})
    if (isUsed)
      ProgramBuilder(kernel, tables, autoSync, core).appendTo(entries);
  kernel.erase();
  return success();
}

} // namespace

LogicalResult lowerToAscend(ModuleOp module, const Options &) {
  for (auto kernel : llvm::make_early_inc_range(module.getOps<tla::KernelOp>()))
    if (failed(lowerKernel(kernel)))
      return failure();
  return success();
}

} // namespace tlasim::compiler
