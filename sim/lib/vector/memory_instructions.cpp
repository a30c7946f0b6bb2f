#include "vector/memory_instructions.h"

#include "sim/fault.h"

#include <fmt/core.h>

#include <utility>

namespace tlasim::sim {

using isa::Address;
using isa::kBlockBytes;
using isa::kVectorBytes;
namespace op = isa::op;

namespace {

constexpr int64_t kBlocks = kVectorBytes / kBlockBytes;
constexpr int64_t kMaskBytes = kVectorBytes / 8;

struct LoadShape {
  Move move;
  int64_t bytes, alignment;
};

LoadShape shapeOf(isa::LoadDist dist, int64_t width) {
  using enum isa::LoadDist;
  // clang-format off
  switch (dist) {
  case unaligned: return {Move::Load, kVectorBytes, width};
  case broadcast: return {Move::LoadBroadcast, width, width};
  case upsample: return {Move::LoadUpsample, kVectorBytes / 2, kBlockBytes};
  case unpack: return {Move::LoadUnpack, kVectorBytes / 2, kBlockBytes};
  case element_to_block:
    return {Move::LoadElementToBlock, kBlocks * width, std::min(kBlocks * width, kBlockBytes)};
  case block: return {Move::LoadBlocks, kBlockBytes, kBlockBytes};
  default: return {Move::Load, kVectorBytes, kBlockBytes};
  }
  // clang-format on
}

RegisterId strideInBlocks(int64_t stride) {
  constexpr int64_t kLimit = 0xFFFF * kBlockBytes;
  if (stride < 0 || stride > kLimit)
    throw Fault(traces::FindingKind::operand,
                fmt::format("a block stride must be 0 to {} bytes, but is {}", kLimit, stride));
  if (stride % kBlockBytes != 0)
    throw Fault(traces::FindingKind::misaligned,
                fmt::format("a block stride must be a multiple of 32 bytes, but is {}", stride));
  return stride / kBlockBytes;
}

Box ubBox(Address start, int64_t bytes, Box::Axis repeat = {}) {
  return {isa::Memory::ub, start, bytes, {repeat, {}}};
}

class AccessTranslator {
public:
  AccessTranslator(StepBuilder &builder, AccessLog &log, const Machine *machine)
      : builder(builder), log(log), machine(machine) {}

  void translate(const isa::Command &command) {
    using enum isa::Opcode;
    // clang-format off
    switch (command.opcode) {
    case VLoad: return load(command.as<op::VLoad>());
    case VLoadPair: return loadPair(command.as<op::VLoadPair>());
    case VLoadBlocks: return loadBlocks(command.as<op::VLoadBlocks>());
    case VGather: return gather(command.as<op::VGather>());
    case VStore: return store(command.as<op::VStore>());
    case VStoreBlocks: return storeBlocks(command.as<op::VStoreBlocks>());
    case PLoad: return loadMask(command.as<op::PLoad>());
    case PStore: return storeMask(command.as<op::PStore>());
    case Store: return storeScalar(command.as<op::Store>());
    case VSpill: case PSpill: return spill(command.as<op::VSpill>(), command.opcode == PSpill);
    case VReload: case PReload: return reload(command.as<op::VReload>(), command.opcode == PReload);
    default: return; // Steps run in program order, so `mem_bar` has none.
    }
    // clang-format on
  }

  bool needsData = false;

private:
  static constexpr RegisterId kScratch = StepBuilder::kScratch;

  void read(const Box &box, bool overReads = true) {
    log.add(box, AccessKind::Read, overReads);
    builder.readFrom(log.instruction().location, box.start);
  }

  void load(const op::VLoad &in) {
    int width = laneBytes(in.type);
    LoadShape shape = shapeOf(in.dist, width);
    log.requireAligned(in.src, shape.alignment);
    read(ubBox(in.src, shape.bytes), shape.bytes > width);
    builder.move(shape.move, width, {.dst = builder.result(in.dst), .immediate = in.src.offset()});
  }

  void loadPair(const op::VLoadPair &in) {
    constexpr RegisterId kSecond = kScratch + 1;
    log.requireAligned(in.src, kBlockBytes);
    read(ubBox(in.src, 2 * kVectorBytes));
    builder.move(Move::Load, 1, {.dst = kScratch, .immediate = in.src.offset()});
    builder.move(Move::Load, 1, {.dst = kSecond, .immediate = in.src.offset() + kVectorBytes});
    builder.move(
        Move::Deinterleave, laneBytes(in.type),
        {.dst = builder.result(in.even), .a = kScratch, .b = kSecond, .c = builder.result(in.odd)});
  }

  void loadBlocks(const op::VLoadBlocks &in) {
    RegisterId stride = strideInBlocks(in.stride);
    log.requireAligned(in.src, kBlockBytes);
    read(ubBox(in.src, kBlockBytes, {kBlocks, in.stride}));
    builder.move(Move::LoadBlocks, 1,
                 {.dst = builder.result(in.dst), .b = stride, .immediate = in.src.offset()});
  }

  void gather(const op::VGather &in) {
    needsData = machine == nullptr;
    if (needsData)
      return;
    log.requireAligned(in.src, kBlockBytes);
    LaneMask lanes = readMask(in.mask);
    const std::byte *indices = (*machine)[builder.input(in.indices)];
    int64_t width = laneBytes(in.type);
    Register gathered{};
    for (int64_t i = 0; i < std::min(isa::lanesOf(in.type), isa::lanesOf(isa::DType::i32)); ++i) {
      if (!lanes.test(i * width))
        continue;
      Address element = in.src + lane<int32_t>(indices, i) * width;
      log.add(ubBox(element, width), AccessKind::Read);
      std::memcpy(&gathered.bytes[i * width], machine->ub + element.offset(), width);
    }
    if (builder.marks != nullptr)
      builder.marks->gather(in, log.instruction().location,
                            builder.input(StepBuilder::maskId(in.mask)));
    machine->registers[builder.result(in.dst)] = gathered;
  }

