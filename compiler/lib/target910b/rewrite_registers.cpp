// A register becomes a place in UB: a temporary, or the very bytes that were loaded into it.

#include "isa/chips.h"
#include "lowering/tile_notes.h"
#include "target910b/function_rewriter.h"
#include "target910b/register_uses.h"

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::kBlockBytes;
using isa::kVectorBytes;

namespace {

DType laneTypeOf(InstructionOp op) { return enumOf<DType>(op, "type"); }
int64_t laneWidthOf(InstructionOp op) { return isa::bytesOf(laneTypeOf(op)); }

} // namespace

void FunctionRewriter::define(Value value, Register made) {
  made.hasOneReader = value.hasOneUse();
  registers[value] = made;
}

Place FunctionRewriter::wholeOf(Value value) {
  Register held = registers.at(value);
  return held.width == held.pitch ? held.place
                                  : out.spread(held.place, held.width, held.pitch, held.slot);
}

Place FunctionRewriter::denseOf(Value value, int64_t width, int64_t pitch, int64_t slot) {
  const Register &held = registers.at(value);
  if (width == pitch)
    return wholeOf(value);
  if (held.width == width && held.pitch == pitch && held.slot == slot)
    return held.place;
  return out.compact(wholeOf(value), width, pitch, slot);
}

Enabled FunctionRewriter::enabledBy(Value value, int64_t width) {
  if (value.getDefiningOp<ascend::AllLanesOp>())
    return Enabled::all(width);
  Mask mask = masks.at(value);
  int64_t own = mask.lanes.width;
  if (own == width)
    return mask.lanes;
  if (mask.count && width > own)
    return {width, firstLanes(ceilDiv(least(*mask.count, kVectorBytes), width / own), width)};
  return {width, resample(out.wordsOf(mask.lanes), own, width)};
}

Enabled FunctionRewriter::maskOf(InstructionOp op) {
  return enabledBy(inputOf(op, "mask"), maskWidthOf(op));
}

LaneOperand FunctionRewriter::secondOperand(InstructionOp op) {
  Value b = inputOf(op, "b");
  if (!b)
    return {};
  return mlir::isa<IntegerType>(b.getType()) ? LaneOperand{{}, scalarOf(b)}
                                             : LaneOperand{wholeOf(b)};
}

Place FunctionRewriter::memoryOf(InstructionOp op) {
  UbReach reach = *reachOf(op);
  Place place{.address = scalarOf(reach.address), .origin = reach.address, .extent = reach.bytes};
  if (slopes.contains(reach.address))
    place.repeatStride = slopes.lookup(reach.address);
  if (Value stride = inputOf(op, "stride"))
    place.blockStride = scalarOf(stride);
  else if (op.getOpcode() == Opcode::VLoad &&
           enumOf<isa::LoadDist>(op, "dist") == isa::LoadDist::block)
    place.blockStride = 0;
  place.notes = op->getAttrOfType<ArrayAttr>(kTileNotes);
  place.isPlain = place.blockStride.constant() == kBlockBytes;
  return place;
}

std::optional<Index> FunctionRewriter::usedBytesOf(InstructionOp load, int64_t width) {
  auto used = usedLanes.find(load);
  if (used == usedLanes.end())
    return std::nullopt;
  Index end = 0;
  for (Value mask : used->second.masks) {
    auto op = mask.getDefiningOp<InstructionOp>();
    Index lanes = masks.at(mask).count.value_or(knownLanesOf(op).value_or(0));
    end = most(end, least(lanes, isa::lanesOf(laneTypeOf(op))) * laneWidthOf(op));
  }
  end = roundUp(end, std::max(width, used->second.width));
  return end.constant() == kVectorBytes ? std::nullopt : std::optional(end);
}

