#include "target910b/ub_program.h"

#include "isa/chips.h"
#include "lowering/tile_notes.h"
#include "target910b/mask_words.h"

#include <llvm/Support/SaveAndRestore.h>

#include <bit>

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::kBlockBytes;
using isa::kVectorBytes;

namespace {

/// Whether lane i of the result comes from lane i of sources of the same width.
bool keepsLanes(Opcode opcode) {
  return (opcode >= Opcode::UbAdd && opcode <= Opcode::UbDup) || opcode == Opcode::UbSelect;
}

int64_t lanesOfRepeat(const UbOp &op) {
  int64_t lanes = isa::lanesOf(op.type);
  if (op.opcode == Opcode::UbCast)
    lanes = std::min(lanes, isa::lanesOf(static_cast<DType>(*op.scalars.front().constant())));
  return lanes;
}

/// A select needs lanes of one source that it does not need of the other. A mask that is worked out
/// at run time is the kernel's own, and narrow enough.
void maskUnusedLanes(UbOp &op) {
  bool isCast = op.opcode == Opcode::UbCast;
  if ((!keepsLanes(op.opcode) && !isCast) || op.opcode == Opcode::UbSelect ||
      !llvm::all_of(op.mask, [](const Index &word) { return word.constant().has_value(); }))
    return;
  int64_t width =
      isa::bytesOf(isCast ? static_cast<DType>(*op.scalars.front().constant()) : op.type);
  for (const Place &source : op.sources) {
    if (!source.usedBytes)
      continue;
    Words used = firstLanes(ceilDiv(*source.usedBytes, width), kVectorBytes / lanesOfRepeat(op));
    op.mask = op.mask.empty() ? used : combine(Opcode::And, op.mask, used);
  }
}

} // namespace

Place Place::fromBlock(const Index &block) const {
  Place part = *this;
  part.address = address + block * blockStride;
  part.isPlain = isPlain && block.constant() == 0;
  if (usedBytes)
    part.usedBytes = *usedBytes - block * kBlockBytes;
  return part;
}

bool mayOverlap(Value a, int64_t aBytes, Value b, int64_t bBytes) {
  if (std::optional<int64_t> distance = distanceBetween(a, b))
    return *distance < bBytes && *distance > -aBytes;
  return mayShareAllocation(a, b);
}

Place UbProgram::temporary(bool varies, int64_t bytes) {
  return varies ? temporary(bytes, 0, bytes) : temporary(0, bytes, 0);
}

Place UbProgram::temporary(int64_t bytesPerTurn, int64_t moreBytes, int64_t repeatStride) {
  Index address = get("temporary");
  temporaries.push_back({materialize(address).getDefiningOp(), bytesPerTurn, moreBytes});
  mostTurns.push_back(stripTurns ? foldedLoops.back().turns.value_or(isa::kMaxRepeats) : 1);
  return {address, kBlockBytes, repeatStride, static_cast<int>(temporaries.size() - 1)};
}

void UbProgram::issue(UbOp op) {
  flush();
  if (op.dst.temporary != Place::kUserMemory)
    ++temporaries[op.dst.temporary].writes;
  pending = std::move(op);
  pendingLocation = location;
}

bool UbProgram::redirect(const Place &result, const Place &dst, int64_t width, int64_t lanes,
                         const Words &mask) {
  if (!pending || result.temporary == Place::kUserMemory || !result.isPlain ||
      pending->dst.temporary != result.temporary || !pending->dst.isPlain ||
      temporaries[result.temporary].writes != 1 || pending->repeats)
    return false;
  UbOp &op = *pending;
  int64_t ownWidth = isa::bytesOf(op.type);
  if ((!keepsLanes(op.opcode) && op.opcode != Opcode::UbCast) ||
      ownWidth * lanesOfRepeat(op) != width * lanes || (!mask.empty() && ownWidth != width) ||
      dst.blockStride.constant().value_or(INT64_MAX) > isa::maxUbStride(op.opcode))
    return false;
  for (const Place &source : llvm::concat<Place>(op.sources, op.addresses)) {
    if (source.temporary != dst.temporary)
      continue;
    bool isUsers = dst.temporary == Place::kUserMemory;
    if (isUsers && !mayOverlap(source.origin, source.extent, dst.origin, dst.extent))
      continue;
    if (!keepsLanes(op.opcode) || !source.isPlain || !dst.isPlain ||
        (isUsers && distanceBetween(source.origin, dst.origin) != 0))
      return false;
  }
  op.dst = dst;
  if (!mask.empty())
    op.mask = mask;
  if (dst.temporary != Place::kUserMemory)
    ++temporaries[dst.temporary].writes;
  flush();
  return true;
}

