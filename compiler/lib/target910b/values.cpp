#include "target910b/values.h"

#include "dialect/variable.h"
#include "lowering/tile_notes.h"
#include "models/chip.h"
#include "passes/passes.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/SetVector.h>

#include <numeric>

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

/// The values that an if, a loop or a select passes on as this one; none for any other value.
SmallVector<Value, 2> alternativesOf(Value value) {
  if (std::optional<flow::Carried> carried = flow::Carried::of(value))
    return {carried->sources()[0]->get(), carried->sources()[1]->get()};
  if (InstructionOp select = definedBy(value, Opcode::Select))
    return {inputOf(select, "a"), inputOf(select, "b")};
  return {};
}

/// A sum of values with factors. The null value stands for 1.
using LinearSum = llvm::SmallDenseMap<Value, uint64_t>;

void addTerms(LinearSum &sum, Value value, uint64_t factor, int depth = 0) {
  constexpr int kDeepest = 12;
  if (std::optional<int64_t> constant = ascend::constantOf(value)) {
    sum[Value()] += factor * *constant;
    return;
  }
  auto op = value.getDefiningOp<InstructionOp>();
  Opcode opcode = op && depth < kDeepest ? op.getOpcode() : Opcode::Mov;
  // Offsets into UB are far too small to wrap in 32 bits.
  auto isWide = [&](std::string_view name) {
    return enumOf<DType>(op, name) == DType::i32 || enumOf<DType>(op, name) == DType::i64;
  };
  if (opcode == Opcode::Convert && isWide("to") && isWide("from"))
    return addTerms(sum, op.getInputs()[0], factor, depth + 1);
  if ((opcode == Opcode::Add || opcode == Opcode::Sub) && isWide("type")) {
    addTerms(sum, op.getInputs()[0], factor, depth + 1);
    return addTerms(sum, op.getInputs()[1], opcode == Opcode::Add ? factor : -factor, depth + 1);
  }
  for (int side = 0; opcode == Opcode::Mul && isWide("type") && side < 2; ++side)
    if (std::optional<int64_t> constant = ascend::constantOf(op.getInputs()[side]))
      return addTerms(sum, op.getInputs()[1 - side], factor * *constant, depth + 1);
  sum[value] += factor;
}

int64_t multipleOf(Value value, int depth);

/// For a value that has no alternatives.
int64_t multipleOfResult(Value value, int depth) {
  constexpr int kDeepest = 10;
  constexpr int64_t kLargest = int64_t{1} << 30;
  if (std::optional<int64_t> constant = ascend::constantOf(value))
    return *constant > -kLargest && *constant < kLargest ? std::abs(*constant) : 1;
  if (depth == kDeepest)
    return 1;
  auto of = [&](Value operand) { return multipleOf(operand, depth + 1); };
  auto op = value.getDefiningOp<InstructionOp>();
  if (!op) {
    auto loop = dyn_cast<flow::ForOp>(value.getParentBlock()->getParentOp());
    bool isIndex = loop && value == loop.getBody()->getArgument(0);
    return isIndex ? std::gcd(of(loop.getStart()), of(loop.getStep())) : 1;
  }
  if (op.getOpcode() == Opcode::Addr)
    return 0;
  auto isWide = [](int64_t type) {
    return llvm::is_contained({DType::i32, DType::i64}, static_cast<DType>(type));
  };
  if (op.getInputs().empty() || !llvm::all_of(op.getFixed(), isWide))
    return 1;
  Value a = op.getInputs().front(), b = op.getInputs().back();
  switch (op.getOpcode()) {
  case Opcode::Convert:
    return of(a);
  case Opcode::Add:
  case Opcode::Sub:
  case Opcode::Min:
  case Opcode::Max:
    return std::gcd(of(a), of(b));
  case Opcode::Mul: {
    int64_t product = of(a) * of(b);
    return product < kLargest ? product : 1;
  }
  case Opcode::Div:
  case Opcode::Rem: {
    int64_t dividend = of(a), divisor = ascend::constantOf(b).value_or(0);
    if (divisor < 1 || dividend % divisor != 0)
      return 1;
    return op.getOpcode() == Opcode::Div ? dividend / divisor : 0;
  }
  default:
    return 1;
  }
}

