// The 910B's vector instructions, a repeat at a time, since one may read what the last has written.

#include "ub/ub_instruction.h"
#include "values/finite.h"
#include "values/lane_tags.h"

namespace tlasim::sim {
namespace {

using isa::Address;
using isa::Memory;
using isa::Opcode;

class UbTracer {
public:
  UbTracer(const isa::Command &command, Tag scalar, const TagMemory &memory, Births &births)
      : in(command), memory(memory), births(births), width(in.dst.width),
        work{in.opcode, in.type, &a, in.b.width != 0 || in.scalar ? &b : nullptr} {
    a.clearTags();
    b.clearTags();
    if (!in.scalar)
      return;
    if (scalar == 0 && in.opcode == Opcode::UbDup)
      scalar = births.constant(in.type, *in.scalar);
    for (int64_t at = 0; at < isa::kVectorBytes; at += width)
      std::memcpy(&b.values.bytes[at], &*in.scalar, width);
    b.tags().fill(0, kRegisterBytes, scalar);
  }

  void run() {
    if (in.opcode == Opcode::UbGather || in.opcode == Opcode::UbCompress) {
      // The tags go first, as the result may overwrite what steers them.
      for (repeat = 0; repeat < in.repeats; ++repeat)
        in.opcode == Opcode::UbGather ? gather() : compress();
      return executeUb(in.command, memory.values);
    }
    for (repeat = 0; repeat < in.repeats; ++repeat) {
      work.repeat = repeat;
      isa::Command one = oneRepeat();
      if (in.opcode == Opcode::UbBroadcast) {
        executeUb(one, memory.values);
        for (const CoreMemory &plane : memory.planes)
          executeUb(one, plane);
        continue;
      }
      take(in.a, a);
      take(in.b, b);
      if (in.opcode == Opcode::UbSelect)
        select();
      executeUb(one, memory.values);
      tagResult();
    }
  }

private:
  TagPointer tagsAt(Address address) const { return memory.at(Memory::ub, address); }
  const std::byte *valuesAt(Address address) const { return memory.values.at(Memory::ub, address); }

  isa::Command oneRepeat() const {
    constexpr size_t kDst = 0, kRepeats = 2, kA = 7, kB = 10;
    isa::Command one = in.command;
    one.operands[kRepeats] = 1;
    for (auto [operand, side] : {std::pair{kDst, &in.dst}, {kA, &in.a}, {kB, &in.b}})
      if (side->width != 0)
        one.operands[operand] = side->at(repeat, 0).bits();
    return one;
  }

  void take(const UbSide &side, TaggedLanes &lanes) const {
    in.forEachPiece(side, repeat, [&](Address start, int64_t byte, int64_t bytes) {
      lanes.take(byte, valuesAt(start), tagsAt(start), bytes);
    });
  }

  /// Leaves the tags of the chosen lanes with a.
  void select() {
    if (a.tags().any(kRegisterBytes) || b.tags().any(kRegisterBytes))
      in.forEachLane([&](int64_t lane) {
        if (!in.chooses(lane, memory.values))
          a.tags().copy(lane * width, b.tags(), lane * width, width);
      });
  }

  void tagResult() {
    if (in.resultBytes != 0)
      return reduce();
    in.forEachPiece(in.dst, repeat, [&](Address start, int64_t byte, int64_t bytes) {
      TagPointer tags = tagsAt(start);
      const std::byte *values = valuesAt(start);
      if (in.opcode == Opcode::UbDup)
        return tags.copy(0, b.tags(), byte, bytes);
      if (in.opcode == Opcode::UbCopy || in.opcode == Opcode::UbSelect)
        return tags.copy(0, a.tags(), byte, bytes);
      if (in.opcode != Opcode::UbCast)
        return work.tagLanes(byte / width, bytes / width, values, tags, births);
      tags.fill(0, bytes, 0);
      isa::DType from = in.command.as<isa::op::UbCast>().from;
      if (holdsNonFinite(in.type, values, bytes))
        for (int64_t at = 0; at < bytes; at += width)
          tags.fill(at, width, work.ofCast(from, (byte + at) / width, values + at, births));
    });
  }

  /// Also for a comparison, whose bits have no tags.
  void reduce() {
    Address result = in.dst.at(repeat, 0);
    tagsAt(result).fill(0, in.resultBytes, 0);
    if (in.opcode < Opcode::UbReduceAdd || !holdsNonFinite(in.type, valuesAt(result), width))
      return;
    std::vector<Tagged> lanes;
    in.forEachLane([&](int64_t lane) { lanes.push_back(a.read(in.type, lane)); });
    tagsAt(result).fill(0, width, work.ofReduction(lanes, valuesAt(result), births));
  }

  void gather() {
    in.forEachLane([&](int64_t lane) {
      a.tags().copy(lane * width, tagsAt(in.gathered(repeat, lane, memory.values)), 0, width);
    });
    in.forEachPiece(in.dst, repeat, [&](Address start, int64_t byte, int64_t bytes) {
      tagsAt(start).copy(0, a.tags(), byte, bytes);
    });
  }

  void compress() {
    take(in.a, a);
    in.forEachLane([&](int64_t lane) {
      if (!in.chooses(lane, memory.values))
        return;
      tagsAt(in.dst.start).copy(kept, a.tags(), lane * width, width);
      kept += width;
    });
  }

  TaggedLanes a, b;
  const UbInstruction in;
  const TagMemory &memory;
  Births &births;
  int64_t width;
  LaneWork work;
  int64_t repeat = 0, kept = 0;
};

} // namespace

void traceUb(const isa::Command &command, Tag scalar, const TagMemory &memory, Births &births) {
  UbTracer(command, scalar, memory, births).run();
}

} // namespace tlasim::sim
