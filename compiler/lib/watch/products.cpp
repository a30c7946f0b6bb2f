#include "watch/products.h"

#include "lowering/provenance.h"
#include "watch/results.h"

#include <llvm/ADT/DenseSet.h>

namespace tlasim::compiler {

using namespace mlir;

namespace {

/// Constants are pooled, and rings put their signals between the operations of any statement.
bool belongsNowhere(Operation *op) {
  return mlir::isa<tla::ConstantOp, tla::CrossFlagOp, tla::CrossSetOp, flow::YieldOp>(op);
}

bool isPartOf(Value part, Value whole) {
  while (part && part != whole)
    part = viewedTile(part);
  return static_cast<bool>(part);
}

/// Also through the views of it.
Operation *firstAccessOf(Value view) {
  Operation *first = nullptr;
  view.getParentBlock()->walk([&](Operation *op) {
    bool isAccess = !isMemoryEffectFree(op) && llvm::any_of(op->getOperands(), [&](Value operand) {
      return isPartOf(operand, view);
    });
    first = isAccess ? op : nullptr;
    return isAccess ? WalkResult::interrupt() : WalkResult::advance();
  });
  return first;
}

/// Finds the products of one staging.
class Collector {
public:
  Collector(SourceMap &map, const Statement &statement, ArrayRef<Operation *> ops, size_t depth,
            std::vector<Product> &products)
      : map(map), staging{statement, ops, depth, {}}, products(products) {
    for (Operation *op : ops) {
      if (statement.hasBody())
        members.insert(op);
      else
        op->walk([&](Operation *inner) { members.insert(inner); });
    }
  }

  void collect(bool isUnrolledAlone) {
    if (collectFromHeader())
      return;
    for (const auto &[name, value] : findResults(map, staging, isUnrolledAlone)) {
      if (mlir::isa<tla::TensorType>(value.getType()))
        addResultTile(value, name);
      else if (name != "_")
        products.push_back({name, value, after(value.getDefiningOp())});
    }
    for (Operation *op : members)
      if (writtenTensor(op) && !covered.contains(op))
        addWrite(op);
  }

private:
  static OpBuilder::InsertPoint before(Operation *op) {
    return {op->getBlock(), op->getIterator()};
  }
  static OpBuilder::InsertPoint after(Operation *op) {
    return {op->getBlock(), std::next(op->getIterator())};
  }

  /// A `for` gives its indices, and an `if` or `while` its condition.
  bool collectFromHeader() {
    if (statement.keyword == "for") {
      if (auto loop = dyn_cast<flow::ForOp>(ops.back())) {
        auto [indices, place] = findIndices(map, loop);
        for (const auto &[name, value] : indices)
          products.push_back({name, value, {loop.getBody(), place}});
      }
      return true;
    }
    if (statement.keyword != "if" && statement.keyword != "elif" && statement.keyword != "while")
      return false;
    auto branch = llvm::find_if(llvm::reverse(ops), llvm::IsaPred<flow::IfOp, flow::WhileOp>);
    if (branch != ops.rend())
      products.push_back({"condition", (*branch)->getOperand(0), before(*branch)});
    return true;
  }

  /// A tile is shown once, when the statement has filled it or waited for it.
  void addResultTile(Value tile, const std::string &name) {
    Operation *made = tile.getDefiningOp(), *last = nullptr;
    for (Operation *op : members) {
      Value written = writtenTensor(op);
      if (!written || !isPartOf(written, tile))
        continue;
      covered.insert(op);
      if (crossesCores(op))
        products.push_back({name, written, after(op), op});
      else
        last = op;
    }
    if (last != nullptr)
      return products.push_back({name, tile, after(endOf(last, made->getBlock())), last});
    if (made->getParentOfType<tla::VecFuncOp>() ||
        llvm::any_of(covered, [&](Operation *op) { return isPartOf(writtenTensor(op), tile); }))
      return;
    if (cast<tla::TensorType>(tile.getType()).getMemory() == isa::Memory::gm)
      return products.push_back({name, tile, after(made), nullptr, firstAccessOf(tile)});
    auto wait = llvm::find_if(llvm::reverse(ops), llvm::IsaPred<tla::CrossWaitOp, tla::WaitFlagOp>);
    if (wait != ops.rend() && !isAwaitedToBeFilled(tile))
      products.push_back({name, tile, after((*wait)->isBeforeInBlock(made) ? made : *wait), *wait});
  }

  /// As a ring's slot is by its producer. Its consumer's vector functions may write it too.
  bool isAwaitedToBeFilled(Value tile) const {
    return llvm::any_of(tile.getUsers(), [&](Operation *user) {
      return !members.contains(user) && writtenTensor(user) == tile &&
             !mlir::isa<tla::ScalarStoreOp>(user) && !user->getParentOfType<tla::VecFuncOp>();
    });
  }

