// Operations that move lanes without looking at their values.

#include "target910b/ub_lanes.h"

namespace tlasim::compiler::a2 {

using isa::Comparison;
using isa::kBlockBytes;
using isa::kVectorBytes;

namespace {

constexpr int64_t kRegisterBlocks = kVectorBytes / kBlockBytes;
constexpr int64_t kTableLanes = 64;

/// Whether vector instructions move lanes of this width.
bool isLaneWidth(int64_t width) { return width == 2 || width == 4; }

/// The place from the start of the block that it starts in.
Place alignedDown(Place place) {
  place.address = place.address & -kBlockBytes;
  place.isPlain = false;
  return place;
}

Index offsetInBlock(const Place &place) {
  return place.temporary == Place::kUserMemory ? place.address & (kBlockBytes - 1) : Index(0);
}

} // namespace

DType UbLanes::unsignedOf(int64_t width) {
  return *parseEnum<DType>(fmt::format("u{}", 8 * width));
}

void UbLanes::begin() {
  laneNumbers = fill(DType::i32, 0);
  for (int64_t bit = 1; bit < kTableLanes; bit *= 2) {
    Index lanes = 0;
    for (int64_t lane = 0; lane < kTableLanes; ++lane)
      lanes = lanes | Index((lane & bit) != 0 ? 1 : 0) << lane;
    issue({Opcode::UbAddS, DType::i32, laneNumbers, {laneNumbers}, {bit}, {}, {lanes}});
  }
}

Place UbLanes::apply(Opcode opcode, DType type, mlir::ArrayRef<Place> sources,
                     const Indices &scalars, const Words &mask) {
  Place dst = temporary(llvm::any_of(sources, std::mem_fn(&Place::varies)));
  issue({opcode, type, dst, {sources.begin(), sources.end()}, scalars, {}, mask});
  return dst;
}

Place UbLanes::fill(DType type, const Index &value, bool varies) {
  Place dst = temporary(varies);
  if (isa::bytesOf(type) == 1) {
    issue({Opcode::UbDup, DType::u16, dst, {}, {(value & UINT8_MAX) * 0x101}});
  } else if (isa::bytesOf(type) == 8) {
    for (int64_t word : {0, 1})
      issue({Opcode::UbDup,
             DType::u32,
             dst,
             {},
             {value >> 32 * word & int64_t{UINT32_MAX}},
             {},
             periodicLanes(2, word, 4)});
  } else {
    issue({Opcode::UbDup, type, dst, {}, {value}});
  }
  return dst;
}

void UbLanes::copy(const Place &dst, const Place &src, int64_t width, int64_t lanes,
                   const Words &mask) {
  if (mask.empty()) {
    int64_t bytes = width * lanes;
    return issue({Opcode::UbCopy,
                  DType::u16,
                  dst,
                  {src},
                  {},
                  {},
                  bytes == kVectorBytes ? Words() : firstLanes(bytes / 2, 2)});
  }
  if (width == 8)
    return copy(dst, src, 4, 2 * lanes, bothHalves(mask, width));
  Words words = mask;
  words.resize(everyLane(width).size(), 0);
  if (width > 1)
    return issue({Opcode::UbCopy, unsignedOf(width), dst, {src}, {}, {}, words});
  // Only a cast writes single bytes.
  for (int64_t half = 0; half * kVectorBytes / 2 < lanes; ++half) {
    Words part{words[2 * half], words[2 * half + 1]};
    issue({Opcode::UbCast,
           DType::u8,
           dst.half(half),
           {convert(DType::f16, DType::u8, src.half(half), part)},
           {DType::f16, isa::Rounding::rint, 1},
           {},
           part});
  }
}

void UbLanes::move(const Place &dst, const Place &src, int64_t width, int64_t lanes,
                   const Words &mask) {
  if (!redirect(src, dst, width, lanes, mask))
    copy(dst, src, width, lanes, mask);
}

Place UbLanes::copyOf(const Place &src, int64_t bytes) {
  Place dst = temporary(src.varies());
  copy(dst, src, 1, bytes);
  return dst;
}

Place UbLanes::forScalarUnit(const Place &src) {
  return src.temporary == Place::kUserMemory ? copyOf(src) : src;
}

Place UbLanes::forWholeRead(const Place &src) { return src.usedBytes ? copyOf(src) : src; }

Place UbLanes::select(const Enabled &mask, const Place &a, const Place &b) {
  bool varies = a.varies() || b.varies() || (mask.bits && mask.bits->varies());
  // Not through the scalar unit, where one undefined lane would spoil the whole mask.
  if (mask.bits && mask.width == 1)
    return selectBytes(*mask.bits, a, b, varies);
  if (mask.bits && mask.width == 8)
    return select(bitsOfHalves(*mask.bits), a, b);
  Place dst = temporary(varies);
  if (mask.bits) {
    issue({.opcode = Opcode::UbSelect,
           .type = mask.width == 2 ? DType::f16 : DType::f32,
           .dst = dst,
           .sources = {forWholeRead(a), forWholeRead(b)},
           .addresses = {*mask.bits},
           .oneByOne = mask.bits->varies()});
    return dst;
  }
  copy(dst, b, 1, kVectorBytes);
  copy(dst, a, mask.width, lanesOfWidth(mask.width), mask.words);
  return dst;
}

Place UbLanes::selectBytes(const Place &bits, const Place &a, const Place &b, bool varies) {
  // A select's bits start on a block, and those of the second half lie in the middle of one.
  constexpr int64_t kBitBytes = kBlockBytes / 2;
  Place table = offsets(2, [&](const Place &numbers) {
    return apply(Opcode::UbAddS, DType::i32, shift(Opcode::UbShlS, DType::i32, numbers, 1),
                 {kBitBytes});
  });
  Place upperBits = temporary(bits.varies());
  gatherInto(upperBits, bits, table, 2, firstLanes(kBitBytes / 2, 2));
  return byHalves(varies, [&](int64_t half) {
    Place first = convert(DType::f16, DType::u8, a.half(half));
    Place second = convert(DType::f16, DType::u8, b.half(half));
    return convert(DType::u8, DType::f16,
                   select({2, {}, half == 0 ? bits : upperBits}, first, second));
  });
}

Enabled UbLanes::bitsOfHalves(const Place &bits) {
  Place ones = fill(DType::i32, 1);
  Place truths = select({4, {}, bits}, ones, zeros(false));
  Place table = halvedLaneOffsets(), doubled = temporary(truths.varies());
  gatherInto(doubled, truths, table, 4);
  return compareNatively(Comparison::eq, DType::i32, doubled, {{}, 1});
}

Place UbLanes::halvedLaneOffsets() {
  return shift(Opcode::UbShlS, DType::i32, shift(Opcode::UbShrS, DType::i32, laneNumbers, 1), 2);
}

Place UbLanes::keep(const Place &src, const Enabled &mask) {
  if (mask.isAll())
    return src;
  if (mask.bits)
    return select(mask, src, zeros(false));
  Place dst = zeros(src.varies());
  copy(dst, src, mask.width, lanesOfWidth(mask.width), mask.words);
  return dst;
}

Place UbLanes::byHalves(bool varies, mlir::function_ref<Place(int64_t)> halfOf) {
  Place dst = temporary(varies);
  for (int64_t half : {0, 1})
    move(dst.half(half), halfOf(half), 1, kVectorBytes / 2);
  return dst;
}

Place UbLanes::offsets(int64_t width, mlir::function_ref<Place(const Place &)> offsetOf) {
  if (width == 4)
    return offsetOf(laneNumbers);
  Place table = temporary(false, 2 * kVectorBytes);
  for (int64_t half : {0, 1})
    move(table.fromBlock(half * kRegisterBlocks),
         offsetOf(apply(Opcode::UbAddS, DType::i32, laneNumbers, {half * kTableLanes})), 1,
         kVectorBytes);
  return table;
}

void UbLanes::gatherInto(const Place &dst, const Place &src, const Place &offsets, int64_t width,
                         const Words &mask) {
  issue({.opcode = Opcode::UbGather,
         .type = unsignedOf(width),
         .dst = dst,
         .addresses = {src,
                       offsets.blockStride.constant() == kBlockBytes ? offsets : copyOf(offsets)},
         .mask = mask,
         .oneByOne = true});
}

Place UbLanes::spread(const Place &dense, int64_t width, int64_t pitch, int64_t slot) {
  if (width == 8) {
    Place own = copyOf(dense, kVectorBytes / 2);
    return byLane(DType::u64, own, [&](const Index &lane) {
      return choose(test(lane & 1, Comparison::eq, slot), loadElement(own, DType::u64, lane >> 1),
                    0);
    });
  }
  if (width == 4) {
    Place table = halvedLaneOffsets();
    Place source =
        dense.blockStride.constant() == kBlockBytes ? dense : copyOf(dense, kVectorBytes / 2);
    Place dst = zeros(dense.varies());
    gatherInto(dst, source, table, width, periodicLanes(2, slot, width));
    return dst;
  }
  DType wide = unsignedOf(pitch);
  Place low = widenInteger(wide, unsignedOf(width), dense);
  return slot == 0 ? low : shift(Opcode::UbShlS, wide, low, 8 * width * slot);
}

Place UbLanes::compact(const Place &src, int64_t width, int64_t pitch, int64_t slot) {
  if (width == 8) {
    Place own = forScalarUnit(src);
    return byLane(DType::u64, own, [&](const Index &lane) {
      return loadElement(own, DType::u64, (lane * 2 + slot) % lanesOfWidth(width));
    });
  }
  if (width > 1) {
    int64_t bytes = kVectorBytes * width / pitch;
    auto first = pitch == 2 * width ? isa::KeptLanes::even : isa::KeptLanes::fourth0;
    Place dst = src.varies() ? temporary(bytes, kVectorBytes, bytes) : temporary(false);
    Place whole = forWholeRead(src);
    issue({Opcode::UbCompress,
           unsignedOf(width),
           dst,
           {whole},
           {static_cast<int64_t>(first) + slot},
           {whole}});
    return dst;
  }
  Place pairs = pitch == 2 ? src : compact(src, 2, pitch, slot / 2);
  Words lanes = pitch == 2 ? Words() : firstLanes(lanesOfWidth(pitch), 2);
  if (slot % 2 == 0)
    pairs = apply(Opcode::UbShlS, DType::u16, pairs, {8}, lanes);
  Place bytes = apply(Opcode::UbShrS, DType::u16, pairs, {8}, lanes);
  return convert(DType::u8, DType::f16, convert(DType::f16, DType::i16, bytes, lanes), lanes);
}

Place UbLanes::interleave(const Place &a, const Place &b, int64_t width) {
  Place even = spread(a, width, 2 * width, 0);
  return computeBitwise(Opcode::VOr, even, {spread(b, width, 2 * width, 1)});
}

Place UbLanes::deinterleave(const Place &a, const Place &b, int64_t width, int64_t parity) {
  return byHalves(a.varies() || b.varies(), [&](int64_t half) {
    return compact(half == 0 ? a : b, width, 2 * width, parity);
  });
}

Place UbLanes::squeeze(const Place &src, const Enabled &mask) {
  DType type = unsignedOf(mask.width);
  if (isLaneWidth(mask.width)) {
    Place bits = bitsOf(mask);
    Place dst = zeros(src.varies() || bits.varies());
    issue({.opcode = Opcode::UbCompress,
           .type = type,
           .dst = dst,
           .sources = {forWholeRead(src)},
           .scalars = {isa::KeptLanes::bits},
           .addresses = {bits},
           .oneByOne = true});
    return dst;
  }
  Words words = wordsOf(mask);
  Place own = forScalarUnit(src), dst = zeros(false);
  onScalarUnit({dst, own}, [&] {
    set("kept", 0);
    emitRepeat(lanesOfWidth(mask.width), [&](const Index &lane) {
      emitIf(bitOf(*this, words, lane), [&] {
        Index kept = get("kept");
        storeElement(dst, type, kept, loadElement(own, type, lane));
        set("kept", kept + 1);
      });
    });
  });
  return dst;
}

Place UbLanes::elementsToBlocks(const Place &src, int64_t width, bool onlyFirst) {
  DType type = unsignedOf(width);
  if (!isLaneWidth(width)) {
    if (!onlyFirst)
      return byLane(type, src, [&](const Index &lane) {
        return loadElement(src, type, lane / (kBlockBytes / width));
      });
    Index element = 0;
    onScalarUnit(src, [&] { element = loadElement(src, type, 0); });
    return fill(type, element);
  }
  // The instruction starts on a block, so it fills blocks with the elements before these as well.
  Index skipped = offsetInBlock(src) / width;
  Index needed = skipped + (onlyFirst ? 1 : kRegisterBlocks);
  int64_t step = src.repeatStride.constant().value_or(INT64_MAX) / width;
  UbOp op{.opcode = Opcode::UbBroadcast, .type = type, .addresses = {alignedDown(src)}};
  if (step > 0 && step <= kRegisterBlocks) {
    op.dst = temporary(step * kBlockBytes, 3 * kVectorBytes, step * kBlockBytes);
    needed = needed + (*strip() - 1) * step;
  } else {
    op.dst =
        temporary(src.varies(), skipped.constant() == 0 ? kVectorBytes : 4 / width * kVectorBytes);
    op.oneByOne = true;
  }
  op.repeats = ceilDiv(needed, kRegisterBlocks);
  Place blocks = op.dst.fromBlock(skipped);
  issue(std::move(op));
  blocks.blockStride = onlyFirst ? 0 : kBlockBytes;
  blocks.isPlain = false;
  return blocks;
}

Place UbLanes::loadUnaligned(const Place &src, int64_t width,
                             const std::optional<Index> &usedBytes) {
  DType type = unsignedOf(width);
  // Every turn of a folded loop starts at the same place in its block.
  Index skipped = offsetInBlock(src);
  if (!isLaneWidth(width)) {
    Place blocks = alignedDown(src), own = temporary(false, 2 * kVectorBytes);
    if (usedBytes)
      blocks.usedBytes = skipped + *usedBytes;
    copy(own, blocks, 1, kVectorBytes);
    copy(own.fromBlock(kRegisterBlocks), blocks.fromBlock(kRegisterBlocks), 2, kBlockBytes / 2,
         firstLanes(ceilDiv(skipped + usedBytes.value_or(kVectorBytes) - kVectorBytes, 2), 2));
    own.address = own.address + skipped;
    return byLane(type, own, [&](const Index &lane) { return loadElement(own, type, lane); });
  }
  Place table = offsets(width, [&](const Place &numbers) {
    return apply(Opcode::UbAddS, DType::i32, apply(Opcode::UbMulS, DType::i32, numbers, {width}),
                 {skipped});
  });
  Place dst = temporary(src.varies());
  gatherInto(dst, alignedDown(src), table, width,
             usedBytes ? firstLanes(*usedBytes / width, width) : Words());
  return dst;
}

Place UbLanes::gather(const Place &src, const Place &indices, const Enabled &mask) {
  int64_t width = mask.width, lanes = std::min(lanesOfWidth(width), kTableLanes);
  Words words = combine(Opcode::And, wordsOf(mask), firstLanes(lanes, width));
  if (isLaneWidth(width)) {
    Place table = apply(Opcode::UbMulS, DType::i32, indices, {width}, {words.front()});
    Place dst = zeros(src.varies() || indices.varies());
    gatherInto(dst, src, table, width, words);
    return dst;
  }
  DType type = unsignedOf(width);
  Place own = forScalarUnit(indices), dst = zeros(false);
  onScalarUnit({dst, own}, [&] {
    emitRepeat(lanes, [&](const Index &lane) {
      emitIf(bitOf(*this, words, lane), [&] {
        storeElement(dst, type, lane, loadElement(src, type, loadElement(own, DType::i32, lane)));
      });
    });
  });
  return dst;
}

void UbLanes::storeFirst(const Place &dst, const Place &src, int64_t width) {
  if (!isLaneWidth(width))
    return storeUnaligned(dst, src, {width, firstLanes(1, width)});
  if (dst.repeatStride.constant().value_or(0) % kBlockBytes != 0)
    return refuseFolding();
  copy(alignedDown(dst), elementsToBlocks(src, width, true), width, lanesOfWidth(width),
       {Index(1) << offsetInBlock(dst) / width});
}

void UbLanes::storeUnaligned(const Place &dst, const Place &src, const Enabled &mask) {
  Words words = wordsOf(mask);
  bool isFirstOnly =
      words.front().constant() == 1 &&
      llvm::all_of(llvm::drop_begin(words), [](const Index &word) { return word.constant() == 0; });
  if (isFirstOnly && isLaneWidth(mask.width))
    return storeFirst(dst, src, mask.width);
  DType type = unsignedOf(mask.width);
  Place own = forScalarUnit(src);
  onScalarUnit(own, [&] {
    emitRepeat(isFirstOnly ? 1 : lanesOfWidth(mask.width), [&](const Index &lane) {
      emitIf(bitOf(*this, words, lane),
             [&] { storeElement(dst, type, lane, loadElement(own, type, lane)); });
    });
  });
}

Words UbLanes::wordsOf(const Enabled &mask) {
  if (!mask.bits)
    return mask.words;
  Words words = everyLane(mask.width);
  onScalarUnit(*mask.bits, [&] {
    for (auto [index, word] : llvm::enumerate(words))
      word = loadElement(*mask.bits, mask.width == 8 ? DType::u32 : DType::i64,
                         static_cast<int64_t>(index));
  });
  return words;
}

Place UbLanes::bitsOf(const Enabled &mask) {
  if (mask.bits)
    return *mask.bits;
  Place dst = temporary(false);
  for (int64_t part = 0; part < lanesOfWidth(mask.width) / 32; ++part)
    issue({Opcode::UbDup,
           DType::u32,
           dst,
           {},
           {mask.words[part / 2] >> part % 2 * 32 & int64_t{UINT32_MAX}},
           {},
           {int64_t{1} << part}});
  return dst;
}

Index UbLanes::elementAddress(const Place &place, DType type, const Index &lane) {
  Index byte = lane * isa::bytesOf(type);
  if (place.blockStride.constant() == kBlockBytes)
    return place.address + byte;
  return place.address + byte / kBlockBytes * place.blockStride + byte % kBlockBytes;
}

Index UbLanes::loadElement(const Place &place, DType type, const Index &lane) {
  return emit(Opcode::Load, {type, isa::Memory::ub, elementAddress(place, type, lane)});
}

void UbLanes::storeElement(const Place &place, DType type, const Index &lane, const Index &value) {
  emit(Opcode::Store, {type, isa::Memory::ub, elementAddress(place, type, lane), value});
}

Place UbLanes::byLane(DType type, mlir::ArrayRef<Place> sources,
                      mlir::function_ref<Index(const Index &)> valueOf) {
  mlir::SmallVector<Place> places(sources);
  places.push_back(temporary(false));
  onScalarUnit(places, [&] {
    emitRepeat(isa::lanesOf(type),
               [&](const Index &lane) { storeElement(places.back(), type, lane, valueOf(lane)); });
  });
  return places.back();
}

} // namespace tlasim::compiler::a2
