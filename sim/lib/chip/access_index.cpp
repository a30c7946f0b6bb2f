#include "chip/access_index.h"

namespace tlasim::sim {

int64_t AccessIndex::add(const HostRuns &runs, bool writes, TaskId task,
                         std::vector<TaskId> &conflicts) {
  // Whatever conflicts with a record that this write covers will follow this write, and so it too.
  auto follow = [&](const Record &record) {
    conflicts.push_back(record.task);
    return writes && runs.covers(record.runs);
  };
  int64_t seen = writeRecords.scan(runs, follow);
  if (writes)
    seen += readRecords.scan(runs, follow);
  (writes ? writeRecords : readRecords).add({runs, task});
  return seen + 1;
}

void AccessIndex::findWriters(const HostRuns &runs, std::vector<TaskId> &writers) {
  writeRecords.scan(runs, [&](const Record &record) {
    writers.push_back(record.task);
    return false;
  });
}

void AccessIndex::clear() {
  readRecords.clear();
  writeRecords.clear();
}

} // namespace tlasim::sim
