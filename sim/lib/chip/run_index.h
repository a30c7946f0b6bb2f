#pragma once

#include "chip/host_runs.h"

#include <bit>
#include <map>

namespace tlasim::sim {

/// Records, found by the bytes of their member `runs`.
template <class Record> class RunIndex {
public:
  Record &add(const Record &record) {
    const HostRuns &runs = record.runs;
    auto sizeBits = static_cast<int>(std::bit_width(static_cast<uint64_t>(runs.end - runs.begin)));
    return bySize[sizeBits].emplace(runs.begin, record)->second;
  }

  /// Visits the records that may overlap, and drops those for which `visit` returns true. It must
  /// not change their runs. Returns how many were looked at.
  template <class Visit> int64_t scan(const HostRuns &runs, Visit visit) {
    int64_t seen = 0;
    for (auto &[sizeBits, byStart] : bySize) {
      auto entry = byStart.upper_bound(runs.begin - (int64_t{1} << sizeBits));
      for (; entry != byStart.end() && entry->first < runs.end; ++seen) {
        bool drop = runs.mayOverlap(entry->second.runs) && visit(entry->second);
        entry = drop ? byStart.erase(entry) : std::next(entry);
      }
    }
    return seen;
  }

  void clear() { bySize.clear(); }

private:
  /// By the power of two above their extent, and then by their start. Within one size, only
  /// records that start shortly before a range can reach into it.
  std::map<int, std::multimap<int64_t, Record>> bySize;
};

} // namespace tlasim::sim
