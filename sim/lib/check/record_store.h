#pragma once

#include "check/access_record.h"
#include "chip/run_index.h"

#include <algorithm>
#include <deque>

namespace tlasim::sim {

/// Access records, found by their bytes. A scatter leaves one for each element, so the small ones
/// are listed by page, where a search reads a few cache lines instead of a tree of records.
class RecordStore {
public:
  void add(const AccessRecord &record) {
    int64_t extent = record.runs.end - record.runs.begin;
    if (extent > kSmallBytes) {
      large.add(record);
      return;
    }
    auto begin = static_cast<int16_t>(record.runs.begin % kPageBytes);
    Page &page = pages[record.runs.begin - begin];
    page.insert(std::ranges::upper_bound(page, begin, {}, &Entry::begin),
                {begin, static_cast<int16_t>(begin + extent), slotFor(record)});
  }

  /// As RunIndex::scan.
  template <class Visit> void scan(const HostRuns &runs, Visit visit) {
    large.scan(runs, visit);
    int64_t from = runs.begin - kSmallBytes;
    for (auto at = pages.upper_bound(from - kPageBytes);
         at != pages.end() && at->first < runs.end;) {
      auto &[base, page] = *at;
      auto entry = std::ranges::upper_bound(page, from - base, {}, &Entry::begin), kept = entry;
      for (; entry != page.end() && base + entry->begin < runs.end; ++entry)
        if (runs.mayOverlap(HostRuns(HostRun{base + entry->begin, base + entry->end})) &&
            visit(small[entry->slot]))
          freeSlots.push_back(entry->slot);
        else
          *kept++ = *entry;
      page.erase(kept, entry);
      at = page.empty() ? pages.erase(at) : std::next(at);
    }
  }

private:
  static constexpr int64_t kSmallBytes = 32, kPageBytes = 4096;

  struct Entry {
    /// From the start of the page.
    int16_t begin, end;
    uint32_t slot;
  };
  /// Sorted by `begin`.
  using Page = std::vector<Entry>;

  uint32_t slotFor(const AccessRecord &record) {
    if (freeSlots.empty()) {
      small.push_back(record);
      return static_cast<uint32_t>(small.size() - 1);
    }
    uint32_t slot = freeSlots.back();
    freeSlots.pop_back();
    small[slot] = record;
    return slot;
  }

  RunIndex<AccessRecord> large;
  /// By their first address.
  std::map<int64_t, Page> pages;
  std::deque<AccessRecord> small;
  std::vector<uint32_t> freeSlots;
};

} // namespace tlasim::sim
