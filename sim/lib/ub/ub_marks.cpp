// How the UB-to-UB instructions spread marks. Masks lie in UB with eight lanes to a byte, so these
// instructions also keep track of which bits of an undefined byte are sure all the same.

#include "defined/core_shadow.h"
#include "ub/ub_instruction.h"

namespace tlasim::sim {

using isa::Address;
using isa::Memory;
using isa::Opcode;

namespace {

/// What is undefined of one lane.
struct Doubt {
  uint64_t bits = 0;
  Mark mark = kDefined;

  Doubt operator|(const Doubt &other) const {
    return {bits | other.bits, std::max(mark, other.mark)};
  }
  /// For a result that depends on all bits.
  Doubt smeared() const { return {bits != 0 ? ~uint64_t{0} : 0, mark}; }
};

class UbSpreader {
public:
  UbSpreader(const isa::Command &command, isa::LocationId location, Mark scalar,
             const CoreMemory &memory)
      : in(command), location(location), scalar{scalar != kDefined ? ~uint64_t{0} : 0, scalar},
        memory(memory), shadow(*memory.shadow), ub(shadow.of(Memory::ub)) {}

  void run() {
    for (repeat = 0; repeat < in.repeats; ++repeat) {
      using enum Opcode;
      // clang-format off
      switch (in.opcode) {
      case UbCmp: case UbCmpS: compare(); break;
      case UbReduceAdd: case UbReduceMax: case UbReduceMin: reduce(); break;
      case UbCompress: compress(); break;
      default: spreadByLane();
      }
      // clang-format on
    }
  }

private:
  Doubt read(Address address, int64_t bytes) const {
    Reading reading{location, Memory::ub, address, /*overReads=*/true};
    Doubt doubt;
    if (bytes == 0 || shadow.isDefined(reading, bytes))
      return doubt;
    std::array<Mark, sizeof(uint64_t)> marks{};
    shadow.read(reading, bytes, marks.data());
    for (int64_t i = 0; i < bytes; ++i) {
      auto offset = static_cast<size_t>(address.offset() + i);
      uint64_t sure = offset < shadow.sureBits.size() ? shadow.sureBits[offset] : 0;
      if (marks[i] != kDefined)
        doubt = doubt | Doubt{(~sure & 0xFF) << 8 * i, marks[i]};
    }
    return doubt;
  }

  void write(Address address, int64_t bytes, Doubt doubt) const {
    if (doubt.bits == 0)
      return ub.fill(address.offset(), bytes, kDefined);
    shadow.sureBits.resize(ub.capacity);
    std::array<Mark, sizeof(uint64_t)> marks{};
    for (int64_t i = 0; i < bytes; ++i, doubt.bits >>= 8) {
      marks[i] = (doubt.bits & 0xFF) != 0 ? doubt.mark : kDefined;
      shadow.sureBits[address.offset() + i] = ~doubt.bits;
    }
    ub.write(address.offset(), bytes, marks.data());
  }

  Doubt read(const UbSide &side, int64_t lane) const {
    return read(side.at(repeat, lane * side.width), side.width);
  }

  uint64_t valueOf(const UbSide &side, int64_t lane) const {
    uint64_t value = 0;
    std::memcpy(&value, memory.at(Memory::ub, side.at(repeat, lane * side.width)), side.width);
    return value;
  }

  Doubt choiceOf(int64_t lane) const {
    Doubt byte = in.bits ? read(*in.bits + lane / 8, 1) : Doubt();
    return Doubt{byte.bits >> lane % 8 & 1, byte.mark}.smeared();
  }

  Doubt shifted(Doubt a) const {
    auto count = std::min<uint64_t>(*in.scalar, 63);
    int unused = 64 - isa::bitsOf(in.type);
    if (in.opcode == Opcode::UbShlS)
      a.bits <<= count;
    else if (isa::isSigned(in.type))
      a.bits = static_cast<int64_t>(a.bits << unused) >> unused >> count;
    else
      a.bits >>= count;
    return a | scalar;
  }

