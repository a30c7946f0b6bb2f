#include "ub/ub_instruction.h"

#include "data/footprint_builder.h"
#include "isa/chips.h"
#include "sim/fault.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tlasim::sim {

using isa::kBlockBytes;
using isa::Memory;
using isa::Opcode;
namespace op = isa::op;

namespace {

constexpr int64_t kWordLanes = 64;
constexpr int64_t kOffsetBytes = sizeof(uint32_t);
constexpr int64_t kBroadcastElements = isa::kVectorBytes / kBlockBytes;

void addStretches(UbInstruction &in, uint64_t word, int64_t base) {
  if (in.lanes - base < kWordLanes)
    word &= (uint64_t{1} << (in.lanes - base)) - 1;
  while (word != 0) {
    int first = std::countr_zero(word), count = std::countr_one(word >> first);
    if (!in.enabled.empty() && in.enabled.back().first + in.enabled.back().count == base + first)
      in.enabled.back().count += count;
    else
      in.enabled.push_back({base + first, count});
    word = first + count == kWordLanes ? 0 : word >> (first + count) << (first + count);
  }
}

class UbDescriber {
public:
  explicit UbDescriber(const UbInstruction &in) : in(in), out(in.opcode) {}

  Footprint run() && {
    out.limit(in.repeats, isa::kMaxRepeats, "repeats");
    if (in.enabled.empty())
      out.refuse("the mask must enable a lane");
    if (in.opcode == Opcode::UbGather && in.dst.blockStride != kBlockBytes)
      out.refuse("the blocks of its result must follow each other");
    if (in.opcode == Opcode::UbBroadcast)
      addWhole(in.a, in.a.repeatStride, AccessKind::Read, kBlockBytes);
    else
      addLanes(in.a, AccessKind::Read);
    addLanes(in.b, AccessKind::Read);
    if (in.bits)
      addWhole({*in.bits}, in.lanes / 8, AccessKind::Read, kBlockBytes);
    if (in.resultBytes == 0)
      addLanes(in.dst, AccessKind::Write);
    else
      addWhole(in.dst, in.resultBytes, AccessKind::Write,
               in.opcode >= Opcode::UbReduceAdd && in.opcode <= Opcode::UbReduceMin ? in.resultBytes
                                                                                    : kBlockBytes);
    return out.take();
  }

  void requireAligned(isa::Address address, int64_t alignment) const {
    if (address.offset() % alignment != 0)
      throw Fault(traces::FindingKind::misaligned,
                  fmt::format("{} needs an address that is a multiple of {} bytes, but got {}",
                              isa::infoOf(in.opcode).mnemonic, alignment, address.offset()));
  }

private:
  Box::Axis axis(int64_t count, int64_t stride, std::string_view what, int64_t unit) const {
    if (count > 1 && stride > isa::maxUbStride(in.opcode))
      out.refuse(fmt::format("its {} are {} bytes apart, but can be at most {}", what, stride,
                             isa::maxUbStride(in.opcode)));
    return out.axis(Memory::ub, stride == 0 ? 1 : count, stride, what, unit);
  }

  void addWhole(const UbSide &side, int64_t bytes, AccessKind kind, int64_t alignment) {
    requireAligned(side.start, alignment);
    Box::Axis repeats = axis(in.repeats, side.repeatStride, "repeats", std::min(bytes, alignment));
    out.add({{Memory::ub, side.start, bytes, {repeats}}, kind, kind == AccessKind::Read});
  }

  void addLanes(const UbSide &side, AccessKind kind) {
    if (side.width == 0)
      return;
    requireAligned(side.start, kBlockBytes);
    Box::Axis repeats = axis(in.repeats, side.repeatStride, "repeats", kBlockBytes);
    axis(2, side.blockStride, "blocks", kBlockBytes);
    std::optional<Box> open;
    auto close = [&] {
      if (open)
        out.add({*open, kind, kind == AccessKind::Read});
    };
    in.forEachPiece(side, 0, [&](isa::Address start, int64_t, int64_t bytes) {
      if (open && open->bytes == bytes && start.offset() >= open->start.offset()) {
        Box::Axis &runs = open->axes[0];
        int64_t distance = start.offset() - open->start.offset();
        if (distance == 0)
          return;
        if (runs.count == 1 || distance == runs.count * runs.stride) {
          runs = {runs.count + 1, distance / runs.count};
          return;
        }
      }
      close();
      open = Box{Memory::ub, start, bytes, {Box::Axis(), repeats}};
    });
    close();
  }

  const UbInstruction &in;
  FootprintBuilder out;
};

} // namespace

