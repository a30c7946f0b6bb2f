#include "watch/products.h"

#include "lowering/provenance.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include <algorithm>

namespace tlasim::compiler {

using namespace mlir;

namespace {

bool isTile(Value value) { return mlir::isa<tla::TensorType>(value.getType()); }

bool holdsNumbers(Value value) {
  return mlir::isa<tla::TensorType, tla::VectorType, tla::MaskType>(value.getType()) ||
         tla::scalarDType(value.getType());
}

/// Constants are pooled, and rings put their signals between the operations of any statement.
bool belongsNowhere(Operation *op) {
  return mlir::isa<tla::ConstantOp, tla::CrossFlagOp, tla::CrossSetOp, flow::YieldOp>(op);
}

bool isPartOf(Value part, Value whole) {
  while (part && part != whole)
    part = viewedTile(part);
  return static_cast<bool>(part);
}

/// The operations that one pass of Python through a statement made, in one block.
class Staging {
public:
  /// The statement is the last of each operation's first `depth` calls.
  Staging(SourceMap &map, const Statement &statement, ArrayRef<Operation *> ops, size_t depth,
          std::vector<Product> &products)
      : map(map), statement(statement), ops(ops), depth(depth), products(products) {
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
    SmallVector<Value> results = isUnrolledAlone ? resultsOfEachTurn() : SmallVector<Value>();
    if (results.empty())
      results = findResults();
    for (auto [value, name] : llvm::zip(results, namesOf(results))) {
      if (isTile(value))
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

  bool isDirect(Operation *op) const { return map.callsOf(op).size() == depth; }

  /// A `for` gives its index, and an `if` or `while` its condition.
  bool collectFromHeader() {
    if (statement.keyword == "for" && statement.targets.size() == 1) {
      if (auto loop = dyn_cast<flow::ForOp>(ops.back()))
        products.push_back({statement.targets.front(), loop.getBody()->getArgument(0),
                            before(&loop.getBody()->front())});
      return true;
    }
    if (statement.keyword != "if" && statement.keyword != "elif" && statement.keyword != "while")
      return false;
    auto branch = llvm::find_if(llvm::reverse(ops), llvm::IsaPred<flow::IfOp, flow::WhileOp>);
    if (branch != ops.rend())
      products.push_back({"condition", (*branch)->getOperand(0), before(*branch)});
    return true;
  }

  /// What later statements use, and what the last operation gives for nobody.
  SmallVector<Value> findResults() const {
    SmallVector<Value> results;
    for (Operation *op : ops) {
      if (statement.hasBody() && op->getNumRegions() > 0)
        continue;
      auto leaves = [&](Value value) {
        return llvm::any_of(value.getUsers(), [&](Operation *by) { return !members.contains(by); });
      };
      bool isGiven = llvm::any_of(op->getResults(), leaves) || op == ops.back();
      // The unused half of a pair keeps its place among the targets.
      for (Value value : op->getResults())
        if (holdsNumbers(value) &&
            (leaves(value) || (isGiven && value.use_empty() && op->getNumRegions() == 0)))
          results.push_back(value);
    }
    return results;
  }

  /// Each turn of an unrolled `total = total + x` hands its result to the next, and only the
  /// repetition shows where one ends.
  SmallVector<Value> resultsOfEachTurn() const {
    SmallVector<Value> results;
    if (ops.back()->getNumResults() != 1 || !holdsNumbers(ops.back()->getResult(0)))
      return results;
    auto isAlike = [](Operation *a, Operation *b) {
      return a->getName() == b->getName() && a->getLoc() == b->getLoc() &&
             a->getNumResults() == b->getNumResults();
    };
    size_t period = 1;
    while (ops.size() % period != 0 ||
           !std::equal(ops.begin() + period, ops.end(), ops.begin(), isAlike))
      ++period;
    for (size_t end = period; end <= ops.size(); end += period)
      results.push_back(ops[end - 1]->getResult(0));
    return results;
  }

  std::vector<std::string> namesOf(ArrayRef<Value> results) const {
    const std::vector<std::string> &targets = statement.targets;
    // A helper may return its values in any order.
    bool areInOrder = llvm::all_of(results, [&](Value value) {
      return isDirect(value.getDefiningOp()) && !targets.empty() &&
             results.size() % targets.size() == 0;
    });
    std::vector<std::string> names;
    for (auto [index, value] : llvm::enumerate(results)) {
      bool isLikeLast =
          isTile(value) ? isTile(results.back()) : value.getType() == results.back().getType();
      if (targets.size() == 1 ? isLikeLast : areInOrder)
        names.push_back(targets[index % targets.size()]);
      else
        names.push_back(innerNameOf(value.getDefiningOp()));
    }
    return names;
  }

  std::string innerNameOf(Operation *op) const {
    std::string name = map.variableOf(op, depth);
    if (name.empty() && statement.keyword == "return")
      name = map.callsOf(op)[depth - 1].function;
    return name.empty() ? op->getName().stripDialect().str() : name;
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
      return products.push_back({name, tile, after(made)});
    auto wait = llvm::find_if(llvm::reverse(ops), llvm::IsaPred<tla::CrossWaitOp, tla::WaitFlagOp>);
    if (wait != ops.rend() && !isAwaitedToBeFilled(tile))
      products.push_back({name, tile, after((*wait)->isBeforeInBlock(made) ? made : *wait), *wait});
  }

  /// As a ring's slot is by its producer.
  bool isAwaitedToBeFilled(Value tile) const {
    return llvm::any_of(tile.getUsers(), [&](Operation *user) {
      return !members.contains(user) && writtenTensor(user) == tile;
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
      bool isTarget = isDirect(op) && statement.targets.size() == 1;
      return products.push_back(
          {isTarget ? statement.targets.front() : name, store.getValue(), after(op)});
    }
    products.push_back({name, tile, after(op), op});
  }

  SourceMap &map;
  const Statement &statement;
  ArrayRef<Operation *> ops;
  size_t depth;
  std::vector<Product> &products;
  /// With those inside them, in program order.
  SetVector<Operation *> members;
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
        Staging(map, statement, open, openDepth, products).collect(isUnrolledAlone(block));
      open.clear();
    };
    for (Operation &op : block) {
      if (belongsNowhere(&op))
        continue;
      size_t depth = depthOf(&op);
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

  /// Whether it only computes a part of the header, whereas a body has lines of its own.
  bool isUsedByHeader(Operation *op) {
    return !op->walk([&](Operation *inner) {
                return belongsNowhere(inner) || depthOf(inner) > 0 ? WalkResult::advance()
                                                                   : WalkResult::interrupt();
              }).wasInterrupted() &&
           llvm::all_of(op->getUsers(), [&](Operation *user) { return depthOf(user) > 0; });
  }

  bool isUnrolledAlone(Block &block) {
    const Statement *header =
        statement.readsItsTarget ? map.statementsOf(file).loopAround(statement) : nullptr;
    if (header == nullptr)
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
