#include "watch/source_map.h"

#include "encoding/line_table.h"
#include "lowering/provenance.h"
#include "lowering/tables.h"

#include <algorithm>

namespace tlasim::compiler {

using namespace mlir;

size_t sharedCalls(const std::vector<Frame> &a, const std::vector<Frame> &b) {
  auto isSame = [](const Frame &x, const Frame &y) { return x.line == y.line && x.file == y.file; };
  return std::ranges::mismatch(a, b, isSame).in1 - a.begin();
}

Value viewedTile(Value tile) {
  Operation *op = tile.getDefiningOp();
  return isa_and_present<tla::TileViewOp, tla::GetTileOp, tla::RelaxOp>(op) ? op->getOperand(0)
                                                                            : Value();
}

SourceMap::SourceMap(tla::KernelOp kernel, const Sources &sources)
    : kernel(kernel), sources(sources) {
  kernel.walk([&](Operation *op) {
    for (const Frame &frame : callsOf(op))
      stagedLines[frame.file].insert(frame.line);
  });
}

const std::vector<Frame> &SourceMap::callsOf(Operation *op) {
  auto [entry, isNew] = calls.try_emplace(op->getLoc().getAsOpaquePointer());
  if (isNew) {
    entry->second = framesOf(op->getLoc());
    std::ranges::reverse(entry->second);
  }
  return entry->second;
}

const Statements &SourceMap::statementsOf(const std::string &file) {
  auto source = sources.find(file);
  std::string_view text = source == sources.end() ? std::string_view() : source->second;
  return statements.try_emplace(file, file, text).first->second;
}

Statement SourceMap::statementAt(const std::string &file, int line) {
  const Statement *found = statementsOf(file).at(line);
  return found != nullptr ? *found : Statement{line, line};
}

std::string SourceMap::variableOf(Operation *op, size_t skipped) {
  ArrayRef<Frame> frames = callsOf(op);
  for (const Frame &frame : llvm::reverse(frames.drop_front(std::min(skipped, frames.size())))) {
    Statement statement = statementAt(frame.file, frame.line);
    if (statement.keyword.empty() && !statement.targets.empty())
      return statement.targets.size() == 1 ? statement.targets.front() : "";
  }
  return "";
}

std::string SourceMap::nameOfTile(Value tile, Operation *user,
                                  function_ref<bool(Operation *)> isHidden) {
  for (Value view = tile; view && view.getDefiningOp() != nullptr; view = viewedTile(view)) {
    Operation *op = view.getDefiningOp();
    if (isHidden(op))
      continue;
    if (std::string name = variableOf(op, sharedCalls(callsOf(op), callsOf(user))); !name.empty())
      return name;
  }
  Value root = findRoots(tile).front();
  if (auto argument = dyn_cast<BlockArgument>(root))
    return argumentName(kernel, argument.getArgNumber());
  auto allocate = root.getDefiningOp<tla::AllocateOp>();
  return allocate ? allocate.getName().str() : "tile";
}

} // namespace tlasim::compiler
