// Staging records no assignments, so a statement's results are told from how its values are used.

#include "watch/results.h"

#include <algorithm>

namespace tlasim::compiler {

using namespace mlir;

namespace {

bool holdsNumbers(Value value) {
  return mlir::isa<tla::TensorType, tla::VectorType, tla::MaskType>(value.getType()) ||
         tla::scalarDType(value.getType());
}

/// Python makes all members of these tuples, whichever of them the statement picks.
std::optional<size_t> placeInTuple(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto extent = dyn_cast<tla::ExtentOp>(op))
    return extent.getIndex();
  if (auto thread = dyn_cast<tla::ThreadIdxOp>(op))
    return thread.getAxis();
  if (op->getNumResults() == 2 && op->getNumRegions() == 0)
    return cast<OpResult>(value).getResultNumber();
  return std::nullopt;
}

size_t numbersInField(tla::ExtentOp extent) {
  auto field = isa::kLayoutFields<int64_t>[static_cast<size_t>(extent.getField())];
  return (extent.getTensor().getType().getLayout().*field).size();
}

/// The 1 of `x.shape[1]`.
std::optional<size_t> finalSubscript(StringRef expression) {
  size_t number = 0;
  if (!expression.consume_back("]") || expression.rsplit('[').second.getAsInteger(10, number))
    return std::nullopt;
  return number;
}

/// The values that no later one of these operations takes, or that are also used beyond them.
SmallVector<Value> looseEnds(ArrayRef<Operation *> ops, function_ref<bool(Operation *)> isInside) {
  SmallVector<Value> ends;
  for (Operation *op : ops)
    for (Value value : op->getResults())
      if (holdsNumbers(value) &&
          (value.use_empty() ? !placeInTuple(value) : !llvm::all_of(value.getUsers(), isInside)))
        ends.push_back(value);
  return ends;
}

class ResultFinder {
public:
  ResultFinder(SourceMap &map, const Staging &staging)
      : map(map), staging(staging), ops(staging.ops), targets(staging.statement.targets),
        expression(staging.statement.expression),
        ends(looseEnds(ops, [&](Operation *op) { return isOwn(op); })) {
    llvm::copy_if(ends, std::back_inserter(used), [](Value value) { return !value.use_empty(); });
  }

  std::vector<NamedValue> find(bool isUnrolledAlone) const {
    if (staging.statement.keyword == "with")
      return positionInGrid();
    SmallVector<Value> turns = isUnrolledAlone ? resultsOfEachTurn() : SmallVector<Value>();
    if (!turns.empty())
      return named(turns, true);
    if (targets.size() > 1)
      return ofSeveralTargets();
    if (!used.empty())
      return named(used, true);
    SmallVector<Value> unused = unusedResults();
    return named(unused, unused.size() == 1 || (isDirect(ops.back()) && !isSubscripted()));
  }

private:
  /// Under a mutex guard, what a statement computes has moved out and what it writes has not.
  bool isOwn(Operation *op) const {
    if (staging.members.contains(op))
      return true;
    const std::vector<Frame> &calls = map.callsOf(op), &own = map.callsOf(ops.back());
    if (!op->getParentOfType<tla::MutexGuardOp>() || calls.size() < staging.depth ||
        sharedCalls(calls, own) + 1 < staging.depth)
      return false;
    const Frame &frame = calls[staging.depth - 1];
    return frame.file == own[staging.depth - 1].file && frame.line >= staging.statement.first &&
           frame.line <= staging.statement.last;
  }

  bool isDirect(Operation *op) const { return map.callsOf(op).size() == staging.depth; }
  bool isSubscripted() const { return expression.ends_with("]"); }

  /// Of `with tla.Kernel(...) as (bx, by)`.
  std::vector<NamedValue> positionInGrid() const {
    if (targets.empty() || ends.size() < targets.size() ||
        llvm::none_of(ops, llvm::IsaPred<tla::LaunchOp>))
      return {};
    return named(ArrayRef(ends).take_back(targets.size()), true);
  }

  std::vector<NamedValue> ofSeveralTargets() const {
    if (std::vector<NamedValue> members = unpackedTuple(); !members.empty())
      return members;
    // A helper may return its values in any order.
    auto areInOrder = [&](ArrayRef<Value> values) {
      return !staging.statement.unpacks || llvm::all_of(values, [&](Value value) {
        return isDirect(value.getDefiningOp()) && !placeInTuple(value);
      });
    };
    if (!used.empty() && used.size() % targets.size() == 0)
      return named(used, areInOrder(used));
    if (ends.size() == targets.size())
      return named(ends, areInOrder(ends));
    return named(used.empty() ? unusedResults() : used, false);
  }

