#pragma once

#include "chip/run_index.h"

#include <vector>

namespace tlasim::sim {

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

  RunIndex<Record> readRecords, writeRecords;
};

} // namespace tlasim::sim
