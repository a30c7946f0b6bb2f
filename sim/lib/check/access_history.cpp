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
      return kept.runs.covers(old.runs);
    old = kept;
    return false;
  };
  writes.scan(access.runs, meet);
  reads.scan(access.runs, meet);
  if (!isKept)
    (access.writes() ? writes : reads).add(kept);
}

} // namespace tlasim::sim
