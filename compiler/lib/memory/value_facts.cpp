#include "memory/value_facts.h"

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;

void forEachInput(ascend::InstructionOp op, function_ref<void(std::string_view, Value)> visit) {
  size_t operand = 0;
  for (Value input : op.getInputs()) {
    while (op.getInfo().operand(operand).isResult() || op.getInfo().operand(operand).isFixed())
      ++operand;
    visit(op.getInfo().operand(operand++).name, input);
  }
}

Value inputNamed(ascend::InstructionOp op, std::string_view name) {
  Value found;
  forEachInput(op, [&](std::string_view own, Value input) { found = own == name ? input : found; });
  return found;
}

bool isLoop(Operation *op) { return mlir::isa<flow::ForOp, flow::LoopOp>(op); }

int loopDepth(Block *block) {
  int depth = 0;
  for (Operation *op = block->getParentOp(); op; op = op->getParentOp())
    depth += isLoop(op) ? 1 : 0;
  return depth;
}

ValueFacts::ValueFacts(ascend::FunctionOp function) {
  function->walk<WalkOrder::PreOrder>([&](Operation *op) { findBounds(op); });
  while (std::exchange(changed, false))
    function->walk<WalkOrder::PreOrder>([&](Operation *op) { spread(op); });
}

ArrayRef<unsigned> ValueFacts::allocationsOf(Value value) const {
  auto found = facts.find(value);
  return found == facts.end() ? ArrayRef<unsigned>() : found->second.allocations;
}

std::optional<int64_t> ValueFacts::onlyValueOf(Value value) const {
  auto found = bounds.find(value);
  if (found == bounds.end() || found->second.least != found->second.most)
    return std::nullopt;
  return found->second.least;
}

bool ValueFacts::repeats(Value value, Block *scope) const {
  return variesAt(value) > loopDepth(scope);
}

/// Only bounds that fit 32 bits are kept, so that neither the kernel's arithmetic nor this wraps.
void ValueFacts::findBounds(Operation *op) {
  auto keep = [&](Value value, std::optional<Bounds> found) {
    if (found && std::in_range<int32_t>(found->least) && std::in_range<int32_t>(found->most))
      bounds[value] = *found;
  };
  if (auto constant = dyn_cast<ascend::ConstantOp>(op)) {
    int64_t value = constant.getValueAttr().getInt();
    keep(constant, Bounds{value, value});
  } else if (auto instruction = dyn_cast<ascend::InstructionOp>(op)) {
    if (instruction.getInfo().unit == isa::Unit::PURE)
      keep(op->getResult(0), boundsOfResult(instruction));
  } else if (auto loop = dyn_cast<flow::ForOp>(op)) {
    auto isBounded = [&](Value bound) { return bounds.contains(bound); };
    if (llvm::all_of(op->getOperands().take_front(3), isBounded) &&
        bounds.at(loop.getStep()).least > 0) {
      int64_t first = bounds.at(loop.getStart()).least;
      int64_t last = std::max(first, bounds.at(loop.getStop()).most - 1);
      std::optional<int64_t> step = onlyValueOf(loop.getStep());
      if (step && onlyValueOf(loop.getStart()))
        last -= (last - first) % *step;
      keep(loop.getRegion().getArgument(0), Bounds{first, last});
    }
  }
}