  /// What holds the operation in this block, or else in its core's region.
  static Operation *endOf(Operation *op, Block *block) {
    while (op->getBlock() != block && !mlir::isa<tla::CubeOp, tla::VectorOp>(op->getParentOp()))
      op = op->getParentOp();
    return op;
  }

  void addWrite(Operation *op) {
    Value tile = writtenTensor(op);
    std::string name =
        map.nameOfTile(tile, op, [&](Operation *made) { return members.contains(made); });
    if (auto store = dyn_cast<tla::ScalarStoreOp>(op)) {
      bool isTarget = map.callsOf(op).size() == staging.depth && statement.targets.size() == 1 &&
                      statement.targets.front().ends_with(']');
      return products.push_back(
          {isTarget ? statement.targets.front() : name, store.getValue(), after(op)});
    }
    products.push_back({name, tile, after(op), op});
  }

  SourceMap &map;
  Staging staging;
  const Statement &statement = staging.statement;
  ArrayRef<Operation *> ops = staging.ops;
  llvm::SetVector<Operation *> &members = staging.members;
  std::vector<Product> &products;
  /// The writes that are shown as part of a result.
  DenseSet<Operation *> covered;
};

class ProductFinder {
public:
  ProductFinder(SourceMap &map, const std::string &file, int line)
      : map(map), file(file), statement(map.statementAt(file, line)) {}

  void search(Block &block) {
    SmallVector<Operation *> open;
    size_t openDepth = 0;
    auto close = [&] {
      if (!open.empty())
        Collector(map, statement, open, openDepth, products).collect(isUnrolledAlone(block));
      open.clear();
    };
    for (Operation &op : block) {
      if (belongsNowhere(&op))
        continue;
      size_t depth = depthOf(&op);
      // tla.get_thread_binding opens regions that hold the statements after it too.
      if (depth > 0 && !statement.hasBody() && mlir::isa<tla::VectorOp, tla::VecFuncOp>(op) &&
          !holdsNoOtherLine(&op))
        depth = 0;
      if (!open.empty() && (depth != openDepth ||
                            sharedCalls(map.callsOf(&op), map.callsOf(open.back())) + 1 < depth))
        close();
      if (depth > 0) {
        open.push_back(&op);
        openDepth = depth;
      }
      if (op.getNumRegions() == 0 || (depth > 0 && !statement.hasBody()))
        continue;
      // A header ends with the operation that holds its body, or with one of its own `and`.
      if (depth > 0 && (op.getNumResults() == 0 || !isUsedByHeader(&op)))
        close();
      for (Region &region : op.getRegions())
        if (depth == 0 || open.empty())
          search(region.front());
    }
    close();
  }

  std::vector<Product> products;

private:
  /// The number of calls up to and with the statement; 0 if it did not lead to the operation.
  size_t depthOf(Operation *op) {
    for (auto [index, frame] : llvm::enumerate(map.callsOf(op)))
      if (frame.line >= statement.first && frame.line <= statement.last && frame.file == file)
        return index + 1;
    return 0;
  }

  bool holdsNoOtherLine(Operation *op) {
    return !op->walk([&](Operation *inner) {
                return belongsNowhere(inner) || depthOf(inner) > 0 ? WalkResult::advance()
                                                                   : WalkResult::interrupt();
              }).wasInterrupted();
  }

  /// Whether it only computes a part of the header, whereas a body has lines of its own.
  bool isUsedByHeader(Operation *op) {
    return holdsNoOtherLine(op) &&
           llvm::all_of(op->getUsers(), [&](Operation *user) { return depthOf(user) > 0; });
  }

  /// Whether it feeds itself in an unrolled loop where no other line makes an operation.
  bool isUnrolledAlone(Block &block) {
    auto [header, end] = map.statementsOf(file).loopAround(statement);
    if (!statement.readsItsTarget || header == nullptr)
      return false;
    const std::set<int> &staged = map.stagedLines.at(file);
    if (std::any_of(staged.upper_bound(header->last), staged.upper_bound(end),
                    [&](int line) { return line < statement.first || line > statement.last; }))
      return false;
    const std::vector<Frame> &around = map.callsOf(block.getParentOp());
    return around.empty() || around.back().file != file || around.back().line < header->first ||
           around.back().line > header->last;
  }

  SourceMap &map;
  const std::string &file;
  Statement statement;
};

} // namespace

bool crossesCores(Operation *op) {
  auto copy = dyn_cast_or_null<tla::CopyOp>(op);
  if (!copy)
    return false;
  isa::Memory from = copy.getSrc().getType().getMemory(), to = copy.getDst().getType().getMemory();
  return (from == isa::Memory::l0c && to == isa::Memory::ub) ||
         (from == isa::Memory::ub && to == isa::Memory::l1);
}

std::vector<Product> findProducts(SourceMap &map, const std::string &file, int line) {
  ProductFinder finder(map, file, line);
  finder.search(*map.kernel.getBody());
  return std::move(finder.products);
}

} // namespace tlasim::compiler
