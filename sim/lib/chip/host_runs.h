#pragma once

#include "sim/core_memory.h"
#include "sim/footprint.h"

#include <optional>

namespace tlasim::sim {

/// Host bytes from `begin` up to `end`.
struct HostRun {
  int64_t begin = 0, end = 0;
};

/// Host bytes as equally spaced runs. Host addresses show where tensors alias.
struct HostRuns {
  /// Covers the box, exactly unless it has two axes.
  HostRuns(const Box &box, const CoreMemory &memory);
  explicit HostRuns(HostRun run) : begin(run.begin), end(run.end), bytes(end - begin) {}

  /// Never false for runs that share a byte, and false for different tiles of one matrix.
  bool mayOverlap(const HostRuns &other) const;
  bool covers(const HostRuns &other) const;
  /// The first bytes from `from` on that both hold.
  std::optional<HostRun> firstShared(const HostRuns &other, int64_t from = 0) const;

  bool operator==(const HostRuns &) const = default;

  int64_t begin = 0, end = 0, bytes = 0;
  /// Zero for a single run.
  int64_t stride = 0;

private:
  HostRun runFrom(int64_t address) const;
};

int64_t hostAddressOf(const Box &box, const CoreMemory &memory);

template <class Visit> void forEachShared(const HostRuns &a, const HostRuns &b, Visit visit) {
  for (auto run = a.firstShared(b); run; run = a.firstShared(b, run->end))
    visit(*run);
}

/// Cuts a box into as few boxes as it takes for each to have one axis.
template <class Visit> void forEachRow(const Box &box, Visit visit) {
  if (box.axes[1].count == 1)
    return visit(box);
  size_t cut = box.axes[0].count < box.axes[1].count ? 0 : 1;
  Box row = box;
  row.axes = {box.axes[1 - cut], {}};
  for (int64_t i = 0; i < box.axes[cut].count; ++i, row.start = row.start + box.axes[cut].stride)
    visit(row);
}

} // namespace tlasim::sim
