#include "chip/access_index.h"

#include <bit>
#include <numeric>

namespace tlasim::sim {

HostRuns::HostRuns(const Box &box, const CoreMemory &memory)
    : begin(reinterpret_cast<intptr_t>(memory.at(box.memory, box.start))),
      end(begin + box.extent()) {
  auto strideOf = [](const Box::Axis &axis) { return axis.count > 1 ? axis.stride : 0; };
  const Box::Axis &widest = box.axes[strideOf(box.axes[0]) > strideOf(box.axes[1]) ? 0 : 1];
  stride = strideOf(widest);
  bytes = box.extent() - (widest.count - 1) * stride;
  if (bytes >= stride) {
    bytes = box.extent();
    stride = 0;
  }
}

bool HostRuns::mayOverlap(const HostRuns &other) const {
  if (begin >= other.end || other.begin >= end)
    return false;
  int64_t period = stride == other.stride ? stride : std::gcd(stride, other.stride);
  if (period == 0)
    return true;
  int64_t phase = (other.begin - begin) % period;
  phase += phase < 0 ? period : 0;
  return phase < bytes || phase + other.bytes > period;
}

bool HostRuns::covers(const HostRuns &other) const {
  if (stride == 0)
    return begin <= other.begin && other.end <= end;
  return begin == other.begin && end == other.end && stride == other.stride && bytes == other.bytes;
}

template <class Visit>
int64_t AccessIndex::scan(Records &records, const HostRuns &runs, Visit visit) {
  int64_t seen = 0;
  for (auto &[sizeBits, byStart] : records) {
    auto entry = byStart.upper_bound(runs.begin - (int64_t{1} << sizeBits));
    for (; entry != byStart.end() && entry->first < runs.end; ++seen) {
      bool drop = runs.mayOverlap(entry->second.runs) && visit(entry->second);
      entry = drop ? byStart.erase(entry) : std::next(entry);
    }
  }
  return seen;
}

int64_t AccessIndex::add(const HostRuns &runs, bool writes, TaskId task,
                         std::vector<TaskId> &conflicts) {
  // Whatever conflicts with a record that this write covers will follow this write, and so it too.
  auto follow = [&](const Record &record) {
    conflicts.push_back(record.task);
    return writes && runs.covers(record.runs);
  };
  int64_t seen = scan(writeRecords, runs, follow);
  if (writes)
    seen += scan(readRecords, runs, follow);
  auto sizeBits = static_cast<int>(std::bit_width(static_cast<uint64_t>(runs.end - runs.begin)));
  (writes ? writeRecords : readRecords)[sizeBits].emplace(runs.begin, Record{runs, task});
  return seen + 1;
}

void AccessIndex::findWriters(const HostRuns &runs, std::vector<TaskId> &writers) {
  scan(writeRecords, runs, [&](const Record &record) {
    writers.push_back(record.task);
    return false;
  });
}

void AccessIndex::clear() {
  readRecords.clear();
  writeRecords.clear();
}

} // namespace tlasim::sim