UbInstruction::UbInstruction(const isa::Command &command)
    : command(command), opcode(command.opcode) {
  auto in = command.as<op::UbAdd>();
  type = in.type;
  repeats = in.repeats;
  lanes = isa::lanesOf(type);
  int64_t width = isa::bytesOf(type);
  dst = {in.dst, width, in.dstBlock, in.dstRepeat};
  a = {in.a, width, in.aBlock, in.aRepeat};
  if (isa::hasSecondSource(opcode))
    b = {in.b, width, in.bBlock, in.bRepeat};
  else if ((opcode >= Opcode::UbAddS && opcode <= Opcode::UbShrS) || opcode == Opcode::UbCmpS)
    scalar = command.as<op::UbAddS>().b;

  bool ignoresMask = false;
  switch (opcode) {
  case Opcode::UbDup:
    a = UbSide();
    scalar = command.as<op::UbDup>().value;
    break;
  case Opcode::UbCast:
    a.width = isa::bytesOf(command.as<op::UbCast>().from);
    lanes = isa::kVectorBytes / std::max(a.width, width);
    break;
  case Opcode::UbCmp:
  case Opcode::UbCmpS:
    resultBytes = dst.repeatStride = lanes / 8;
    ignoresMask = true;
    break;
  case Opcode::UbSelect:
    bits = command.as<op::UbSelect>().bits;
    break;
  case Opcode::UbReduceAdd:
    resultBytes = width;
    break;
  case Opcode::UbReduceMax:
  case Opcode::UbReduceMin:
    resultBytes = 2 * width;
    break;
  case Opcode::UbBroadcast:
    a = {in.a, width, kBlockBytes, kBroadcastElements * width};
    ignoresMask = true;
    break;
  case Opcode::UbGather:
    a = UbSide();
    b = {command.as<op::UbGather>().offsets, kOffsetBytes, kBlockBytes, lanes * kOffsetBytes};
    break;
  case Opcode::UbCompress: {
    auto compress = command.as<op::UbCompress>();
    bool byBits = compress.kept == isa::KeptLanes::bits;
    if (byBits)
      bits = compress.bits;
    resultBytes = isa::kVectorBytes / (byBits ? 1 : compress.kept <= isa::KeptLanes::odd ? 2 : 4);
    dst.repeatStride = resultBytes;
    ignoresMask = true;
    break;
  }
  default:
    break;
  }
  addStretches(*this, ignoresMask ? -1 : in.maskLow, 0);
  if (lanes > kWordLanes)
    addStretches(*this, ignoresMask ? -1 : in.maskHigh, kWordLanes);
}

bool UbInstruction::chooses(int64_t lane, const CoreMemory &memory) const {
  using enum isa::KeptLanes;
  if (this->bits)
    return (std::to_integer<int>(*memory.at(Memory::ub, *this->bits + lane / 8)) >> lane % 8 & 1) !=
           0;
  isa::KeptLanes kept = command.as<op::UbCompress>().kept;
  auto after = [&](isa::KeptLanes base) { return static_cast<int>(kept) - static_cast<int>(base); };
  return kept <= odd ? lane % 2 == after(even) : lane % 4 == after(fourth0);
}

isa::Address UbInstruction::gathered(int64_t repeat, int64_t lane, const CoreMemory &memory) const {
  int32_t offset = 0;
  std::memcpy(&offset, memory.at(Memory::ub, b.at(repeat, lane * kOffsetBytes)), kOffsetBytes);
  return command.as<op::UbGather>().a + offset;
}

Footprint ubFootprint(const isa::Command &command) {
  UbInstruction in(command);
  return in.repeats < 1 ? Footprint() : UbDescriber(in).run();
}

Footprint gatheredElements(const isa::Command &command, const CoreMemory &memory) {
  UbInstruction in(command);
  UbDescriber describer(in);
  describer.requireAligned(command.as<op::UbGather>().a, kBlockBytes);
  std::vector<int64_t> starts;
  for (int64_t repeat = 0; repeat < in.repeats; ++repeat)
    in.forEachLane([&](int64_t lane) {
      isa::Address element = in.gathered(repeat, lane, memory);
      describer.requireAligned(element, in.dst.width);
      starts.push_back(element.offset());
    });
  std::ranges::sort(starts);
  int64_t owner = command.as<op::UbGather>().a.owner();
  Footprint elements;
  for (int64_t start : starts) {
    Box *last = elements.empty() ? nullptr : &elements.back().box;
    if (last != nullptr && start <= last->start.offset() + last->bytes)
      last->bytes = start + in.dst.width - last->start.offset();
    else
      elements.push_back(
          {{Memory::ub, isa::Address::of(owner, start), in.dst.width}, AccessKind::Read});
  }
  // The compiler gathers unaligned registers, which may reach past their tile as any other does.
  for (Access &access : elements)
    access.overReads = true;
  return elements;
}

} // namespace tlasim::sim