int64_t multipleOf(Value value, int depth) {
  int64_t multiple = 0;
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size() && multiple != 1; ++next) {
    SmallVector<Value, 2> alternatives = alternativesOf(reached[next]);
    if (alternatives.empty())
      multiple = std::gcd(multiple, multipleOfResult(reached[next], depth));
    reached.insert(alternatives.begin(), alternatives.end());
  }
  return multiple;
}

} // namespace

Value inputOf(InstructionOp op, std::string_view name) {
  size_t index = 0;
  for (const isa::OperandInfo &operand : op.getInfo().operands) {
    if (operand.isResult() || operand.isFixed())
      continue;
    if (operand.name == name)
      return op.getInputs()[index];
    ++index;
  }
  return {};
}

int64_t fixedOf(InstructionOp op, std::string_view name) {
  size_t index = 0;
  for (const isa::OperandInfo &operand : op.getInfo().operands) {
    if (operand.name == name)
      break;
    index += operand.isFixed() ? 1 : 0;
  }
  return op.getFixed()[index];
}

Indices operandsOf(InstructionOp op, function_ref<Index(Value)> valueOf) {
  Indices operands;
  const int64_t *fixed = op.getFixed().begin();
  auto input = op.getInputs().begin();
  while (fixed != op.getFixed().end() || input != op.getInputs().end())
    operands.push_back(op.getInfo().operand(op.getNumResults() + operands.size()).isFixed()
                           ? Index(*fixed++)
                           : valueOf(*input++));
  return operands;
}

InstructionOp definedBy(Value value, Opcode opcode) {
  auto op = value.getDefiningOp<InstructionOp>();
  return op && op.getOpcode() == opcode ? op : nullptr;
}

std::vector<InstructionOp> findAll(Operation *root, std::initializer_list<Opcode> opcodes) {
  std::vector<InstructionOp> found;
  root->walk([&](InstructionOp op) {
    if (llvm::is_contained(opcodes, op.getOpcode()))
      found.push_back(op);
  });
  return found;
}

ascend::FunctionOp programOf(ascend::KernelOp kernel, isa::FunctionKind core) {
  for (auto function : kernel.getOps<ascend::FunctionOp>())
    if (function.getKind() == StringRef(nameOf(core)))
      return function;
  return nullptr;
}

std::set<int64_t> possibleIds(Value id, int64_t count) {
  std::set<int64_t> ids;
  SetVector<std::pair<Value, int64_t>> reached;
  reached.insert({id, 0});
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [value, added] = reached[next];
    InstructionOp add = definedBy(value, Opcode::Add);
    std::optional<int64_t> step = add ? ascend::constantOf(add.getInputs()[1]) : std::nullopt;
    SmallVector<Value, 2> alternatives = alternativesOf(value);
    if (std::optional<int64_t> constant = ascend::constantOf(value)) {
      ids.insert(*constant + added);
    } else if (step && std::abs(added) < count) {
      reached.insert({add.getInputs()[0], added + *step});
    } else if (alternatives.empty()) {
      for (int64_t any = std::max<int64_t>(added, 0); any < count; ++any)
        ids.insert(any);
    }
    for (Value alternative : alternatives)
      reached.insert({alternative, added});
  }
  return ids;
}

std::set<int64_t> allocationsOf(Value address) {
  std::set<int64_t> allocations;
  SetVector<Value> reached;
  reached.insert(address);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    if (InstructionOp op = definedBy(value, Opcode::Addr))
      allocations.insert(fixedOf(op, "allocation"));
    else if (InstructionOp add = definedBy(value, Opcode::Add))
      reached.insert(add.getInputs().begin(), add.getInputs().end());
    for (Value alternative : alternativesOf(value))
      reached.insert(alternative);
  }
  return allocations;
}

