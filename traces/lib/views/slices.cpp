#include "views/slices.h"

#include <algorithm>

namespace tlasim::traces {
namespace {

using Of = Slice::Of;

/// Scalar work of fewer cycles is brief, and merged slices grow to four times that.
constexpr int64_t kBriefCycles = 32;

/// By row: whether the instruction is on the path, and whether its scalar work is.
struct PathMarks {
  PathMarks(const Timeline &timeline, std::span<const PathSegment> path)
      : instruction(timeline.trace.events.size()), scalar(instruction) {
    for (const PathSegment &segment : path)
      if (segment.row != kNoRow)
        (segment.part == PathSegment::Part::scalar ? scalar : instruction)[segment.row] = true;
  }

  std::vector<bool> instruction, scalar;
};

void addInstruction(const Timeline &timeline, Row row, bool critical, std::vector<Slice> &slices) {
  const Event &event = timeline[row];
  Role role = timeline.roleOf(event);
  Slice slice{event.start, event.busy,      event.end - event.released(),
              row,         Of::instruction, critical};
  if (role == Role::signal)
    slice = {event.end, 0, 0, row, Of::instruction, critical};
  else if (role == Role::wait || timeline.isUnfinished(row))
    slice = {event.ready(), event.stall + event.busy, 0, row, Of::instruction, critical};
  else if (event.stall > 0 && event.waitedFor != kNoRow)
    slices.push_back({event.ready(), event.stall, 0, row, Of::unitFlag});
  slices.push_back(slice);
}

void addScalarWork(const Timeline &timeline, const Window &window, size_t core,
                   const PathMarks &marks, std::vector<Slice> &slices) {
  std::vector<Slice> work;
  int64_t free = 0;
  for (Row row : timeline.program(core)) {
    const Event &event = timeline[row];
    int64_t start = std::max(event.issue - event.scalar, free), busy = event.issue - start;
    free = event.pipe == isa::Pipe::S ? event.end : event.issue;
    if (busy <= 0 || !window.overlaps(start, event.issue))
      continue;
    Slice *last = work.empty() ? nullptr : &work.back();
    if (last != nullptr && busy < kBriefCycles && last->busy + busy <= 4 * kBriefCycles &&
        last->start + last->busy == start && last->critical == marks.scalar[row])
      last->busy += busy;
    else
      work.push_back({start, busy, 0, row, Of::scalar, marks.scalar[row]});
  }
  std::ranges::copy_if(work, std::back_inserter(slices), [](const Slice &slice) {
    return slice.critical || slice.busy >= kBriefCycles;
  });
}

} // namespace

std::vector<Lane> layOut(const Timeline &timeline, const Window &window,
                         std::span<const PathSegment> path) {
  PathMarks marks(timeline, path);
  std::vector<Lane> lanes;
  for (size_t core : window.cores)
    for (isa::Pipe pipe : kPipesInFlowOrder) {
      std::vector<Slice> slices;
      for (Row row : timeline.lane(core, pipe))
        if (window.shows(timeline[row]))
          addInstruction(timeline, row, marks.instruction[row], slices);
      if (pipe == isa::Pipe::S)
        addScalarWork(timeline, window, core, marks, slices);
      std::ranges::sort(slices, {}, [](const Slice &slice) {
        return std::tuple(slice.start, slice.busy > 0, slice.row);
      });
      if (!slices.empty())
        lanes.push_back({core, pipe, std::move(slices)});
    }
  return lanes;
}

std::string_view operationOf(const Timeline &timeline, const Slice &slice) {
  if (slice.of == Of::instruction)
    return timeline.operationOf(timeline[slice.row]);
  return slice.of == Of::scalar ? "scalar" : "unit_flag";
}

Role roleOf(const Timeline &timeline, const Slice &slice) {
  if (slice.of == Of::instruction)
    return timeline.roleOf(timeline[slice.row]);
  return slice.of == Of::scalar ? Role::work : Role::wait;
}

int64_t locationOf(const Timeline &timeline, const Slice &slice) {
  const Event &event = timeline[slice.row];
  return slice.of == Of::scalar ? event.scalarLocation : event.location;
}

} // namespace tlasim::traces
