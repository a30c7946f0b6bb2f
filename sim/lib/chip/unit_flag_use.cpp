#include "chip/unit_flag_use.h"

#include "sim/fault.h"
#include "support/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;

namespace {

int64_t unitFlagOperand(const isa::Command &command) {
  if (isMmad(command)) {
    auto mmad = command.as<isa::op::Mmad>();
    return std::min({mmad.m, mmad.k, mmad.n}) > 0 ? mmad.unitFlag : 0;
  }
  if (command.opcode != Opcode::CopyL0CToGm && command.opcode != Opcode::CopyL0CToL1 &&
      command.opcode != Opcode::CopyL0CToUb)
    return 0;
  auto copy = command.as<isa::op::CopyL0CToL1>();
  return std::min(copy.m, copy.n) > 0 ? copy.unitFlag : 0;
}

// Whole fractals on both sides, or a copy of the true rows would leave the padding full for ever.
void selectFractals(int64_t offset, int64_t rows, boost::dynamic_bitset<> &blocks) {
  constexpr int64_t kRowBytes = isa::kFractalRows * 4;
  auto blockCount = static_cast<int64_t>(blocks.size());
  int64_t end = offset + roundUp(rows, isa::kFractalRows) * kRowBytes;
  int64_t first = std::clamp<int64_t>(offset / kUnitFlagBytes, 0, blockCount);
  int64_t last = std::min(ceilDiv(end, kUnitFlagBytes), blockCount);
  if (first < last)
    blocks.set(first, last - first, true);
}

} // namespace

UnitFlag unitFlagOf(const isa::Command &command) {
  int64_t flag = unitFlagOperand(command);
  if (flag != 0 && flag != 2 && flag != 3)
    throw Fault(traces::FindingKind::operand,
                fmt::format("the unit flag is {}, but must be 0, 2 or 3", flag));
  return static_cast<UnitFlag>(flag);
}

void selectFlaggedBlocks(const isa::Command &command, boost::dynamic_bitset<> &blocks) {
  blocks.reset();
  if (isMmad(command)) {
    auto mmad = command.as<isa::op::Mmad>();
    selectFractals(mmad.c.offset(),
                   roundUp(mmad.m, isa::kFractalRows) * ceilDiv(mmad.n, isa::kFractalRows), blocks);
    return;
  }
  auto copy = command.as<isa::op::CopyL0CToL1>();
  for (int64_t group = 0; group < ceilDiv(copy.n, isa::kFractalRows); ++group)
    selectFractals(copy.src.offset() + group * copy.srcStride, copy.m, blocks);
}

} // namespace tlasim::sim
