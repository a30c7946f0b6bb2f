#include "chip/unit_flags.h"

#include "sim/fault.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;

namespace {

enum UnitFlag : int64_t { Off = 0, Keep = 2, Flip = 3 };

constexpr int64_t kFlaggedBytes = 512;
/// Sixteen 32-bit accumulators.
constexpr int64_t kRowBytes = 64;

bool isMmad(const isa::Command &command) {
  return command.opcode == Opcode::Mmad || command.opcode == Opcode::MmadMx;
}

int64_t unitFlagOf(const isa::Command &command) {
  if (isMmad(command))
    return command.as<isa::op::Mmad>().unitFlag;
  bool isFixpipe = command.opcode == Opcode::CopyL0CToGm || command.opcode == Opcode::CopyL0CToL1 ||
                   command.opcode == Opcode::CopyL0CToUb;
  return isFixpipe ? command.as<isa::op::CopyL0CToL1>().unitFlag : Off;
}

} // namespace

UnitFlags::UnitFlags(int64_t l0cBytes) : full(l0cBytes / kFlaggedBytes), selected(full) {
  cube.blocks = fixpipe.blocks = full;
}

bool UnitFlags::isUsedBy(const isa::Command &command) {
  int64_t flag = unitFlagOf(command);
  if (flag != Off && flag != Keep && flag != Flip)
    throw Fault(traces::FindingKind::operand,
                fmt::format("the unit flag is {}, but must be 0, 2 or 3", flag));
  return flag != Off;
}

bool UnitFlags::await(const isa::Command &command, Process &pipe) {
  select(command);
  Side &other = isMmad(command) ? fixpipe : cube;
  if (isMmad(command) ? selected.intersects(full) : !selected.is_subset_of(full)) {
    other.waiter.add(pipe, pipe.now());
    return false;
  }
  if (other.firstBlockAt > pipe.now() && selected.intersects(other.blocks)) {
    pipe.wakeAt(other.firstBlockAt);
    return false;
  }
  return true;
}

void UnitFlags::start(const isa::Command &command, Timing &timing) {
  Side &own = isMmad(command) ? cube : fixpipe;
  const Side &other = isMmad(command) ? fixpipe : cube;
  Cycle perBlock = 1 + (timing.released - timing.start) / std::max<int64_t>(selected.count(), 1);
  if (selected.intersects(other.blocks)) {
    Cycle delay = std::max<Cycle>(other.lastBlockAt + perBlock - timing.released, 0);
    timing.released += delay;
    timing.end += delay;
  }
  if (unitFlagOf(command) != Flip)
    return;
  full ^= selected;
  own.blocks = selected;
  // An mmad's results reach L0C one latency late; fixpipe frees a block as soon as it has read it.
  Cycle lag = isMmad(command) ? timing.end - timing.released : 0;
  own.firstBlockAt = timing.start + perBlock + lag;
  own.lastBlockAt = timing.released + lag;
  own.waiter.wakeAt(own.firstBlockAt);
}

void UnitFlags::select(const isa::Command &command) {
  selected.reset();
  if (isMmad(command)) {
    auto mmad = command.as<isa::op::Mmad>();
    selectFractals(mmad.c.offset(),
                   roundUp(mmad.m, isa::kFractalRows) * ceilDiv(mmad.n, isa::kFractalRows));
    return;
  }
  auto copy = command.as<isa::op::CopyL0CToL1>();
  for (int64_t group = 0; group < ceilDiv(copy.n, isa::kFractalRows); ++group)
    selectFractals(copy.src.offset() + group * copy.srcStride, copy.m);
}

// Whole fractals on both sides, or a copy of the true rows would leave the padding full for ever.
void UnitFlags::selectFractals(int64_t offset, int64_t rows) {
  auto blockCount = static_cast<int64_t>(selected.size());
  int64_t end = offset + roundUp(rows, isa::kFractalRows) * kRowBytes;
  int64_t first = std::clamp<int64_t>(offset / kFlaggedBytes, 0, blockCount);
  int64_t last = std::min(ceilDiv(end, kFlaggedBytes), blockCount);
  if (first < last)
    selected.set(first, last - first, true);
}

} // namespace tlasim::sim
