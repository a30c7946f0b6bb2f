// The builder's regions, branches and loops.

#include "driver/builder_state.h"
#include "isa/limits.h"

namespace tlasim::compiler {

using namespace mlir;

namespace {

/// Ends a block by yielding the values, with tensors relaxed to the given types.
void yieldAs(Block &block, ValueRange values, TypeRange types) {
  auto builder = OpBuilder::atBlockEnd(&block);
  Location location = block.getParentOp()->getLoc();
  SmallVector<Value> yielded(values);
  for (auto [value, type] : llvm::zip(yielded, types))
    if (value.getType() != type)
      value = builder.create<tla::RelaxOp>(location, type, value, cast<tla::TensorType>(type));
  builder.create<flow::YieldOp>(location, yielded);
}

/// Null if no type holds both.
Type joinTypes(Type a, Type b) {
  if (a == b)
    return a;
  if (mlir::isa<tla::TensorType>(a) && mlir::isa<tla::TensorType>(b))
    return tla::joinTensorTypes(cast<tla::TensorType>(a), cast<tla::TensorType>(b));
  return {};
}

/// Whether the operation has no effect, and needs nothing that its own block defines.
bool canPrecedeItsBlock(Operation *op) {
  auto isAvailable = [&](Value value) { return value.getParentBlock() != op->getBlock(); };
  WalkResult walk = op->walk([&](Operation *inner) {
    bool isFlow = isa_and_present<flow::FlowDialect>(inner->getDialect());
    bool isMovable =
        (isFlow || isMemoryEffectFree(inner)) && llvm::all_of(inner->getOperands(), isAvailable);
    return isMovable ? WalkResult::advance() : WalkResult::interrupt();
  });
  return !walk.wasInterrupted();
}

} // namespace

void KernelBuilder::State::enter(Block &block) {
  open = &block;
  size_t depth = 0;
  for (Operation *op = block.getParentOp(); op != kernel; op = op->getParentOp())
    ++depth;
  if (depth > isa::kMaxNesting)
    fail(fmt::format("branches, loops and regions are nested more than {} deep", isa::kMaxNesting));
}

void KernelBuilder::beginRegion(const std::string &name, const StagedOperands &operands,
                                const StagedAttributes &attributes) {
  Operation *op = state->append(name, state->unwrapAll(operands), attributes);
  if (op->getNumRegions() != 1)
    state->fail(fmt::format("tla.{} has no region", name));
  state->enter(op->getRegion(0).front());
}

void KernelBuilder::endRegion() {
  Operation *op = state->innermost<tla::CubeOp, tla::VectorOp, tla::VecFuncOp, tla::MutexGuardOp>();
  state->open = op->getBlock();
  state->session.check(op->getName().verifyRegionInvariants(op));
  // A guard is no scope in Python, so the tiles and numbers made in it must outlive it.
  if (mlir::isa<tla::MutexGuardOp>(op))
    for (Operation &inner : llvm::make_early_inc_range(op->getRegion(0).front()))
      if (canPrecedeItsBlock(&inner))
        inner.moveBefore(op);
}

Value KernelBuilder::State::unwrapCondition(const StagedValue &condition) {
  Value value = unwrap(condition);
  if (!value.getType().isInteger(1))
    fail("a condition must be a Bool, got " + condition.type->description);
  return value;
}

void KernelBuilder::beginIf(const StagedValue &condition) {
  auto branch = state->appender().create<flow::IfOp>(state->location, TypeRange(),
                                                     state->unwrapCondition(condition));
  branch.getElseRegion().emplaceBlock();
  state->enter(branch.getThenRegion().emplaceBlock());
}

void KernelBuilder::beginElse() {
  state->open = &state->innermost<flow::IfOp>()->getRegion(1).front();
}

StagedValues KernelBuilder::endIf(const StagedValues &thenValues, const StagedValues &elseValues) {
  Operation *op = state->innermost<flow::IfOp>();
  if (thenValues.size() != elseValues.size())
    state->fail("the two branches give different numbers of values");
  std::array<SmallVector<Value>, 2> values;
  for (unsigned side = 0; side < 2; ++side) {
    state->open = &op->getRegion(side).front();
    values[side] = state->unwrapAll(side == 0 ? thenValues : elseValues);
  }
  SmallVector<Type> types;
  for (auto [first, second] : llvm::zip(values[0], values[1])) {
    types.push_back(joinTypes(first.getType(), second.getType()));
    if (!types.back())
      state->fail(fmt::format("a value must have one type in both branches, but is {} and {}",
                              tla::describe(first.getType()), tla::describe(second.getType())));
  }
  for (unsigned side = 0; side < 2; ++side)
    yieldAs(op->getRegion(side).front(), values[side], types);

  state->open = op->getBlock();
  OpBuilder builder(op);
  Operation *typed = flow::createAround(builder, op->getLoc(), flow::IfOp::getOperationName(),
                                        op->getOperands(), types, op->getRegions());
  op->erase();
  return state->wrapAll(typed->getResults());
}

StagedValues KernelBuilder::State::openLoop(Operation *loop, TypeRange arguments) {
  enter(loop->getRegion(0).emplaceBlock());
  for (Type type : arguments)
    open->addArgument(type, location);
  return wrapAll(open->getArguments());
}

StagedValues KernelBuilder::beginFor(const StagedOperands &bounds, const StagedValues &initial) {
  SmallVector<Value> range = state->unwrapAll(bounds);
  bool isWide = llvm::any_of(range, [](Value bound) { return bound.getType().isInteger(64); });
  isa::DType dtype = isWide ? isa::DType::i64 : isa::DType::i32;
  if (tla::constantOf(range[2]) == 0)
    state->fail("tla.range: the step cannot be zero");
  for (Value &bound : range) {
    if (!mlir::isa<IntegerType>(bound.getType()) || bound.getType().isInteger(1))
      state->fail("tla.range: expected integers, got " + tla::describe(bound.getType()));
    if (tla::scalarDType(bound.getType()) != dtype)
      bound =
          state->append("convert", bound, {{"dtype", std::string(nameOf(dtype))}})->getResult(0);
  }
  SmallVector<Value> carried = state->unwrapAll(initial);
  SmallVector<Type> types(ValueRange(carried).getTypes());
  auto loop = state->appender().create<flow::ForOp>(state->location, types, range[0], range[1],
                                                    range[2], carried);
  types.insert(types.begin(), range[0].getType());
  return state->openLoop(loop, types);
}

StagedValues KernelBuilder::beginLoop(const StagedValues &initial) {
  SmallVector<Value> carried = state->unwrapAll(initial);
  auto loop = state->appender().create<flow::LoopOp>(state->location,
                                                     ValueRange(carried).getTypes(), carried);
  return state->openLoop(loop, loop.getResultTypes());
}

void KernelBuilder::loopWhile(const StagedValue &condition) {
  state->innermost<flow::LoopOp>();
  state->appender().create<flow::WhileOp>(state->location, state->unwrapCondition(condition));
}

StagedValues KernelBuilder::endLoop(const StagedValues &carried) {
  Operation *op = state->innermost<flow::ForOp, flow::LoopOp>();
  if (carried.size() != op->getNumResults())
    state->fail("the loop ends with another number of values than it began with");
  SmallVector<Value> values = state->unwrapAll(carried);
  for (auto [value, type] : llvm::zip(values, op->getResultTypes()))
    if (joinTypes(value.getType(), type) != type)
      state->fail(fmt::format("a value must keep its type through a loop, but {} becomes {}",
                              tla::describe(type), tla::describe(value.getType())));
  yieldAs(*state->open, values, op->getResultTypes());
  state->open = op->getBlock();
  return state->wrapAll(op->getResults());
}

} // namespace tlasim::compiler
