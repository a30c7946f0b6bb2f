#include "check/access_history.h"

#include "isa/pipe_order.h"

namespace tlasim::sim {

namespace {

/// Once a write meets so many records, it drops all that it covers and follows, of whatever line.
/// A race with one of them is then still found, as a race with that write.
constexpr int kCrowdOfRecords = 128;

/// Nothing says where or when a surplus block runs, though we run it after others on their core.
bool areOfDifferentWaves(const AccessRecord &a, const AccessRecord &b, int seats) {
  return a.memory == isa::Memory::gm && a.occasion.block != b.occasion.block &&
         a.occasion.block / seats != b.occasion.block / seats;
}

bool isRepeat(const AccessRecord &a, const AccessRecord &b) {
  return a.site == b.site && a.instruction == b.instruction && a.kind == b.kind &&
         a.occasion.core == b.occasion.core;
}

bool canConflict(const AccessRecord &a, const AccessRecord &b) {
  return a.kind != b.kind || a.kind == AccessKind::Write;
}

bool onlyUnitFlagParts(const AccessRecord &earlier, const AccessRecord &later,
                       const AccessHistory::Context &context) {
  AccessRecord itsRead = earlier;
  itsRead.lane = Lane::FixpipeReads;
  return earlier.lane == laneOf(isa::Pipe::FIX) && later.lane == earlier.lane &&
         earlier.occasion.core == later.occasion.core &&
         precedes(itsRead, later, context.order.actual(), context);
}

void judge(const AccessRecord &old, const AccessRecord &access,
           const AccessHistory::Context &context) {
  auto isOrdered = [&](const Ordering &order) { return precedes(old, access, order, context); };
  if (!context.order.hasDoubts() && isOrdered(context.order.actual()))
    return;
  if (context.races.hasEnoughOf(old, access))
    return;
  std::optional<HostRun> shared = old.runs.firstShared(access.runs);
  if (shared && !context.order.relyOn(isOrdered))
    context.races.add(old.narrowedTo(*shared), access, *shared,
                      onlyUnitFlagParts(old, access, context));
}

/// Adds what remains of `old` without the bytes of `cut`, as up to four records. False, with none
/// added, if their rows do not line up or they share no byte.
bool addRemainder(const AccessRecord &old, const HostRuns &cut, std::vector<AccessRecord> &pieces) {
  const HostRuns &whole = old.runs;
  if (whole.stride != cut.stride || old.bytesPerIteration != 0)
    return false;
  int64_t stride = whole.stride, row = 0, column = cut.begin - whole.begin;
  auto rowsOf = [&](const HostRuns &runs) {
    return stride == 0 ? 1 : (runs.end - runs.begin - runs.bytes) / stride + 1;
  };
  if (stride != 0) {
    // The row in which the cut starts left of the end of the old columns, and as far right as can
    // be.
    int64_t distance = column - whole.bytes + stride;
    row = distance / stride - (distance % stride < 0 ? 1 : 0);
    column -= row * stride;
  }
  int64_t top = std::max<int64_t>(row, 0), bottom = std::min(row + rowsOf(cut), rowsOf(whole));
  int64_t left = std::max<int64_t>(column, 0), right = std::min(column + cut.bytes, whole.bytes);
  if (top >= bottom || left >= right)
    return false;
  auto keep = [&](int64_t firstRow, int64_t endRow, int64_t firstByte, int64_t endByte) {
    if (firstRow == endRow || firstByte == endByte)
      return;
    AccessRecord &piece = pieces.emplace_back(old);
    piece.runs.begin = whole.begin + firstRow * stride + firstByte;
    piece.runs.end = whole.begin + (endRow - 1) * stride + endByte;
    piece.runs.bytes = endByte - firstByte;
    piece.runs.stride = endRow - firstRow > 1 ? stride : 0;
    piece.start = old.start + (piece.runs.begin - whole.begin);
  };
  keep(0, top, 0, whole.bytes);
  keep(top, bottom, 0, left);
  keep(top, bottom, right, whole.bytes);
  keep(bottom, rowsOf(whole), 0, whole.bytes);
  return true;
}

} // namespace

bool precedes(const AccessRecord &earlier, const AccessRecord &later, const Ordering &order,
              const AccessHistory::Context &context) {
  const Occasion &then = earlier.occasion, &now = later.occasion;
  if (areOfDifferentWaves(earlier, later, context.seats))
    return false;
  if (then.core == now.core && then.pipe == now.pipe &&
      (then.sequence == now.sequence ||
       orderWithin(context.arch, now.pipe) == isa::PipeOrder::Always))
    return true;
  return order.clockOf(now.core, now.pipe).knows(earlier.stamp());
}

AccessRecord AccessHistory::joinPrevious(const AccessRecord &access, uint32_t scalarSince) {
  AccessRecord both = access;
  Occasion previous = access.occasion;
  if (previous.sequence <= scalarSince || previous.depth == 0 ||
      previous.iterations[previous.depth - 1]-- == 0)
    return both;
  int64_t begin = access.runs.begin, bytes = access.runs.bytes;
  (access.writes() ? writes : reads)
      .scan(HostRuns(HostRun{begin - 1, begin}), [&](const AccessRecord &old) {
        if (!isRepeat(old, access) || old.runs.end != begin ||
            old.occasion.sequence < scalarSince || old.occasion.iterations != previous.iterations ||
            old.start + old.runs.bytes != access.start)
          return false;
        both.runs = HostRuns(HostRun{old.runs.begin, access.runs.end});
        both.start = old.start;
        both.bytesPerIteration = static_cast<int32_t>(bytes);
        return true;
      });
  return both;
}

void AccessHistory::add(const AccessRecord &access, uint32_t scalarSince, const Context &context) {
  AccessRecord kept = joinPrevious(access, scalarSince);
  bool isKept = false;
  int met = 0;
  std::vector<AccessRecord> remainders;
  auto meet = [&](AccessRecord &old) {
    if (canConflict(old, access))
      judge(old, access, context);
    if (!isRepeat(old, access))
      return ++met > kCrowdOfRecords && access.kind == AccessKind::Write &&
             access.runs.covers(old.runs) && precedes(old, access, context.order.actual(), context);
    if (areOfDifferentWaves(old, access, context.seats)) {
      isKept |= old.runs.covers(kept.runs);
      return false;
    }
    if (old.runs != kept.runs || std::exchange(isKept, true))
      return kept.runs.covers(old.runs) || addRemainder(old, kept.runs, remainders);
    old = kept;
    return false;
  };
  writes.scan(access.runs, meet);
  reads.scan(access.runs, meet);
  RecordStore &own = access.writes() ? writes : reads;
  for (const AccessRecord &remainder : remainders)
    own.add(remainder);
  if (!isKept)
    own.add(kept);
}

} // namespace tlasim::sim
