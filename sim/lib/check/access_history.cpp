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
    context.races.add(old, access, *shared, onlyUnitFlagParts(old, access, context));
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

void AccessHistory::add(const AccessRecord &access, const Context &context) {
  bool isKept = false;
  int met = 0;
  auto meet = [&](AccessRecord &old) {
    if (canConflict(old, access))
      judge(old, access, context);
    bool isRepeat = old.site == access.site && old.instruction == access.instruction &&
                    old.kind == access.kind && old.occasion.core == access.occasion.core;
    if (!isRepeat)
      return ++met > kCrowdOfRecords && access.kind == AccessKind::Write &&
             access.runs.covers(old.runs) && precedes(old, access, context.order.actual(), context);
    if (areOfDifferentWaves(old, access, context.seats)) {
      isKept |= old.runs.covers(access.runs);
      return false;
    }
    if (old.runs != access.runs || std::exchange(isKept, true))
      return access.runs.covers(old.runs);
    old = access;
    return false;
  };
  writes.scan(access.runs, meet);
  reads.scan(access.runs, meet);
  if (!isKept)
    (access.writes() ? writes : reads).add(access);
}

} // namespace tlasim::sim
