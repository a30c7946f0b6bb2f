// Scalars and control flow stay as they are, but for the loops that become repeats.

#include "passes/passes.h"
#include "target910b/function_rewriter.h"
#include "target910b/register_uses.h"

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

bool isScalarValue(Value value) { return mlir::isa<IntegerType>(value.getType()); }
bool isMaskValue(Value value) { return mlir::isa<ascend::MaskType>(value.getType()); }

int64_t carriedWidth(const flow::Carried &carried) {
  int64_t width = narrowestUseOf(carried.result());
  return carried.argument() ? std::min(width, narrowestUseOf(carried.argument())) : width;
}

} // namespace

Index FunctionRewriter::scalarOf(Value value) {
  auto found = scalars.find(value);
  return found != scalars.end() ? found->second : Index(value, out);
}

void FunctionRewriter::rewriteBlock(Block &block) {
  for (Operation &op : block)
    if (!mlir::isa<flow::YieldOp>(op))
      rewrite(op);
}

void FunctionRewriter::rewrite(Operation &operation) {
  out.location = operation.getLoc();
  if (auto branch = dyn_cast<flow::IfOp>(operation))
    return rewriteFlow(branch, {scalarOf(branch.getCondition())}, {}, makeHomes(branch));
  if (mlir::isa<flow::ForOp, flow::LoopOp>(operation))
    return rewriteLoop(&operation);
  if (auto exit = dyn_cast<flow::WhileOp>(operation)) {
    out.flush();
    out.builder.create<flow::WhileOp>(out.location, out.materialize(scalarOf(exit.getCondition())));
  }
  auto op = dyn_cast<InstructionOp>(operation);
  if (!op)
    return;
  isa::Unit unit = op.getInfo().unit;
  if (unit != isa::Unit::PURE && unit != isa::Unit::S)
    return rewriteRegisters(op);
  if (op->hasAttr(kProbeMark))
    out.flush();
  auto repeat = [&] {
    Index result = out.emit(op.getOpcode(), operandsOf(op, [&](Value v) { return scalarOf(v); }));
    if (op.getNumResults() > 0)
      scalars[op.getResult(0)] = result;
  };
  if (op.getOpcode() == Opcode::Load || op.getOpcode() == Opcode::Store)
    out.onScalarUnit({}, repeat);
  else
    repeat();
}

SmallVector<Place> FunctionRewriter::makeHomes(Operation *op) {
  SmallVector<Place> homes;
  for (Value result : op->getResults())
    homes.push_back(isScalarValue(result) ? Place() : out.temporary(false));
  return homes;
}

void FunctionRewriter::bindCarried(Operation *op, ValueRange values, ValueRange carriedScalars,
                                   ArrayRef<Place> homes) {
  auto scalar = carriedScalars.begin();
  for (auto [index, value] : llvm::enumerate(values)) {
    if (isScalarValue(value))
      scalars[value] = {*scalar++, out};
    else if (isMaskValue(value))
      masks[value] = {{carriedWidth({op, static_cast<unsigned>(index)}), {}, homes[index]}};
    else
      registers[value] = {homes[index]};
  }
}

Indices FunctionRewriter::assignHomes(Operation *op, ValueRange values, ArrayRef<Place> homes) {
  struct Move {
    Place home, source;
    int64_t bytes;
    bool hasOneReader;
  };
  std::vector<Move> moves;
  Indices passed;
  for (auto [index, value] : llvm::enumerate(values)) {
    if (isScalarValue(value)) {
      passed.push_back(scalarOf(value));
    } else if (isMaskValue(value)) {
      int64_t width = carriedWidth({op, static_cast<unsigned>(index)});
      moves.push_back({homes[index], out.bitsOf(enabledBy(value, width)), lanesOfWidth(width) / 8});
    } else {
      moves.push_back(
          {homes[index], wholeOf(value), isa::kVectorBytes, registers[value].hasOneReader});
    }
  }
  llvm::erase_if(moves,
                 [](const Move &move) { return move.home.temporary == move.source.temporary; });
  for (Move &move : moves)
    if (llvm::any_of(moves, [&](const Move &other) {
          return other.home.temporary == move.source.temporary;
        }))
      move.source = out.copyOf(move.source, move.bytes);
  llvm::erase_if(moves, [&](const Move &move) {
    return move.hasOneReader && out.redirect(move.source, move.home, 1, move.bytes, {});
  });
  for (const Move &move : moves)
    out.copy(move.home, move.source, 1, move.bytes);
  out.flush();
  return passed;
}

