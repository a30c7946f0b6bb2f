#include "memory/rewritten.h"

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;

namespace {

/// Operands that say what an instruction writes, and not where.
constexpr std::array<std::string_view, 9> kDataOperands{"src", "srcStride", "value", "pattern", "a",
                                                        "b",   "scale",     "init",  "unitFlag"};

bool fillsWhole(ascend::InstructionOp op, int64_t bytes, const ValueFacts &facts) {
  if (op.getOpcode() != Opcode::CopyGmToUb && op.getOpcode() != Opcode::CopyGmToL1)
    return false;
  auto number = [&](std::string_view name) {
    return facts.onlyValueOf(inputNamed(op, name)).value_or(0);
  };
  auto start = inputNamed(op, "dst").getDefiningOp<ascend::InstructionOp>();
  return start && start.getOpcode() == Opcode::Addr && number("rows") > 0 &&
         (number("rows") == 1 || number("dstStride") == number("bytes")) &&
         number("rows") * number("bytes") >= bytes;
}

bool writesSameBytesEachRound(ascend::InstructionOp op, Block *scope, const ValueFacts &facts) {
  // How much it writes depends on the data.
  bool same = op.getOpcode() != Opcode::UbCompress;
  forEachInput(op, [&](std::string_view name, Value input) {
    same &= llvm::is_contained(kDataOperands, name) || facts.repeats(input, scope);
  });
  for (Operation *inner = op; inner->getBlock() != scope;) {
    inner = inner->getParentOp();
    same &= !mlir::isa<flow::LoopOp>(inner);
    for (Value control : inner->getOperands().take_front(isLoop(inner) ? 3 : 1))
      same &= facts.repeats(control, scope);
  }
  return same;
}

SmallVector<Value, 3> accumulatorOf(ascend::InstructionOp mmad) {
  return {inputNamed(mmad, "c"), inputNamed(mmad, "m"), inputNamed(mmad, "n")};
}

/// Whether the mmad has `init = (index == start)`, in a loop that keeps to one accumulator.
bool startsAnewWithItsLoop(ascend::InstructionOp mmad, Block *scope, const ValueFacts &facts) {
  auto loop = dyn_cast<flow::ForOp>(mmad->getParentOp());
  auto test = inputNamed(mmad, "init").getDefiningOp<ascend::InstructionOp>();
  if (!loop || mmad->getBlock() == scope || !test || test.getOpcode() != Opcode::Cmp ||
      static_cast<isa::Comparison>(test.getFixed()[1]) != isa::Comparison::eq)
    return false;
  return test.getInputs()[0] == loop.getRegion().getArgument(0) &&
         test.getInputs()[1] == loop.getStart() &&
         llvm::all_of(accumulatorOf(mmad), [&](Value value) {
           return facts.onlyValueOf(value) || value.getParentBlock() != mmad->getBlock();
         });
}

/// Whether a write is an mmad that may add to what none of the earlier ones has just written.
bool addsToOlderData(ascend::InstructionOp op, ArrayRef<AllocationAccess> earlier, Block *scope,
                     const ValueFacts &facts) {
  if (op.getInfo().unit != isa::Unit::M ||
      facts.onlyValueOf(inputNamed(op, "init")).value_or(0) != 0 ||
      startsAnewWithItsLoop(op, scope, facts))
    return false;
  return llvm::none_of(earlier, [&](AllocationAccess access) {
    return access.op.getInfo().unit == isa::Unit::M &&
           access.op->getBlock()->findAncestorOpInBlock(*op) &&
           accumulatorOf(access.op) == accumulatorOf(op);
  });
}

bool shareLoopWithin(Operation *a, Operation *b, Block *scope) {
  while (a->getBlock() != scope) {
    a = a->getParentOp();
    if (isLoop(a) && a->isAncestor(b))
      return true;
  }
  return false;
}

} // namespace

bool isRewrittenEachRound(ArrayRef<AllocationAccess> accesses, int64_t bytes, Block *scope,
                          const ValueFacts &facts) {
  AllocationAccess first = accesses.front();
  if (first.writes && first.op->getBlock() == scope && fillsWhole(first.op, bytes, facts))
    return true;

  // Otherwise every round must write the same bytes, and all of them before it reads any.
  auto writes = accesses.take_while([](AllocationAccess access) { return access.writes; });
  auto reads = accesses.drop_front(writes.size());
  if (writes.empty() || llvm::any_of(reads, [](AllocationAccess access) { return access.writes; }))
    return false;
  if (!reads.empty() && shareLoopWithin(writes.back().op, reads.front().op, scope))
    return false;
  for (auto [index, write] : llvm::enumerate(writes))
    if (!writesSameBytesEachRound(write.op, scope, facts) ||
        addsToOlderData(write.op, writes.take_front(index), scope, facts))
      return false;
  return true;
}

} // namespace tlasim::compiler