void FunctionRewriter::rewriteRegisters(InstructionOp op) {
  using enum Opcode;
  Opcode opcode = op.getOpcode();
  if (opcode == MemBar)
    return; // Barriers follow from the instructions' own places.
  if (opcode == VStore || opcode == VStoreBlocks || opcode == PStore)
    return rewriteStore(op);
  Value result = op.getResult(0);
  if (mlir::isa<ascend::MaskType>(result.getType()))
    return rewriteMaskOperation(op);
  if (op.getInfo().unit == isa::Unit::LOADSTORE)
    return rewriteLoad(op);
  if (opcode == VCast)
    return rewriteCast(op);

  DType type = laneTypeOf(op);
  int64_t width = laneWidthOf(op);
  auto masked = [&](const Place &all) {
    define(result, {isReadUnderItsMask(op) ? all : out.keep(all, maskOf(op))});
  };
  if (opcode == VDup)
    return masked(out.fill(type, scalarOf(inputOf(op, "value"))));
  if (opcode == VArange)
    return define(
        result, {out.arange(type, scalarOf(inputOf(op, "base")), fixedOf(op, "descending") != 0)});
  if (opcode == VSelect && maskOf(op).isAll()) {
    Register chosen = registers.at(inputOf(op, "a"));
    chosen.hasOneReader &= result.hasOneUse();
    registers[result] = chosen;
    return;
  }

  Place a = wholeOf(inputOf(op, "a"));
  LaneOperand b = secondOperand(op);
  switch (opcode) {
  case VBroadcast:
    return masked(out.elementsToBlocks(a, width, true));
  case VSqueeze:
    return define(result, {out.squeeze(a, maskOf(op))});
  case VReduceAdd:
  case VReduceMax:
  case VReduceMin:
    return define(result, {out.reduce(opcode, type, a, maskOf(op), isOnlyFirstLaneRead(result))});
  case VInterleave:
    for (int64_t half : {0, 1})
      define(op.getResult(half), {out.interleave(a.half(half), b.place->half(half), width)});
    return;
  case VDeinterleave:
    for (int64_t parity : {0, 1})
      define(op.getResult(parity), {out.deinterleave(a, *b.place, width, parity)});
    return;
  case VSelect:
    return define(result, {out.select(maskOf(op), a, *b.place)});
  default:
    return define(result, {out.compute(opcode, type, a, b, maskOf(op), isReadUnderItsMask(op))});
  }
}

void FunctionRewriter::rewriteMaskOperation(InstructionOp op) {
  Opcode opcode = op.getOpcode();
  Mask made;
  auto underMask = [&](const Enabled &all) {
    Enabled mask = enabledBy(inputOf(op, "mask"), all.width);
    return mask.isAll() ? all : out.maskLogic(Opcode::PAnd, all, mask);
  };
  if (opcode == Opcode::PSet) {
    made.lanes = {laneWidthOf(op),
                  patternLanes(enumOf<isa::MaskPattern>(op, "pattern"), laneWidthOf(op))};
  } else if (opcode == Opcode::PTail) {
    Value count = inputOf(op, "count");
    bool isKeptFull = slopes.contains(count) && slopes.lookup(count).constant() != 0;
    made.count = isKeptFull ? Index(kVectorBytes) : scalarOf(count);
    made.lanes = {laneWidthOf(op), firstLanes(*made.count, laneWidthOf(op))};
  } else if (opcode == Opcode::PLoad) {
    made.lanes = {1, {}, out.copyOf(memoryOf(op), kVectorBytes / 8)};
  } else if (opcode == Opcode::VCmp || opcode == Opcode::VCmpS) {
    Place a = wholeOf(inputOf(op, "a"));
    made.lanes = underMask(
        out.compare(enumOf<isa::Comparison>(op, "test"), laneTypeOf(op), a, secondOperand(op)));
  } else {
    int64_t width = narrowestUseOf(op.getResult(0));
    Enabled a = enabledBy(inputOf(op, "a"), width);
    made.lanes = underMask(opcode == Opcode::PNot
                               ? out.maskLogic(Opcode::PXor, a, Enabled::all(width))
                               : out.maskLogic(opcode, a, enabledBy(inputOf(op, "b"), width)));
  }
  masks[op.getResult(0)] = made;
}

