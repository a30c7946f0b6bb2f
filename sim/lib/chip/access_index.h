#pragma once

#include "sim/core_memory.h"
#include "sim/footprint.h"

#include <map>
#include <vector>

namespace tlasim::sim {

/// Host bytes as equally spaced runs. They cover a Box, exactly unless it has two axes.
struct HostRuns {
  HostRuns(const Box &box, const CoreMemory &memory);

  /// Never false for runs that share a byte, and false for different tiles of one matrix.
  bool mayOverlap(const HostRuns &other) const;
  bool covers(const HostRuns &other) const;

  int64_t begin = 0, end = 0, bytes = 0;
  /// Zero for a single run.
  int64_t stride = 0;
};

/// The place of a task among those of a batch.
struct TaskId {
  uint32_t queue = 0;
  uint32_t index = 0;
};

/// Finds the queued tasks whose global accesses a new access must follow.
class AccessIndex {
public:
  /// Appends the tasks that it conflicts with, and records it. Returns the records handled.
  int64_t add(const HostRuns &runs, bool writes, TaskId task, std::vector<TaskId> &conflicts);
  void findWriters(const HostRuns &runs, std::vector<TaskId> &writers);
  void clear();

private:
  struct Record {
    HostRuns runs;
    TaskId task;
  };
  /// By the power of two above their extent, and then by their start. Within one size, only
  /// records that start shortly before a range can reach into it.
  using Records = std::map<int, std::multimap<int64_t, Record>>;

  /// Visits the records that may overlap, and drops those for which `visit` returns true.
  template <class Visit> static int64_t scan(Records &records, const HostRuns &runs, Visit visit);

  Records readRecords, writeRecords;
};

} // namespace tlasim::sim