void FunctionRewriter::rewriteFlow(Operation *op, Indices bounds, Indices entering,
                                   ArrayRef<Place> homes) {
  out.flush();
  SmallVector<Value> operands;
  for (const Index &operand : llvm::concat<Index>(bounds, entering))
    operands.push_back(out.materialize(operand));
  size_t start = out.position();
  std::array<Region, 2> regions;
  for (auto [from, region] : llvm::zip(op->getRegions(), regions)) {
    OpBuilder::InsertionGuard guard(out.builder);
    Block *block = out.builder.createBlock(&region);
    auto addArgument = [&] { return block->addArgument(out.builder.getI64Type(), op->getLoc()); };
    if (mlir::isa<flow::ForOp>(op))
      scalars[from.getArgument(0)] = {addArgument(), out};
    SmallVector<Value> carried;
    for (size_t i = 0; i < entering.size(); ++i)
      carried.push_back(addArgument());
    bindCarried(op, from.getArguments().take_back(op->getNumResults()), carried, homes);
    rewriteBlock(from.front());
    out.location = op->getLoc();
    SmallVector<Value> yielded;
    for (const Index &scalar : assignHomes(op, from.front().back().getOperands(), homes))
      yielded.push_back(out.materialize(scalar));
    out.builder.create<flow::YieldOp>(op->getLoc(), yielded);
  }
  Operation *made =
      flow::createAround(out.builder, op->getLoc(), op->getName().getStringRef(), operands,
                         regions[0].front().back().getOperandTypes(),
                         MutableArrayRef<Region>(regions).take_front(op->getNumRegions()));
  if (!mlir::isa<flow::IfOp>(op))
    out.noteLoop(start);
  bindCarried(op, op->getResults(), made->getResults(), homes);
}

void FunctionRewriter::rewriteLoop(Operation *op) {
  SmallVector<Place> homes = makeHomes(op);
  Indices entering = assignHomes(op, op->getOperands().take_back(op->getNumResults()), homes);
  Indices bounds;
  for (Value bound : op->getOperands().drop_back(op->getNumResults()))
    bounds.push_back(scalarOf(bound));

  auto loop = dyn_cast<flow::ForOp>(op);
  auto isFull = [&](Value mask, DType type) {
    return !masks.lookup(mask).lanes.bits && enabledBy(mask, isa::bytesOf(type)).isAll();
  };
  std::optional<LoopPlan> plan =
      loop ? planLoop(
                 loop, out, [&](Value value) { return scalarOf(value); }, isFull)
           : std::nullopt;
  if (!plan || !foldLoop(loop, *plan, homes))
    return rewriteFlow(op, bounds, entering, homes);

  out.location = op->getLoc();
  auto afterPlan = [&](Value value) { return plan->scalars.lookup(value).at(plan->turns); };
  Block &body = *loop.getBody();
  bounds.front() = afterPlan(body.getArgument(0));
  entering.clear();
  for (Value argument : body.getArguments().drop_front())
    if (isScalarValue(argument))
      entering.push_back(afterPlan(argument));
  if (!plan->coversAll)
    return rewriteFlow(op, bounds, entering, homes);
  bindCarried(
      op, op->getResults(),
      llvm::map_to_vector(entering, [&](const Index &value) { return out.materialize(value); }),
      homes);
}

bool FunctionRewriter::foldLoop(flow::ForOp loop, const LoopPlan &plan, ArrayRef<Place> homes) {
  Block &body = *loop.getBody();
  bool folds = out.fold(plan.turns, [&](const Index &first) {
    auto bind = [&](Value value) {
      Affine affine = plan.scalars.lookup(value);
      scalars[value] = affine.at(first);
      slopes[value] = affine.slope;
    };
    for (Value argument : body.getArguments())
      if (isScalarValue(argument))
        bind(argument);
    for (Operation &op : body.without_terminator()) {
      out.location = op.getLoc();
      if (op.getNumResults() > 0 && isScalarValue(op.getResult(0))) {
        bind(op.getResult(0));
      } else if (plan.accumulations.contains(&op)) {
        unsigned index = op.getUses().begin()->getOperandNumber();
        Value total = flow::Carried{loop, index}.argument();
        auto step = cast<InstructionOp>(op);
        out.accumulate(step.getOpcode(), enumOf<DType>(step, "type"), homes[index],
                       wholeOf(op.getOperand(op.getOperand(0) == total ? 1 : 0)));
      } else {
        rewrite(op);
      }
    }
  });
  slopes.clear();
  for (const auto &entry : plan.scalars)
    scalars.erase(entry.first);
  return folds;
}

} // namespace tlasim::compiler::a2