void FunctionRewriter::rewriteCast(InstructionOp op) {
  auto to = enumOf<DType>(op, "to"), from = enumOf<DType>(op, "from");
  int64_t width = isa::bytesOf(from), pitch = std::max(width, isa::bytesOf(to));
  int64_t slot = fixedOf(op, "slot"), sourceSlot = width < pitch ? slot : 0;
  Value a = inputOf(op, "a"), maskValue = inputOf(op, "mask");

  // The mask is read at the source's lanes.
  Enabled mask = maskOf(op);
  Words words;
  if (!mask.bits)
    words = sourceSlot == 0 ? enabledBy(maskValue, pitch).words
                            : resample(mask.words, width, pitch, sourceSlot * width);
  bool isAll = !mask.bits && enablesAll(words, pitch);
  Place source;
  if (isAll || (!mask.bits && isa::isUbCast(to, from))) {
    source = denseOf(a, width, pitch, sourceSlot);
  } else {
    source = out.keep(wholeOf(a), mask);
    source = width < pitch ? out.compact(source, width, pitch, sourceSlot) : source;
    isAll = true;
  }
  Place dense = out.cast(to, from, source, enumOf<isa::Rounding>(op, "rounding"),
                         fixedOf(op, "saturate") != 0, isAll ? Words() : words);
  define(op.getResult(0), {dense, isa::bytesOf(to), pitch, slot});
}

void FunctionRewriter::rewriteLoad(InstructionOp op) {
  using enum isa::LoadDist;
  Place src = memoryOf(op);
  Value result = op.getResult(0);
  auto view = [&](int64_t bytes) {
    bool suitsAll =
        src.blockStride.constant().value_or(INT64_MAX) <= isa::maxUbStride(Opcode::UbAdd);
    return suitsAll && staysInMemory(op) ? src : out.copyOf(src, bytes);
  };
  if (op.getOpcode() == Opcode::VLoadBlocks) {
    src.usedBytes = usedBytesOf(op, 1);
    return define(result, {view(kVectorBytes)});
  }
  int64_t width = laneWidthOf(op);
  if (op.getOpcode() == Opcode::VGather) {
    Place indices = wholeOf(inputOf(op, "indices"));
    return define(result, {out.gather(src, indices, maskOf(op))});
  }
  if (op.getOpcode() == Opcode::VLoadPair) {
    for (int64_t parity : {0, 1})
      define(op.getResult(parity), {out.deinterleave(src, src.half(2), width, parity)});
    return;
  }
  auto dist = enumOf<isa::LoadDist>(op, "dist");
  switch (dist) {
  case unaligned:
    return define(result, {out.loadUnaligned(src, width, usedBytesOf(op, width))});
  case broadcast:
  case element_to_block:
    return define(result, {out.elementsToBlocks(src, width, dist == broadcast)});
  case upsample:
    return define(result, {out.interleave(src, src, width)});
  case unpack:
    if (std::optional<Index> used = usedBytesOf(op, 2 * width))
      src.usedBytes = *used / 2;
    return define(result, {view(kVectorBytes / 2), width, 2 * width});
  default:
    src.usedBytes = usedBytesOf(op, width);
    return define(result, {view(kVectorBytes)});
  }
}

void FunctionRewriter::rewriteStore(InstructionOp op) {
  using enum isa::StoreDist;
  Place dst = memoryOf(op);
  Value value = inputOf(op, "value");
  if (op.getOpcode() == Opcode::PStore)
    return out.copy(dst, out.bitsOf(enabledBy(value, 1)), 1, kVectorBytes / 8);
  isa::StoreDist dist =
      op.getOpcode() == Opcode::VStore ? enumOf<isa::StoreDist>(op, "dist") : norm;
  if (dist == first_element)
    return out.storeFirst(dst, wholeOf(value), laneWidthOf(op));
  Enabled mask = maskOf(op);
  if (dist == unaligned)
    return out.storeUnaligned(dst, wholeOf(value), mask);

  Words words = mask.isAll() ? Words() : out.wordsOf(mask);
  int64_t width = dist == norm ? mask.width : mask.width / 2, lanes = lanesOfWidth(mask.width);
  Place source = denseOf(value, width, mask.width, 0);
  const Register &held = registers.at(value);
  if (held.hasOneReader || source.temporary != held.place.temporary)
    out.move(dst, source, width, lanes, words);
  else
    out.copy(dst, source, width, lanes, words);
}

} // namespace tlasim::compiler::a2
