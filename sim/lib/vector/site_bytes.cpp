#include "vector/site_bytes.h"

#include <algorithm>

namespace tlasim::sim {
namespace {

/// Joins neighbours that have the same shape and lie evenly apart, along an unused axis.
void foldAlong(std::vector<Box> &boxes, size_t axis) {
  size_t kept = 0;
  for (const Box &next : boxes) {
    if (kept > 0) {
      Box &last = boxes[kept - 1];
      Box::Axis &along = last.axes[axis];
      const Box::Axis &ours = last.axes[1 - axis], &theirs = next.axes[1 - axis];
      int64_t distance = next.start.offset() - last.start.offset();
      if (next.start.owner() == last.start.owner() && next.bytes == last.bytes &&
          ours.count == theirs.count && ours.stride == theirs.stride &&
          (along.count == 1 || distance == along.count * along.stride)) {
        along = {along.count + 1, distance / along.count};
        continue;
      }
    }
    boxes[kept++] = next;
  }
  boxes.resize(kept);
}

} // namespace

void SiteBytes::add(size_t instruction, const Access &access) {
  const Box &box = access.box;
  uint32_t &number = siteNumbers[instruction];
  if (number == 0) {
    sites.push_back({access});
    number = sites.size();
  }
  for (int64_t i = 0; i < box.axes[0].count; ++i) {
    isa::Address start = box.start + i * box.axes[0].stride;
    sites[number - 1].add({start.bits(), (start + box.bytes).bits()});
  }
}

void SiteBytes::Site::add(Run run) {
  if (!runs.empty() && run.begin <= runs.back().end && run.end >= runs.back().begin) {
    runs.back() = {std::min(run.begin, runs.back().begin), std::max(run.end, runs.back().end)};
    return;
  }
  runs.push_back(run);
  if (runs.size() >= coalesceAt) {
    coalesce();
    coalesceAt = std::max(coalesceAt, 4 * runs.size());
  }
}

void SiteBytes::Site::coalesce() {
  std::ranges::sort(runs, {}, &Run::begin);
  size_t last = 0;
  for (const Run &run : runs) {
    if (run.begin <= runs[last].end)
      runs[last].end = std::max(runs[last].end, run.end);
    else
      runs[++last] = run;
  }
  runs.resize(last + 1);
}

Footprint SiteBytes::take() {
  Footprint all;
  std::vector<Box> boxes;
  for (Site &site : sites) {
    site.coalesce();
    boxes.clear();
    for (const Run &run : site.runs)
      boxes.push_back({site.pattern.box.memory, isa::Address(run.begin), run.end - run.begin});
    foldAlong(boxes, 0);
    foldAlong(boxes, 1);
    for (const Box &box : boxes) {
      all.push_back(site.pattern);
      all.back().box = box;
    }
  }
  sites.clear();
  std::ranges::fill(siteNumbers, 0);
  return all;
}

} // namespace tlasim::sim
