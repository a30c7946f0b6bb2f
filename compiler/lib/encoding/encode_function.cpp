// From SSA values and regions to registers and structured instructions.

#include "dialect/variable.h"
#include "encoding/encode.h"
#include "encoding/register_allocation.h"
#include "isa/command.h"

namespace tlasim::compiler {

using namespace mlir;

namespace {

class FunctionEncoder {
public:
  FunctionEncoder(ascend::FunctionOp source, LineTable &lines) : source(source), lines(lines) {}

  isa::Function run() && {
    function.name = source.getName().str();
    function.kind = parseEnum<isa::FunctionKind>(source.getKind()).value();
    function.parameters = static_cast<int32_t>(source.getBody()->getNumArguments());
    for (Value parameter : source.getBody()->getArguments())
      operandOf(parameter);
    encodeBlock(*source.getBody());
    function.scalarRegisters = static_cast<int32_t>(counts[0]);
    allocateRegisters(function);
    return std::move(function);
  }

private:
  using Opcode = isa::Opcode;
  using Operand = isa::Operand;

  /// Counts as isa::RegisterFile does.
  static size_t fileOf(Type type) {
    return mlir::isa<ascend::VectorType>(type) ? 1 : mlir::isa<ascend::MaskType>(type) ? 2 : 0;
  }

  Operand newRegister(Type type) { return Operand::reg(counts[fileOf(type)]++); }

  Operand operandOf(Value value) {
    if (std::optional<int64_t> constant = ascend::constantOf(value))
      return Operand::immediate(*constant);
    if (value.getDefiningOp<ascend::AllLanesOp>())
      return Operand::immediate(isa::kAllLanes);
    auto [entry, isNew] = registers.try_emplace(value);
    if (isNew)
      entry->second = newRegister(value.getType());
    return entry->second;
  }

  Operand variableOf(StringRef name) {
    auto [entry, isNew] = variables.try_emplace(name);
    if (isNew)
      entry->second = Operand::reg(counts[0]++);
    return entry->second;
  }

  void append(Operation *at, Opcode opcode, std::vector<Operand> operands = {}) {
    function.code.push_back({opcode, std::move(operands), lines.add(at->getLoc())});
  }

  void move(Operation *at, Type type, Operand to, Operand from) {
    if (to != from)
      append(at, std::array{Opcode::Mov, Opcode::VMov, Opcode::PMov}[fileOf(type)], {to, from});
  }

  /// Sets all results of `op` at once: a value that is itself one of them is saved first.
  void assignResults(Operation *op, ValueRange values) {
    std::vector<Operand> sources;
    for (auto [index, value] : llvm::enumerate(values)) {
      sources.push_back(operandOf(value));
      bool isOverwritten =
          llvm::any_of(op->getResults().take_front(index), [&, v = value](Value result) {
            return result.getType() == v.getType() && operandOf(result) == sources.back();
          });
      if (isOverwritten) {
        Operand saved = newRegister(value.getType());
        move(op, value.getType(), saved, std::exchange(sources.back(), saved));
      }
    }
    for (auto [result, from] : llvm::zip(op->getResults(), sources))
      move(op, result.getType(), operandOf(result), from);
  }

  void encodeBlock(Block &block) {
    for (Operation &op : block) {
      if (auto instruction = dyn_cast<ascend::InstructionOp>(op))
        encodeInstruction(instruction);
      else if (auto branch = dyn_cast<flow::IfOp>(op))
        encodeBranch(branch);
      else if (mlir::isa<flow::ForOp, flow::LoopOp>(op))
        encodeLoop(&op);
      else if (auto exit = dyn_cast<flow::WhileOp>(op))
        append(&op, Opcode::While, {operandOf(exit.getCondition())});
      else if (auto get = dyn_cast<variable::GetOp>(op))
        move(&op, get.getType(), operandOf(get), variableOf(get.getName()));
      else if (auto set = dyn_cast<variable::SetOp>(op))
        append(&op, Opcode::Mov, {variableOf(set.getName()), operandOf(set.getValue())});
      else if (mlir::isa<flow::YieldOp>(op))
        assignResults(op.getParentOp(), op.getOperands());
    }
  }

  void encodeInstruction(ascend::InstructionOp op) {
    std::vector<Operand> operands;
    for (Value result : op.getResults())
      operands.push_back(operandOf(result));
    const int64_t *fixed = op.getFixed().begin();
    auto input = op.getInputs().begin();
    while (fixed != op.getFixed().end() || input != op.getInputs().end())
      operands.push_back(op.getInfo().operand(operands.size()).isFixed()
                             ? Operand::immediate(*fixed++)
                             : operandOf(*input++));
    append(op, op.getOpcode(), std::move(operands));
  }

  void encodeBranch(flow::IfOp op) {
    append(op, Opcode::If, {operandOf(op.getCondition())});
    encodeBlock(op.getThenRegion().front());
    append(op, Opcode::Else);
    encodeBlock(op.getElseRegion().front());
    if (function.code.back().opcode == Opcode::Else)
      function.code.pop_back();
    append(op, Opcode::End);
  }

  /// Whether the next round's value can be computed straight into the carried register.
  static bool canUpdateInPlace(const flow::Carried &carried) {
    Block *body = carried.argument().getOwner();
    auto update = carried.sources()[1]->get().getDefiningOp<ascend::InstructionOp>();
    if (!update || update->getBlock() != body)
      return false;
    auto comesLater = [&](Operation *op) {
      return update->isBeforeInBlock(body->findAncestorOpInBlock(*op));
    };
    return llvm::none_of(carried.argument().getUsers(), comesLater) &&
           llvm::none_of(body->getOps<flow::WhileOp>(), comesLater);
  }

  void encodeLoop(Operation *op) {
    assignResults(op, op->getOperands().take_back(op->getNumResults()));
    for (unsigned index = 0; index < op->getNumResults(); ++index) {
      flow::Carried carried{op, index};
      Operand home = operandOf(carried.result());
      registers[carried.argument()] = home;
      if (canUpdateInPlace(carried))
        registers.try_emplace(carried.sources()[1]->get(), home);
    }
    Block &body = op->getRegion(0).front();
    if (auto loop = dyn_cast<flow::ForOp>(op))
      append(op, Opcode::For,
             {operandOf(body.getArgument(0)), operandOf(loop.getStart()), operandOf(loop.getStop()),
              operandOf(loop.getStep())});
    else
      append(op, Opcode::Loop);
    encodeBlock(body);
    append(op, Opcode::End);
  }

  ascend::FunctionOp source;
  LineTable &lines;
  isa::Function function;
  DenseMap<Value, Operand> registers;
  DenseMap<StringRef, Operand> variables;
  std::array<int64_t, 3> counts{};
};

} // namespace

isa::Function encodeFunction(ascend::FunctionOp function, LineTable &lines) {
  return FunctionEncoder(function, lines).run();
}

} // namespace tlasim::compiler