int64_t bytesBehind(ascend::KernelOp kernel, isa::Memory memory, ArrayRef<Value> addresses) {
  auto allocations = llvm::to_vector(kernel.getOps<ascend::AllocationOp>());
  int64_t capacity = models::defaultChip(isa::Arch::dav2201).capacity(memory);
  std::set<int64_t> targets;
  int64_t bytes = 0;
  for (Value address : addresses) {
    std::set<int64_t> own = allocationsOf(address);
    bytes += own.empty() ? capacity : 0;
    targets.merge(own);
  }
  for (int64_t target : targets)
    bytes += allocations[target].getSizedAtLaunch()
                 ? capacity
                 : static_cast<int64_t>(allocations[target].getBytes());
  return roundUp(std::min(bytes, capacity), isa::kFractalBytes);
}

bool mayShareAllocation(Value a, Value b) {
  std::set<int64_t> first = allocationsOf(a), second = allocationsOf(b);
  return first.empty() || second.empty() ||
         llvm::any_of(first, [&](int64_t allocation) { return second.contains(allocation); });
}

std::vector<std::vector<InstructionOp>>
groupByAllocation(ArrayRef<InstructionOp> ops, isa::Memory memory,
                  function_ref<Value(InstructionOp)> addressOf) {
  llvm::IntEqClasses classes(ops.size());
  llvm::DenseMap<int64_t, size_t> firstUsers;
  for (auto [index, op] : llvm::enumerate(ops)) {
    if (op->getParentOfType<ascend::KernelOp>()->hasAttr(rawAddressMark(memory)))
      classes.join(0, index);
    for (int64_t allocation : allocationsOf(addressOf(op)))
      classes.join(firstUsers.try_emplace(allocation, index).first->second, index);
  }
  classes.compress();
  std::vector<std::vector<InstructionOp>> groups(classes.getNumClasses());
  for (auto [index, op] : llvm::enumerate(ops))
    groups[classes[index]].push_back(op);
  return groups;
}

int64_t knownMultipleOf(Value value) { return multipleOf(value, 0); }

std::optional<int64_t> distanceBetween(Value a, Value b) {
  LinearSum sum;
  addTerms(sum, a, 1);
  addTerms(sum, b, -1);
  for (auto [value, factor] : sum)
    if (value && factor != 0)
      return std::nullopt;
  return static_cast<int64_t>(sum.lookup(Value()));
}

void Rewriter::moveBefore(Operation *op) {
  builder.setInsertionPoint(op);
  location = op->getLoc();
}

void Rewriter::moveAfter(Operation *op) {
  builder.setInsertionPointAfter(op);
  location = op->getLoc();
}

void Rewriter::replace(Operation *op, Operation *noted, function_ref<void()> body) {
  moveBefore(op);
  Operation *previous = op->getPrevNode();
  Block &block = *op->getBlock();
  body();
  noteTiles(noted->getAttrOfType<ArrayAttr>(kTileNotes),
            {previous ? std::next(previous->getIterator()) : block.begin(), op->getIterator()});
  op->erase();
}

void Rewriter::emitIfElse(const Index &condition, function_ref<void()> then,
                          function_ref<void()> otherwise) {
  emitIf(condition, then);
  auto branch = cast<flow::IfOp>(*std::prev(builder.getInsertionPoint()));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&branch.getElseRegion().front());
  otherwise();
}

void Rewriter::emitWhile(function_ref<Index()> condition, function_ref<void()> body) {
  auto loop = builder.create<flow::LoopOp>(location, TypeRange(), ValueRange());
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&loop.getRegion());
  builder.create<flow::WhileOp>(location, materialize(condition()));
  body();
  builder.create<flow::YieldOp>(location);
}

Index Rewriter::get(const Twine &name) {
  return {builder.create<variable::GetOp>(location, builder.getI64Type(), name.str()), *this};
}

void Rewriter::set(const Twine &name, const Index &value) {
  builder.create<variable::SetOp>(location, name.str(), materialize(value));
}

} // namespace tlasim::compiler::a2