void UbProgram::emitOne(const UbOp &op, const Index &turn, const Index &repeats) {
  auto addressOf = [&](const Place &place) { return place.address + turn * place.repeatStride; };
  auto repeatStrideOf = [&](const Place &place) {
    if (op.opcode == Opcode::UbBroadcast)
      return Index(kVectorBytes);
    return repeats.constant() == 1 ? Index(0) : place.repeatStride;
  };
  bool isWide = lanesOfRepeat(op) > 64;
  Index low = op.mask.empty() ? Index(-1) : op.mask[0];
  Index high = !isWide ? Index(0) : (op.mask.empty() ? Index(-1) : op.mask[1]);
  // The chip takes no empty mask.
  Index any = low.constant().value_or(0) != 0 ? Index(1) : low | high;
  Indices operands{
      addressOf(op.dst),     op.type, choose(any, repeats, 0), low, high, op.dst.blockStride,
      repeatStrideOf(op.dst)};
  for (const Place &source : op.sources)
    llvm::append_range(operands,
                       Indices{addressOf(source), source.blockStride, repeatStrideOf(source)});
  llvm::append_range(operands, op.scalars);
  for (const Place &place : op.addresses)
    operands.push_back(addressOf(place));
  emit(op.opcode, operands);

  SmallVector<Attribute> tiles;
  ArrayRef<Place> written(op.dst);
  for (const Place &place : llvm::concat<const Place>(written, op.sources, op.addresses))
    if (place.notes)
      llvm::append_range(tiles, place.notes);
  if (!tiles.empty())
    std::prev(builder.getInsertionPoint())->setAttr(kTileNotes, builder.getArrayAttr(tiles));
}

void UbProgram::flush() {
  if (!pending)
    return;
  UbOp op = *std::exchange(pending, std::nullopt);
  maskUnusedLanes(op);
  if (!op.mask.empty() &&
      llvm::all_of(op.mask, [](const Index &word) { return word.constant() == 0; }))
    return;
  llvm::SaveAndRestore itsOwn(location, *pendingLocation);
  bool repeatsByTurn = stripTurns && op.dst.varies();
  if (repeatsByTurn && op.oneByOne)
    emitRepeat(*stripTurns, [&](const Index &turn) { emitOne(op, turn, op.repeats.value_or(1)); });
  else
    emitOne(op, 0, op.repeats.value_or(repeatsByTurn ? *stripTurns : Index(1)));

  Step step{&*std::prev(builder.getInsertionPoint()), {op.dst}};
  llvm::append_range(step.read, llvm::concat<Place>(op.sources, op.addresses));
  for (const Place &source : op.sources)
    if (keepsLanes(op.opcode) && source.isPlain && op.dst.isPlain &&
        source.repeatStride.constant() == op.dst.repeatStride.constant())
      step.inPlace.push_back(source.temporary);
  steps.push_back(std::move(step));
}

void UbProgram::onScalarUnit(ArrayRef<Place> places, function_ref<void()> body) {
  flush();
  if (stripTurns)
    return refuseFolding();
  flags.order(*this, Pipe::V, Pipe::S);
  body();
  flags.order(*this, Pipe::S, Pipe::V);
  steps.push_back({nullptr, {}, {places.begin(), places.end()}});
}

bool UbProgram::fold(const Index &turns, function_ref<void(const Index &)> body) {
  flush();
  size_t firstStep = steps.size(), firstTemporary = temporaries.size();
  Index length = get("strip");
  foldedLoops.push_back({materialize(length).getDefiningOp(), turns.constant()});
  Value zero = materialize(0), stop = materialize(turns);
  auto loop = builder.create<flow::ForOp>(location, TypeRange(), zero, stop, materialize(length),
                                          ValueRange());
  {
    OpBuilder::InsertionGuard guard(builder);
    Block *block = builder.createBlock(&loop.getRegion());
    Index first(block->addArgument(builder.getI64Type(), location), *this);
    stripTurns = least(length, turns - first);
    canFold = true;
    body(first);
    flush();
    stripTurns.reset();
    builder.create<flow::YieldOp>(location);
  }
  if (canFold) {
    noteLoop(firstStep);
    return true;
  }
  loop.erase();
  foldedLoops.back().length->erase();
  foldedLoops.pop_back();
  steps.resize(firstStep);
  temporaries.resize(firstTemporary);
  mostTurns.resize(firstTemporary);
  return false;
}

void UbProgram::dropUnread() {
  for (bool changed = true; std::exchange(changed, false);) {
    std::vector<bool> isRead(temporaries.size());
    for (const Step &step : steps)
      for (const Place &place : step.read)
        if (place.temporary != Place::kUserMemory &&
            (step.written.empty() || step.written.front().temporary != place.temporary))
          isRead[place.temporary] = true;
    for (Step &step : steps) {
      int written = step.op != nullptr ? step.written.front().temporary : Place::kUserMemory;
      if (written == Place::kUserMemory || isRead[written])
        continue;
      step.op->erase();
      step = {};
      changed = true;
    }
  }
}

void UbProgram::findLifetimes() {
  for (auto [index, step] : llvm::enumerate(steps))
    for (const Place &place : llvm::concat<Place>(step.written, step.read)) {
      if (place.temporary == Place::kUserMemory)
        continue;
      Temporary &temporary = temporaries[place.temporary];
      if (!std::exchange(temporary.isUsed, true))
        temporary.first = 2 * index;
      temporary.last = 2 * index;
    }
  for (auto [start, end] : loops)
    for (Temporary &temporary : temporaries)
      if (temporary.first < 2 * start && temporary.last >= 2 * start && temporary.last < 2 * end)
        temporary.last = 2 * end - 1;
}