std::optional<ValueFacts::Bounds> ValueFacts::boundsOfResult(ascend::InstructionOp op) const {
  Opcode opcode = op.getOpcode();
  if (opcode == Opcode::BlockIdx || opcode == Opcode::SubBlockIdx)
    return Bounds{0, opcode == Opcode::BlockIdx ? isa::kMaxBlocks - 1 : 1};
  if (opcode == Opcode::BlockNum)
    return Bounds{1, isa::kMaxBlocks};
  auto isWide = [](int64_t type) {
    return static_cast<isa::DType>(type) == isa::DType::i32 ||
           static_cast<isa::DType>(type) == isa::DType::i64;
  };
  auto isBounded = [&](Value input) { return bounds.contains(input); };
  if (op.getInputs().empty() || !llvm::all_of(op.getFixed(), isWide) ||
      !llvm::all_of(op.getInputs(), isBounded))
    return std::nullopt;
  Bounds a = bounds.at(op.getInputs().front());
  Bounds b = bounds.at(op.getInputs().back());
  auto overCorners = [&](auto apply) {
    auto [least, most] = std::minmax({apply(a.least, b.least), apply(a.least, b.most),
                                      apply(a.most, b.least), apply(a.most, b.most)});
    return Bounds{least, most};
  };
  switch (opcode) {
  case Opcode::Convert:
    return a;
  case Opcode::Add:
    return overCorners(std::plus());
  case Opcode::Sub:
    return overCorners(std::minus());
  case Opcode::Mul:
    return overCorners(std::multiplies());
  case Opcode::Div:
    return b.least > 0 ? std::optional(overCorners(std::divides())) : std::nullopt;
  case Opcode::Rem:
    return a.least >= 0 && b.least > 0 ? std::optional(Bounds{0, b.most - 1}) : std::nullopt;
  case Opcode::Min:
    return Bounds{std::min(a.least, b.least), std::min(a.most, b.most)};
  case Opcode::Max:
    return Bounds{std::max(a.least, b.least), std::max(a.most, b.most)};
  default:
    return std::nullopt;
  }
}

void ValueFacts::spread(Operation *op) {
  if (mlir::isa<flow::IfOp>(op) || isLoop(op))
    return spreadThroughFlow(op);
  auto instruction = dyn_cast<ascend::InstructionOp>(op);
  if (!instruction)
    return;
  isa::Unit unit = instruction.getInfo().unit;
  bool readsMemory = unit != isa::Unit::PURE && unit != isa::Unit::LANES;
  for (Value result : op->getResults())
    vary(result, readsMemory && loopDepth(op->getBlock()) > 0 ? 1 : variesAt(op->getOperands()));
  if (instruction.getOpcode() == Opcode::Addr)
    point(op->getResult(0), {static_cast<unsigned>(instruction.getFixed()[0])});
  else if (unit == isa::Unit::PURE && instruction.getOpcode() != Opcode::Cmp)
    for (Value input : op->getOperands())
      point(op->getResult(0), llvm::to_vector<2>(allocationsOf(input)));
}

void ValueFacts::spreadThroughFlow(Operation *op) {
  // What decides the rounds of a flow.loop stands inside it, so assume the worst.
  int control =
      mlir::isa<flow::LoopOp>(op) ? 1 : variesAt(op->getOperands().take_front(isLoop(op) ? 3 : 1));
  if (isLoop(op))
    control = std::min(control, loopDepth(&op->getRegion(0).front()));
  if (mlir::isa<flow::ForOp>(op))
    vary(op->getRegion(0).getArgument(0), control);
  for (unsigned index = 0; index < op->getNumResults(); ++index) {
    flow::Carried carried{op, index};
    for (Value value : {carried.result(), Value(carried.argument())}) {
      for (OpOperand *source : carried.sources()) {
        if (!value)
          break;
        vary(value, std::min(control, variesAt(source->get())));
        point(value, llvm::to_vector<2>(allocationsOf(source->get())));
      }
    }
  }
}

int ValueFacts::variesAt(ValueRange values) const {
  int depth = Facts().variesAt;
  for (Value value : values)
    if (auto found = facts.find(value); found != facts.end())
      depth = std::min(depth, found->second.variesAt);
  return depth;
}

void ValueFacts::vary(Value value, int depth) {
  if (depth >= variesAt(value) || onlyValueOf(value))
    return;
  facts[value].variesAt = depth;
  changed = true;
}

void ValueFacts::point(Value value, SmallVector<unsigned, 2> allocations) {
  llvm::erase_if(allocations,
                 [&](unsigned one) { return llvm::is_contained(allocationsOf(value), one); });
  if (allocations.empty())
    return;
  facts[value].allocations.append(allocations);
  changed = true;
}

} // namespace tlasim::compiler
