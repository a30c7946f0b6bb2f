#include "analysis/critical_path.h"

#include <algorithm>

namespace tlasim::traces {
namespace {

using Part = PathSegment::Part;

/// Rounding, and the order of pipes within a cycle, can add this much to any step.
constexpr int64_t kSlack = 1;

/// Walks back from the end of the run. Each step explains one moment of an event by an earlier one.
class Walk {
public:
  explicit Walk(const Timeline &timeline) : timeline(timeline), now(timeline.trace.cycles) {}

  std::vector<PathSegment> run() && {
    Step step = lastToEnd();
    // No moment is visited twice, unless the file was altered.
    for (size_t left = 3 * timeline.trace.events.size(); step.row != kNoRow && left > 0; --left)
      step = (this->*step.explain)(step.row);
    spend(0, kNoRow, Part::launch);
    std::ranges::reverse(path);
    return std::move(path);
  }

private:
  struct Step {
    Row row = kNoRow;
    Step (Walk::*explain)(Row) = nullptr;
  };

  void spend(int64_t since, Row row, Part part) {
    since = std::min(since, now);
    if (since < now || part == Part::sync)
      path.push_back({since, now - since, row, part});
    now = since;
  }

  Step lastToEnd() {
    Row last = kNoRow;
    for (Row row = 0; row < std::ssize(timeline.trace.events); ++row)
      if (!timeline.isUnfinished(row) &&
          (last == kNoRow || timeline[row].end >= timeline[last].end))
        last = row;
    if (last != kNoRow)
      spend(timeline[last].end, kNoRow, Part::launch);
    return {last, &Walk::explainEnd};
  }

  Step explainEnd(Row row) {
    const Event &event = timeline[row];
    if (timeline.roleOf(event) == Role::signal && now > event.start && event.waitedFor != kNoRow)
      return follow(row);
    if (timeline.roleOf(event) == Role::work) {
      spend(event.released(), row, Part::latency);
      spend(event.start, row, Part::work);
    } else if (now > event.start) {
      spend(event.start, row, Part::sync);
    }
    return {row, &Walk::explainStart};
  }

  Step follow(Row row) {
    Row awaited = timeline[row].waitedFor;
    spend(timeline[awaited].end, row, Part::sync);
    return {awaited, &Walk::explainEnd};
  }

  Step explainStart(Row row) {
    const Event &event = timeline[row];
    if (event.stall > 0 && event.waitedFor != kNoRow && timeline.roleOf(event) != Role::signal &&
        (event.stall > kSlack || timeline[event.waitedFor].end >= event.ready()))
      return follow(row);
    if (event.stall > 0)
      spend(event.ready(), row, Part::sync);
    Row previous = timeline.previousInLane(row);
    if (previous == kNoRow || timeline[previous].released() < event.issue)
      return {row, &Walk::explainIssue};
    if (now > timeline[previous].released())
      spend(timeline[previous].released(), row, Part::sync);
    return {previous, timeline.roleOf(timeline[previous]) == Role::work ? &Walk::explainEnd
                                                                        : &Walk::explainStart};
  }

  Step explainIssue(Row row) {
    const Event &event = timeline[row];
    Row previous = timeline.previousInProgram(row);
    if (previous == kNoRow || timeline[previous].block != event.block)
      return explainBlockStart(row);
    // The scalar unit waits for its own instructions.
    bool waited = timeline[previous].pipe == isa::Pipe::S;
    int64_t free = waited ? timeline[previous].end : timeline[previous].issue;
    if (event.issue - event.scalar > free + kSlack)
      if (Row leaver = lastToLeaveQueue(row); leaver != kNoRow && timeline[leaver].start > free) {
        spend(timeline[leaver].start, row, Part::scalar);
        return {leaver, &Walk::explainStart};
      }
    spend(free, row, Part::scalar);
    return {previous, waited ? &Walk::explainEnd : &Walk::explainIssue};
  }

  /// The instruction that made room for this one in a full queue.
  Row lastToLeaveQueue(Row row) const {
    const Event &event = timeline[row];
    std::span<const Row> lane = timeline.lane(event.core, event.pipe);
    auto later = std::ranges::partition_point(
        lane, [&](Row other) { return other < row && timeline[other].start < event.issue; });
    return later == lane.begin() ? kNoRow : later[-1];
  }

  /// A block starts when it is launched, or when the last core of the block before it is done.
  Step explainBlockStart(Row row) {
    const Event &event = timeline[row];
    spend(event.issue - event.scalar, row, Part::scalar);
    Row previous = timeline.previousInProgram(row);
    if (previous == kNoRow)
      return {};
    Row last = lastOfBlock(previous);
    if (now - timeline[last].end > kSlack)
      return {};
    spend(timeline[last].end, kNoRow, Part::launch);
    return {last, &Walk::explainEnd};
  }

  Row lastOfBlock(Row row) const {
    const std::vector<TracedCore> &cores = timeline.trace.cores;
    uint16_t block = timeline[row].block;
    for (size_t core : timeline.usedCores) {
      if (cores[core].cluster != cores[timeline[row].core].cluster)
        continue;
      std::span<const Row> program = timeline.program(core);
      auto later = std::ranges::partition_point(
          program, [&](Row other) { return timeline[other].block <= block; });
      if (later != program.begin() && timeline[later[-1]].block == block &&
          timeline[later[-1]].end > timeline[row].end)
        row = later[-1];
    }
    return row;
  }

  const Timeline &timeline;
  int64_t now;
  std::vector<PathSegment> path;
};

} // namespace

std::vector<PathSegment> findCriticalPath(const Timeline &timeline) { return Walk(timeline).run(); }

std::string_view pipeOf(const Timeline &timeline, const PathSegment &segment) {
  switch (segment.part) {
  case Part::launch:
    return "launch";
  case Part::sync:
    return "sync";
  case Part::scalar:
    return nameOf(isa::Pipe::S);
  default:
    return nameOf(timeline[segment.row].pipe);
  }
}

int64_t locationOf(const Timeline &timeline, const PathSegment &segment) {
  if (segment.row == kNoRow)
    return -1;
  const Event &event = timeline[segment.row];
  return segment.part == Part::scalar ? event.scalarLocation : event.location;
}

} // namespace tlasim::traces
