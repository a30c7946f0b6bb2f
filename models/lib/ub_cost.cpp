#include "ub_cost.h"

#include "isa/chips.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tlasim::models {

using isa::kBlockBytes;
using isa::Opcode;
namespace op = isa::op;

namespace {

constexpr int64_t kRepeatBlocks = isa::kVectorBytes / kBlockBytes;

UbClass ubClassOf(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
  case UbDiv: case UbExp: case UbLog: case UbSqrt: return UbClass::special;
  case UbReduceAdd: case UbReduceMax: case UbReduceMin: return UbClass::reduce;
  case UbGather: return UbClass::gather;
  case UbCompress: return UbClass::compress;
  default: return UbClass::simple;
  }
  // clang-format on
}

/// The blocks that one repeat asks of UB. A group serves one read and one write in a turn, and
/// a bank only one of the two.
class BankDemand {
public:
  explicit BankDemand(const UbVectorTiming &timing) : timing(timing) {}

  void add(isa::Address start, int64_t stride, int64_t blocks, bool isWrite) {
    for (int64_t i = 0; i < (stride == 0 ? 1 : blocks); ++i) {
      auto offset = static_cast<uint64_t>(start.offset() + i * stride);
      uint64_t group = offset / kBlockBytes & (timing.bankGroups - 1);
      uint64_t bank = offset >> std::countr_zero<uint64_t>(timing.bankSpanBytes) & (kBanks - 1);
      turns = std::max({turns, ++byGroup[isWrite ? 1 : 0][group], ++byBank[group][bank]});
    }
  }

  uint8_t turns = 0;

private:
  static constexpr size_t kBanks = 4;

  const UbVectorTiming &timing;
  std::array<std::array<uint8_t, kMostBankGroups>, 2> byGroup{};
  std::array<std::array<uint8_t, kBanks>, kMostBankGroups> byBank{};
};

/// The first repeat stands for all.
int bankTurns(const UbVectorTiming &timing, const isa::Command &command) {
  auto in = command.as<op::UbAdd>();
  int64_t dstBlocks = kRepeatBlocks, aBlocks = kRepeatBlocks;
  if (command.opcode == Opcode::UbCast) {
    int to = isa::bitsOf(in.type), from = isa::bitsOf(command.as<op::UbCast>().from);
    dstBlocks = kRepeatBlocks * to / std::max(to, from);
    aBlocks = kRepeatBlocks * from / std::max(to, from);
  }
  BankDemand demand(timing);
  if (command.opcode != Opcode::UbDup && command.opcode != Opcode::UbBroadcast)
    demand.add(in.a, in.aBlock, aBlocks, false);
  if (isa::hasSecondSource(command.opcode) && in.b != in.a)
    demand.add(in.b, in.bBlock, kRepeatBlocks, false);
  if (command.opcode != Opcode::UbCmp && command.opcode != Opcode::UbCmpS)
    demand.add(in.dst, in.dstBlock, dstBlocks, true);
  return demand.turns;
}

} // namespace

Cost ubCost(const UbVectorTiming &timing, const isa::Command &command) {
  auto in = command.as<op::UbDup>();
  if (in.repeats < 1)
    return {timing.startCycles};
  UbClass kind = ubClassOf(command.opcode);
  const UbVectorTiming::Class &rate = timing.classes[static_cast<size_t>(kind)];
  double each = isa::bitsOf(in.type) <= 16 ? rate.b16Cycles : rate.b32Cycles;
  if (kind <= UbClass::special)
    each += std::max(bankTurns(timing, command) - std::ceil(each), 0.0) * timing.conflictCycles;
  return {timing.startCycles + static_cast<int64_t>(std::ceil(each * in.repeats)),
          rate.latencyCycles};
}

} // namespace tlasim::models