  void store(const op::VStore &in) {
    using enum isa::StoreDist;
    int width = laneBytes(in.type);
    log.requireAligned(in.dst,
                       in.dist == unaligned || in.dist == first_element ? width : kBlockBytes);
    RegisterId value = builder.input(in.value);
    if (in.dist == first_element)
      return storeBytes(in.dst, value, 0, width);

    bool packs = in.dist == pack_b16 || in.dist == pack_b32;
    if (packs) {
      width = in.dist == pack_b16 ? 2 : 4;
      builder.move(Move::Pack, width, {.dst = kScratch, .a = std::exchange(value, kScratch)});
    }
    int64_t shrink = packs ? 2 : 1;
    readMask(in.mask).forEachStretch(width, [&](int64_t begin, int64_t end) {
      storeBytes(in.dst + begin / shrink, value, begin / shrink, (end - begin) / shrink);
    });
    spoilUndecided(in.mask, width, width / shrink,
                   [&](int64_t at) { return in.dst + at / shrink; });
  }

  void storeBlocks(const op::VStoreBlocks &in) {
    RegisterId stride = strideInBlocks(in.stride);
    log.requireAligned(in.dst, kBlockBytes);
    RegisterId value = builder.input(in.value);
    readMask(in.mask).forEachStretch(laneBytes(in.type), [&](int64_t begin, int64_t end) {
      if (RegisterId whole = end / kBlockBytes; begin == 0 && whole > 0) {
        log.add(ubBox(in.dst, kBlockBytes, {whole, in.stride}), AccessKind::Write);
        builder.move(Move::StoreBlocks, 1,
                     {.a = value, .b = stride, .c = whole, .immediate = in.dst.offset()});
        begin = whole * kBlockBytes;
      }
      while (begin < end) {
        int64_t block = begin / kBlockBytes, stop = std::min(end, (block + 1) * kBlockBytes);
        storeBytes(in.dst + (block * in.stride + begin % kBlockBytes), value, begin, stop - begin);
        begin = stop;
      }
    });
    spoilUndecided(in.mask, laneBytes(in.type), laneBytes(in.type), [&](int64_t at) {
      return in.dst + (at / kBlockBytes * in.stride + at % kBlockBytes);
    });
  }

  /// Where a store's mask is undefined, so are the bytes that the lane may or may not overwrite.
  template <class F> void spoilUndecided(int64_t operand, int width, int64_t bytes, F addressOf) {
    RegisterId mask = StepBuilder::maskId(operand);
    RegisterMarks *marks = builder.marks;
    if (marks == nullptr || builder.known(mask) != nullptr || marks->isDefined(mask))
      return;
    ShadowMemory &ub = marks->shadow.of(isa::Memory::ub);
    for (int64_t at = 0; at < kVectorBytes; at += width)
      if (int64_t offset = addressOf(at).offset();
          (*marks)[mask][at] != kDefined && offset >= 0 && offset + bytes <= ub.capacity)
        ub.fill(offset, bytes, (*marks)[mask][at]);
  }

  /// Bytes outside the mask are not even rewritten, since another thread may own them.
  void storeBytes(Address dst, RegisterId value, int64_t firstByte, int64_t bytes) {
    log.add(ubBox(dst, bytes), AccessKind::Write);
    builder.move(bytes == kVectorBytes ? Move::Store : Move::StorePart, 1,
                 {.a = value,
                  .b = static_cast<RegisterId>(firstByte),
                  .c = static_cast<RegisterId>(bytes),
                  .immediate = dst.offset()});
  }

  void storeScalar(const op::Store &in) {
    log.requireAligned(in.dst, laneBytes(in.type));
    builder.move(Move::Splat, 8, {.dst = kScratch, .immediate = in.value}, builder.scalarMark);
    storeBytes(in.dst, kScratch, 0, laneBytes(in.type));
  }

  void loadMask(const op::PLoad &in) {
    log.requireAligned(in.src, kBlockBytes);
    read(ubBox(in.src, kMaskBytes));
    builder.move(
        Move::LoadMask, 1,
        {.dst = builder.result(StepBuilder::maskId(in.dst)), .immediate = in.src.offset()});
  }

  void storeMask(const op::PStore &in) {
    log.requireAligned(in.dst, kBlockBytes);
    log.add(ubBox(in.dst, kMaskBytes), AccessKind::Write);
    builder.move(Move::StoreMask, 1,
                 {.a = builder.input(StepBuilder::maskId(in.value)), .immediate = in.dst.offset()});
  }

  void spill(const op::VSpill &in, bool isMask) {
    builder.copy(StepBuilder::spillId(in.slot, isMask),
                 isMask ? StepBuilder::maskId(in.value) : in.value);
  }

  void reload(const op::VReload &in, bool isMask) {
    builder.copy(isMask ? StepBuilder::maskId(in.dst) : in.dst,
                 StepBuilder::spillId(in.slot, isMask));
  }

  /// No lanes, if they cannot be known yet.
  LaneMask readMask(int64_t operand) {
    std::optional<LaneMask> lanes = builder.read(StepBuilder::maskId(operand));
    needsData = !lanes;
    return lanes.value_or(LaneMask{});
  }

  StepBuilder &builder;
  AccessLog &log;
  const Machine *machine;
};

} // namespace

bool translateAccess(StepBuilder &builder, AccessLog &log, const isa::Command &command,
                     const Machine *machine) {
  AccessTranslator translator(builder, log, machine);
  translator.translate(command);
  return !translator.needsData;
}

} // namespace tlasim::sim