  /// A sure zero decides an `and`, and a sure one an `or`.
  Doubt bitwise(int64_t lane) const {
    Doubt a = read(in.a, lane), b = read(in.b, lane), both = a | b;
    uint64_t flip = in.opcode == Opcode::UbOr ? ~uint64_t{0} : 0;
    both.bits &= (a.bits | (valueOf(in.a, lane) ^ flip)) & (b.bits | (valueOf(in.b, lane) ^ flip));
    return both;
  }

  Doubt gather(int64_t lane) const {
    Doubt offset = read(in.b, lane);
    if (offset.bits == 0)
      return read(in.gathered(repeat, lane, memory), in.dst.width);
    shadow.escapes.add({in.opcode, location, offset.mark, "indices"});
    return {};
  }

  Doubt resultOf(int64_t lane) const {
    using enum Opcode;
    // clang-format off
    switch (in.opcode) {
    case UbCopy: case UbNot: return read(in.a, lane);
    case UbAnd: case UbOr: return bitwise(lane);
    case UbShlS: case UbShrS: return shifted(read(in.a, lane));
    case UbSelect: return choiceOf(lane) | read(in.chooses(lane, memory) ? in.a : in.b, lane);
    case UbBroadcast: return read(in.a, lane / isa::elementsPerBlock(in.type));
    case UbGather: return gather(lane);
    default: return (read(in.a, lane) | read(in.b, lane) | scalar).smeared();
    }
    // clang-format on
  }

  bool readsOnlyDefinedLanes() const {
    bool holds = scalar.bits == 0 && !in.bits && in.opcode < Opcode::UbBroadcast;
    for (const UbSide *side : {&in.a, &in.b})
      in.forEachPiece(*side, repeat, [&](Address start, int64_t, int64_t bytes) {
        holds = holds && shadow.isDefined({location, Memory::ub, start, true}, bytes);
      });
    return holds;
  }

  void spreadByLane() const {
    if (readsOnlyDefinedLanes())
      return in.forEachPiece(in.dst, repeat, [&](Address start, int64_t, int64_t bytes) {
        ub.fill(start.offset(), bytes, kDefined);
      });
    in.forEachLane([&](int64_t lane) {
      write(in.dst.at(repeat, lane * in.dst.width), in.dst.width, resultOf(lane));
    });
  }

  void compare() const {
    for (int64_t byte = 0; byte < in.resultBytes; ++byte) {
      Doubt packed;
      for (int bit = 0; bit < 8; ++bit) {
        Doubt lane = resultOf(8 * byte + bit);
        packed = packed | Doubt{lane.bits & 1U << bit, lane.mark};
      }
      write(in.dst.at(repeat, byte), 1, packed);
    }
  }

  void reduce() const {
    Doubt all;
    in.forEachLane([&](int64_t lane) { all = all | read(in.a, lane); });
    write(in.dst.at(repeat, 0), in.resultBytes, all.smeared());
  }

  /// Nothing is sure from the place that the first undecided lane might take.
  void compress() {
    Doubt undecided;
    in.forEachLane([&](int64_t lane) {
      undecided = undecided | choiceOf(lane);
      if (undecided.bits == 0 && !in.chooses(lane, memory))
        return;
      write(in.dst.start + kept, in.dst.width, undecided | read(in.a, lane));
      kept += in.dst.width;
    });
  }

  const UbInstruction in;
  isa::LocationId location;
  Doubt scalar;
  const CoreMemory &memory;
  CoreShadow &shadow;
  ShadowMemory &ub;
  int64_t repeat = 0, kept = 0;
};

} // namespace

void spreadUb(const isa::Command &command, isa::LocationId location, Mark value,
              const CoreMemory &memory) {
  // What these two read or write depends on data, so their footprints do not tell.
  if (command.opcode != Opcode::UbGather && command.opcode != Opcode::UbCompress &&
      value == kDefined)
    if (Footprint footprint = ubFootprint(command); memory.shadow->readsOnlyDefined(footprint))
      return memory.shadow->fillWrites(footprint);
  UbSpreader(command, location, value, memory).run();
}

} // namespace tlasim::sim