  /// As in `m, n = x.origin_shape`, where an extent that is known while compiling has no value.
  std::vector<NamedValue> unpackedTuple() const {
    SmallVector<Value> members = lastTuple();
    if (!staging.statement.unpacks || isSubscripted() || members.empty() || !isDirect(ops.back()))
      return {};
    if (auto extent = dyn_cast<tla::ExtentOp>(ops.back());
        extent && (expression.ends_with(")") || numbersInField(extent) != targets.size()))
      return {};
    // Those of earlier turns of an unrolled loop.
    SmallVector<Value> all;
    for (Value value : used)
      if (value.getDefiningOp()->getName() == ops.back()->getName() &&
          !llvm::is_contained(members, value))
        all.push_back(value);
    all.append(members);
    std::vector<NamedValue> results;
    for (Value value : all)
      if (size_t place = *placeInTuple(value); place < targets.size())
        results.push_back({targets[place], value});
    return results;
  }

  /// The members of the tuple that was made last; none if something else was.
  SmallVector<Value> lastTuple() const {
    SmallVector<Value> members;
    for (Operation *op : llvm::reverse(ops)) {
      if (op->getNumResults() == 0 || op->getName() != ops.back()->getName())
        break;
      for (Value value : llvm::reverse(op->getResults())) {
        std::optional<size_t> place = placeInTuple(value);
        if (!place || (!members.empty() && place >= placeInTuple(members.front())))
          return members;
        members.insert(members.begin(), value);
      }
    }
    return members;
  }

  /// What the last operation gives for nobody, as for a variable that is there only to be watched.
  SmallVector<Value> unusedResults() const {
    Operation *last = ops.back();
    SmallVector<Value> members = lastTuple();
    if (members.empty()) {
      bool isGiven = last->getNumRegions() == 0 || (isDirect(last) && mlir::isa<flow::IfOp>(last));
      for (Value value : last->getResults())
        if (isGiven && holdsNumbers(value) && value.use_empty())
          members.push_back(value);
      return members;
    }
    auto extent = dyn_cast<tla::ExtentOp>(last);
    bool isNested = extent && numbersInField(extent) != extent.getTensor().getType().getRank();
    std::optional<size_t> picked = finalSubscript(expression);
    bool isPicked = picked && isDirect(last) && !isNested;
    llvm::erase_if(members, [&](Value value) {
      return isPicked ? placeInTuple(value) != picked : last->getNumResults() == 1;
    });
    return members;
  }

  /// Each turn of an unrolled `total = total + x` hands its result to the next, and only the
  /// repetition shows where one ends.
  SmallVector<Value> resultsOfEachTurn() const {
    SmallVector<Value> results;
    if (ops.back()->getNumResults() != 1 || !holdsNumbers(ops.back()->getResult(0)) ||
        placeInTuple(ops.back()->getResult(0)))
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

  /// An only target takes all that are like the last, as a list would.
  std::vector<NamedValue> named(ArrayRef<Value> values, bool goToTargets) const {
    std::vector<NamedValue> results;
    for (auto [index, value] : llvm::enumerate(values)) {
      Type type = value.getType(), last = values.back().getType();
      bool isLikeLast =
          type == last || (mlir::isa<tla::TensorType>(type) && mlir::isa<tla::TensorType>(last));
      bool isTarget = goToTargets && (targets.size() > 1 || (targets.size() == 1 && isLikeLast));
      results.push_back(
          {isTarget ? targets[index % targets.size()] : innerNameOf(value.getDefiningOp()), value});
    }
    return results;
  }

  std::string innerNameOf(Operation *op) const {
    std::string name = map.variableOf(op, staging.depth);
    if (name.empty() && staging.statement.keyword == "return")
      name = map.callsOf(op)[staging.depth - 1].function;
    return name.empty() ? op->getName().stripDialect().str() : name;
  }

  SourceMap &map;
  const Staging &staging;
  ArrayRef<Operation *> ops;
  const std::vector<std::string> &targets;
  StringRef expression;
  /// `used` are those of the `ends` that later statements use.
  SmallVector<Value> ends, used;
};

} // namespace

std::vector<NamedValue> findResults(SourceMap &map, const Staging &staging, bool isUnrolledAlone) {
  return ResultFinder(map, staging).find(isUnrolledAlone);
}

std::pair<std::vector<NamedValue>, Block::iterator> findIndices(SourceMap &map, flow::ForOp loop) {
  const std::vector<Frame> &frames = map.callsOf(loop);
  Statement header =
      frames.empty() ? Statement() : map.statementAt(frames.back().file, frames.back().line);
  Block &body = *loop.getBody();
  size_t count = header.keyword == "for" ? header.targets.size() : 0;
  // The body of a tla.Parallel starts by taking its round apart, from the last index to the first.
  SmallVector<Operation *> start;
  for (Operation &op : body) {
    if (count < 2 || op.getLoc() != loop.getLoc() || op.getNumResults() != 1)
      break;
    start.push_back(&op);
  }
  SmallVector<Value> ends =
      looseEnds(start, [&](Operation *op) { return llvm::is_contained(start, op); });
  if (count < 2 || ends.size() < count)
    return {{{count == 1 ? header.targets.front() : "index", body.getArgument(0)}}, body.begin()};
  std::vector<NamedValue> indices;
  for (auto [name, value] : llvm::zip(header.targets, llvm::reverse(ends)))
    indices.push_back({name, value});
  return {indices, std::next(start.back()->getIterator())};
}

} // namespace tlasim::compiler