int64_t UbProgram::placeTemporaries(int64_t longestStrip) {
  std::vector<Temporary *> order, live;
  for (auto [temporary, turns] : llvm::zip(temporaries, mostTurns)) {
    temporary.bytes = roundUp(temporary.bytesPerTurn * std::clamp<int64_t>(turns, 1, longestStrip) +
                                  temporary.moreBytes,
                              kVectorBytes);
    if (temporary.isUsed)
      order.push_back(&temporary);
  }
  std::ranges::sort(order, {}, [](Temporary *one) { return std::pair(one->first, one); });
  int64_t end = 0;
  for (Temporary *next : order) {
    llvm::erase_if(live, [&](Temporary *other) { return other->last < next->first; });
    auto replaced = llvm::find_if(live, [&](Temporary *other) {
      return other->last == next->first && other->bytes == next->bytes &&
             llvm::is_contained(steps[next->first / 2].inPlace, other - temporaries.data());
    });
    if (replaced != live.end()) {
      next->offset = std::exchange(*replaced, next)->offset;
      continue;
    }
    next->offset = 0;
    auto after = live.begin();
    for (; after != live.end() && (*after)->offset < next->offset + next->bytes; ++after)
      next->offset = (*after)->offset + (*after)->bytes;
    live.insert(after, next);
    end = std::max(end, next->offset + next->bytes);
  }
  return end;
}

bool UbProgram::conflict(const Place &a, const Place &b) const {
  if (a.temporary == Place::kUserMemory || b.temporary == Place::kUserMemory)
    return a.temporary == b.temporary && mayShareAllocation(a.origin, b.origin);
  const Temporary &first = temporaries[a.temporary], &second = temporaries[b.temporary];
  return first.offset < second.offset + second.bytes && second.offset < first.offset + first.bytes;
}

/// Nothing is left unfinished where control flow parts or joins. Returns whether there are steps.
bool UbProgram::addBarriers(Block &block, const DenseMap<Operation *, const Step *> &byOp) {
  std::vector<const Step *> unfinished;
  bool hasSteps = false;
  auto barrierBefore = [&](Operation &op) {
    if (unfinished.empty())
      return;
    builder.setInsertionPoint(&op);
    location = unfinished.back()->op->getLoc();
    emit(Opcode::PipeBarrier, {Pipe::V});
    unfinished.clear();
  };
  auto writesWhatIsUsed = [&](const Step *writer, const Step *user) {
    return llvm::any_of(
        llvm::concat<const Place>(user->written, user->read),
        [&](const Place &place) { return conflict(writer->written.front(), place); });
  };
  for (Operation &op : block) {
    bool holdsSteps = false;
    if (const Step *step = byOp.lookup(&op)) {
      if (llvm::any_of(unfinished, [&](const Step *earlier) {
            return writesWhatIsUsed(earlier, step) || writesWhatIsUsed(step, earlier);
          }))
        barrierBefore(op);
      unfinished.push_back(step);
      hasSteps = true;
      continue;
    }
    for (Region &region : op.getRegions())
      holdsSteps |= addBarriers(region.front(), byOp);
    if (holdsSteps || mlir::isa<flow::WhileOp, flow::YieldOp>(op))
      barrierBefore(op);
    hasSteps |= holdsSteps;
  }
  return hasSteps;
}

void UbProgram::fillIn(Operation *placeholder, function_ref<Index()> value) {
  moveBefore(placeholder);
  placeholder->getResult(0).replaceAllUsesWith(materialize(value()));
  placeholder->erase();
}

int64_t UbProgram::finish(Block &block, int64_t allocation, int64_t room) {
  dropUnread();
  findLifetimes();
  bool needsRoomByTurn = llvm::any_of(temporaries, [](const Temporary &temporary) {
    return temporary.isUsed && temporary.bytesPerTurn > 0;
  });
  // Beyond this the start of an instruction no longer matters.
  constexpr int64_t kLongEnough = 128;
  int64_t length = needsRoomByTurn ? kLongEnough : isa::kMaxRepeats;
  int64_t bytes = placeTemporaries(length);
  while (bytes > room && length > 1) {
    length =
        std::has_single_bit<uint64_t>(length) ? length * 3 / 4 : std::bit_floor<uint64_t>(length);
    bytes = placeTemporaries(length);
  }

  DenseMap<Operation *, const Step *> byOp;
  for (const Step &step : steps)
    if (step.op != nullptr)
      byOp[step.op] = &step;
  addBarriers(block, byOp);
  for (const Folded &loop : foldedLoops)
    fillIn(loop.length, [&] { return Index(length); });
  for (const Temporary &temporary : temporaries)
    fillIn(temporary.address, [&] {
      return temporary.isUsed ? emit(Opcode::Addr, {allocation}) + temporary.offset : Index(0);
    });
  return bytes;
}

} // namespace tlasim::compiler::a2
