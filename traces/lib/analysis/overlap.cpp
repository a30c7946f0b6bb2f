#include "analysis/overlap.h"

#include <algorithm>
#include <map>

namespace tlasim::traces {
namespace {

using Part = PathSegment::Part;

/// How many instructions of a pipe are searched for the last write to a buffer.
constexpr int kLookBack = 512;

/// Whether `later` waited to reuse a buffer, and not for data.
bool flowsBackwards(const Event &earlier, const Event &later) {
  auto stageOf = [](const Event &event) {
    return std::ranges::find(kPipesInFlowOrder, event.pipe);
  };
  return stageOf(earlier) > stageOf(later) && later.pipe != isa::Pipe::S &&
         (earlier.dst != later.src || later.src == 0);
}

/// Whether two writes of one pipe, to different places, do the same job. They may have different
/// lines, as the branches of a ping-pong do.
bool areTwins(const Trace &trace, const Event &a, const Event &b) {
  if (trace.buffers[a.dst].memory != trace.buffers[b.dst].memory)
    return false;
  if (a.pipe == isa::Pipe::V)
    return a.location == b.location || a.subject == b.subject;
  return trace.buffers[a.src].memory != "gm" || a.src == b.src;
}

/// Whether its pipe last did this job in the very same place.
bool hasOneBuffer(const Timeline &timeline, Row row) {
  const Event &write = timeline[row];
  if (write.dst == 0 || timeline.trace.buffers[write.dst].memory == "gm")
    return false;
  for (int left = kLookBack; left > 0 && (row = timeline.previousInLane(row)) != kNoRow; --left) {
    const Event &other = timeline[row];
    if (other.dst == write.dst && other.address == write.address)
      return true;
    bool isPartOfSameFill = other.dst == write.dst && other.location != write.location;
    if (other.dst != 0 && !isPartOfSameFill && areTwins(timeline.trace, write, other))
      return false;
  }
  return false;
}

/// How long its pipe had done no work in its block.
int64_t idleBefore(const Timeline &timeline, Row row) {
  const Event &event = timeline[row];
  while ((row = timeline.previousInLane(row)) != kNoRow && timeline[row].block == event.block)
    if (timeline[row].busy > 0)
      return event.start - timeline[row].released();
  return 0;
}

/// What is left of the path once the launch and the work of the busiest pipe are taken out.
int64_t roomForOverlap(const Timeline &timeline, std::span<const PathSegment> path) {
  int64_t running = 0, busiest = 0;
  for (const PathSegment &segment : path)
    running += segment.part == Part::launch ? 0 : segment.cycles;
  for (size_t core : timeline.usedCores)
    for (isa::Pipe pipe : kPipesInFlowOrder)
      busiest = std::max(busiest, timeline.busyCycles(core, pipe));
  return std::max<int64_t>(running - busiest, 0);
}

struct Tally {
  LostOverlap example;
  int64_t times = 0, idle = 0;
};

/// By the culprit's location.
std::map<int32_t, Tally> tallyTurns(const Timeline &timeline, std::span<const PathSegment> path) {
  std::map<int32_t, Tally> tallies;
  Row lastWork = kNoRow, barrier = kNoRow;
  for (const PathSegment &segment : path) {
    if (segment.part == Part::launch || segment.part == Part::scalar)
      continue;
    const Event &event = timeline[segment.row];
    if (segment.part == Part::sync) {
      if (event.pipe == isa::Pipe::S && timeline.operationOf(event) == "pipe_barrier")
        barrier = segment.row;
      continue;
    }
    if (lastWork != kNoRow && timeline[lastWork].block == event.block &&
        flowsBackwards(timeline[lastWork], event) &&
        (barrier != kNoRow || hasOneBuffer(timeline, segment.row))) {
      Row culprit = barrier != kNoRow ? barrier : segment.row;
      Tally &tally = tallies[timeline[culprit].location];
      tally = {{culprit, barrier != kNoRow, lastWork},
               tally.times + 1,
               tally.idle + idleBefore(timeline, segment.row)};
    }
    lastWork = segment.row;
    barrier = kNoRow;
  }
  return tallies;
}

} // namespace

std::optional<LostOverlap> findLostOverlap(const Timeline &timeline,
                                           std::span<const PathSegment> path) {
  Tally worst;
  int64_t idle = 0;
  for (const auto &[location, tally] : tallyTurns(timeline, path)) {
    if (tally.times < 2)
      continue;
    idle += tally.idle;
    if (tally.idle > worst.idle)
      worst = tally;
  }
  if (idle == 0)
    return std::nullopt;
  worst.example.share = timeline.shareOf(std::min(idle, roomForOverlap(timeline, path)));
  return worst.example;
}

} // namespace tlasim::traces
