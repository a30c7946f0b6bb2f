#include "check/drain_bounds.h"

#include "chip/pipe_buffer.h"
#include "support/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

namespace {

/// The tensor's columns after the last of the copy. Empty unless it was passed as such fractals.
std::optional<int64_t> columnsAfter(const isa::op::CopyL0CToGm &copy, const Run &run) {
  auto owner = static_cast<size_t>(copy.dst.owner());
  if (owner >= run.launch.arguments.size() || run.kernel.arguments[owner].type != copy.to)
    return std::nullopt;
  const isa::Layout &layout = run.launch.arguments[owner].layout;
  if (layout.tag != isa::LayoutTag::zN || copy.dstStride < 1 ||
      isa::bytesOf(copy.to, layout.stride.back()) != copy.dstStride)
    return std::nullopt;
  int64_t first = copy.dst.offset() / copy.dstStride * isa::elementsPerBlock(copy.to);
  return layout.coord[1] + layout.origin[1] - (first + copy.n);
}

} // namespace

void checkDrainBounds(const Operation &operation, Run &run) {
  if (operation.command.opcode != isa::Opcode::CopyL0CToGm || run.kernel.arch != isa::Arch::dav2201)
    return;
  auto copy = operation.command.as<isa::op::CopyL0CToGm>();
  int64_t group = std::min(isa::elementsPerBlock(copy.to), isa::kFractalRows);
  if (copy.format != isa::FixpipeFormat::nz || copy.n % group == 0 ||
      isInPipeBuffer(run.kernel, copy.dst))
    return;
  std::optional<int64_t> after = columnsAfter(copy, run);
  if (after && *after <= 0)
    return;
  traces::Finding *finding = run.findings.report(
      {traces::FindingKind::out_of_bounds,
       after ? traces::Severity::error : traces::Severity::warning, operation.location});
  if (finding == nullptr)
    return;
  finding->message = fmt::format(
      "the Ascend 910B writes zN of {} in groups of {} columns, so this copy of {} columns also "
      "overwrites the next {}{}",
      nameOf(copy.to), group, copy.n, roundUp(copy.n, group) - copy.n,
      after ? "" : ", which may not be padding");
  finding->locations = {run.findings.locate(operation.location, "", operation.occasion)};
  finding->fix = fmt::format("end the tile at a multiple of {} columns, or write RowMajor", group);
}

} // namespace tlasim::sim
