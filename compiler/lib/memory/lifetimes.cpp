#include "memory/lifetimes.h"

#include "memory/rewritten.h"
#include "passes/passes.h"

namespace tlasim::compiler {

using namespace mlir;

namespace {

/// The uses of allocations in one function.
class ProgramUses {
public:
  ProgramUses(ascend::FunctionOp function, Lifetimes &lifetimes)
      : function(function), facts(function), lifetimes(lifetimes) {
    function.walk([&](ascend::InstructionOp op) { add(op); });
  }

  bool has(isa::Memory memory) {
    return function.getKind() ==
           StringRef(nameOf(memory == isa::Memory::ub ? isa::FunctionKind::vector
                                                      : isa::FunctionKind::cube));
  }
  bool reaches(unsigned allocation) const { return accesses.contains(allocation); }
  int stepCount() const { return count; }

  void measure(unsigned allocation, Lifetime &lifetime) const {
    ArrayRef<AllocationAccess> uses = accesses.at(allocation);
    Operation *first = stepOf(uses.front().op);
    Operation *last = stepOf(uses.back().op);
    while (!first->getBlock()->findAncestorOpInBlock(*last))
      first = first->getParentOp();
    Block *scope = first->getBlock();
    last = scope->findAncestorOpInBlock(*last);
    auto bytes = static_cast<int64_t>(lifetime.allocation.getBytes());
    if (loopDepth(scope) > 0 && !isRewrittenEachRound(uses, bytes, scope, facts)) {
      for (Operation *outer = scope->getParentOp(); outer; outer = outer->getParentOp())
        if (isLoop(outer))
          first = last = lifetime.keptThrough = outer;
    }
    lifetime.start = first;
    lifetime.first = spans.at(first).first;
    lifetime.last = spans.at(last).second;
  }

private:
  static Operation *stepOf(Operation *op) {
    Operation *inlined = op->getParentOfType<ascend::InlineFunctionOp>();
    return inlined ? inlined : op;
  }

  void add(ascend::InstructionOp op) {
    if (op.getInfo().unit > isa::Unit::FIX && op.getInfo().unit != isa::Unit::LOADSTORE)
      return;
    // An instruction reads its sources before it writes.
    for (bool writes : {false, true})
      forEachInput(op, [&](std::string_view name, Value input) {
        if (writes != (name == "dst" || name == "c"))
          return;
        for (unsigned allocation : facts.allocationsOf(input))
          if (allocation < lifetimes.byAllocation.size())
            add(allocation, {op, writes});
      });
  }

  void add(unsigned allocation, AllocationAccess access) {
    accesses[allocation].push_back(access);
    Operation *op = stepOf(access.op);
    auto [entry, isNew] = lifetimes.steps.try_emplace(op);
    MemoryStep &step = entry->second;
    if (isNew) {
      isa::Unit unit = access.op.getInfo().unit;
      step.pipe =
          op != access.op || unit > isa::Unit::FIX ? isa::Pipe::V : static_cast<isa::Pipe>(unit);
      ++count;
      for (Operation *outer = op; outer != function; outer = outer->getParentOp())
        spans.try_emplace(outer, count, count).first->second.second = count;
    }
    if (!llvm::is_contained(step.allocations, allocation))
      step.allocations.push_back(allocation);
    Lifetime &lifetime = lifetimes.byAllocation[allocation];
    lifetime.firstUse = lifetime.firstUse ? lifetime.firstUse : op;
    lifetime.lastUse = op;
  }

  ascend::FunctionOp function;
  ValueFacts facts;
  Lifetimes &lifetimes;
  DenseMap<unsigned, SmallVector<AllocationAccess>> accesses;
  /// The first and the last step within an operation.
  DenseMap<Operation *, std::pair<int, int>> spans;
  int count = 0;
};

} // namespace

Lifetimes::Lifetimes(ascend::KernelOp kernel) {
  for (auto allocation : kernel.getOps<ascend::AllocationOp>())
    byAllocation.push_back(
        {allocation, parseEnum<isa::Memory>(allocation.getMemory()).value_or(isa::Memory::gm)});
  std::vector<ProgramUses> programs;
  for (auto function : kernel.getOps<ascend::FunctionOp>())
    programs.emplace_back(function, *this);

  for (auto [index, lifetime] : llvm::enumerate(byAllocation)) {
    if (!lifetime.firstUse)
      continue;
    ProgramUses *home = nullptr;
    bool isReachedFromOutside = false;
    for (ProgramUses &program : programs) {
      if (program.has(lifetime.memory))
        home = &program;
      else
        isReachedFromOutside |= program.reaches(index);
    }
    // Program order says nothing about when another core comes.
    if (home && !isReachedFromOutside) {
      home->measure(index, lifetime);
    } else {
      lifetime.first = 1;
      lifetime.last = std::max(home ? home->stepCount() : 1, 1);
    }
  }
}

LogicalResult recordLifetimes(ModuleOp module, const Options &) {
  for (auto kernel : module.getOps<ascend::KernelOp>()) {
    Lifetimes lifetimes(kernel);
    OpBuilder builder(kernel);
    for (auto [index, lifetime] : llvm::enumerate(lifetimes.byAllocation)) {
      if (!lifetime.firstUse)
        continue;
      builder.setInsertionPointAfter(lifetime.allocation);
      builder.create<ascend::LifetimeOp>(
          builder.getFusedLoc({lifetime.firstUse->getLoc(), lifetime.lastUse->getLoc()}),
          lifetime.allocation.getName(), index, lifetime.first, lifetime.last);
    }
  }
  return success();
}

} // namespace tlasim::compiler
