#include "index/index_checker.h"

#include "chip/occasion.h"
#include "chip/run.h"
#include "isa/wrap.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;

namespace {

/// The first of a copy's counts that is below one, if any.
std::optional<size_t> emptyCountOf(const isa::Command &command) {
  using enum Opcode;
  size_t first = 2, last = 3;
  // clang-format off
  switch (command.opcode) {
  case CopyGmToUb: case CopyUbToGm: case CopyUbToL1: case CopyGmToL1:
  case LoadL0AMatrix: case LoadL0BMatrix: break;
  case LoadL0A: case LoadL0B: case LoadL0ATransposed: case LoadL0BTransposed: last = 2; break;
  case CopyGmToL1Nd2Nz: case CopyGmToL1Dn2Nz:
  case CopyL1ToL0A: case CopyL1ToL0B: first = 3; last = 4; break;
  case CopyL0CToGm: case CopyL0CToL1: case CopyL0CToUb: first = 4; last = 5; break;
  default: return std::nullopt;
  }
  // clang-format on
  for (size_t count : {first, last})
    if (command.operands[count] < 1)
      return count;
  return std::nullopt;
}

} // namespace

IndexChecker::IndexChecker(Run &run)
    : run(run), interpreters(static_cast<size_t>(run.placement.clusters) * kCoresPerCluster) {
  run.vectorUnit.listen(run.wraps.emplace(run.kernel, run.findings));
}

void IndexChecker::blockStarts(CoreId core, Interpreter &interpreter) {
  interpreters[core.number()] = &interpreter;
  interpreter.wraps = &*run.wraps;
}

void IndexChecker::dispatched(CoreId core, const Operation &operation, double,
                              const ExecutionContext &, std::span<const Interpreter::ActiveLoop>) {
  if (operation.isSync)
    return;
  const Interpreter &interpreter = *interpreters[core.number()];
  if (interpreter.follower)
    run.wraps->dispatch(operation, interpreter);
  if (!run.kernel.remarks.empty())
    reportFoldedWraps(operation);
  if (std::optional<size_t> count = emptyCountOf(operation.command))
    explainEmpty(operation, *count, interpreter);
}

void IndexChecker::reportFoldedWraps(const Operation &operation) {
  const isa::Command &command = operation.command;
  std::span<const isa::Instruction> callee;
  if (command.opcode == Opcode::CallSimd || command.opcode == Opcode::CallSimt)
    callee = run.kernel.functions[command.operands[0]].code;
  for (const isa::Remark &remark : run.kernel.remarks)
    if (remark.kind == isa::RemarkKind::index_wrap &&
        (remark.use == operation.location ||
         std::ranges::count(callee, remark.use, &isa::Instruction::location) > 0))
      run.wraps->report(remark, operation.occasion);
}

const isa::Argument *IndexChecker::tensorOf(const isa::Command &copy) const {
  bool writes = copy.opcode == Opcode::CopyUbToGm || copy.opcode == Opcode::CopyL0CToGm;
  if (!writes && copy.pipe() != isa::Pipe::MTE2)
    return nullptr;
  int64_t owner = isa::Address(copy.operands[writes ? 0 : 1]).owner();
  return owner >= 0 && owner < std::ssize(run.kernel.arguments) ? &run.kernel.arguments[owner]
                                                                : nullptr;
}

void IndexChecker::explainEmpty(const Operation &copy, size_t count,
                                const Interpreter &interpreter) {
  const isa::Instruction *instruction = instructionOf(copy, interpreter);
  const isa::Argument *tensor = tensorOf(copy.command);
  // The shares of a pipe buffer are the compiler's own.
  if (instruction == nullptr || (tensor != nullptr && tensor->bytesPerBlock != 0))
    return;
  for (const isa::Remark &remark : run.kernel.remarks)
    if (remark.kind == isa::RemarkKind::empty_copy && remark.use == copy.location) {
      if (!remark.text.empty()) // else it excuses the copy
        reportEmpty(copy, remark.cause, remark.text);
      return;
    }
  std::optional<OutsideTileFinder> &finder = finders[copy.occasion.core.isCube() ? 0 : 1];
  if (!finder)
    finder.emplace(interpreter.function());
  if (std::optional<OutsideTile> tile = finder->find(instruction->operands[count], interpreter))
    reportEmpty(copy, tile->view, isa::describeOutside(tile->start, tile->room));
}

void IndexChecker::reportEmpty(const Operation &copy, isa::LocationId view,
                               const std::string &where) {
  FindingLog &log = run.findings;
  traces::Finding *finding =
      log.report({traces::FindingKind::empty_copy, traces::Severity::warning, copy.location, view});
  if (finding == nullptr)
    return;
  std::string side;
  if (const isa::Argument *tensor = tensorOf(copy.command)) {
    finding->buffer = tensor->name;
    side = fmt::format(" {} '{}'", copy.pipe == isa::Pipe::MTE2 ? "from" : "to", tensor->name);
  }
  finding->message = fmt::format(
      "a copy{} moves nothing, since its tile lies outside the tensor: it {}", side, where);
  finding->fix = "check the tile's coordinates and the loop's bounds: tile_view counts tiles, and "
                 "get_tile elements. If the tile may be empty, put the copy under an `if`";
  finding->locations.push_back(log.locate(copy.location, "copies nothing", copy.occasion));
  if (view != copy.location)
    finding->locations.push_back(log.locate(view, "cuts the tile"));
}

} // namespace tlasim::sim
