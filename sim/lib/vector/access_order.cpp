#include "vector/access_order.h"

#include <algorithm>

namespace tlasim::sim {

using isa::AccessClass;

bool isAmong(AccessClass access, AccessClass named) {
  bool isVector = access == AccessClass::vec_store || access == AccessClass::vec_load;
  return named == access || named == (isVector ? AccessClass::vec_all : AccessClass::scalar_all);
}

bool Past::holds(AccessId id) const {
  return id.number < before[static_cast<size_t>(id.access)] ||
         (id.access == AccessClass::vec_load &&
          std::ranges::any_of(
              loads,
              [&](Range range) { return range.begin <= id.number && id.number < range.end; }));
}

void Past::append(Ranges &ranges, Range next) {
  if (!ranges.empty() && next.begin <= ranges.back().end) {
    ranges.back().end = std::max(ranges.back().end, next.end);
    return;
  }
  if (ranges.size() == kMaxRanges) {
    ranges[1].begin = ranges[0].begin;
    ranges.erase(ranges.begin());
  }
  ranges.push_back(next);
}

void Past::addLoad(int64_t number) { append(loads, {number, number + 1}); }

void Past::join(const Past &other) {
  for (size_t i = 0; i < kAccessClasses; ++i)
    before[i] = std::max(before[i], other.before[i]);
  if (other.loads.empty())
    return;
  std::array<Range, 2 * kMaxRanges> both;
  auto end = std::ranges::merge(loads, other.loads, both.begin(), {}, &Range::begin, &Range::begin);
  loads.clear();
  for (Range range : std::ranges::subrange(both.begin(), end.out))
    if (range.end > before[static_cast<size_t>(AccessClass::vec_load)])
      append(loads, range);
}

void AccessOrder::barrier(AccessClass earlier, AccessClass later) {
  for (size_t from = 0; from < kAccessClasses; ++from)
    for (size_t to = 0; to < kAccessClasses; ++to)
      if (isAmong(static_cast<AccessClass>(from), earlier) &&
          isAmong(static_cast<AccessClass>(to), later))
        gates[to].join(issued[from]);
}

AccessId AccessOrder::issue(AccessClass access, Past &past) {
  auto index = static_cast<size_t>(access);
  past.join(gates[index]);
  if (isAmong(access, AccessClass::scalar_all)) {
    past.join(after(AccessClass::scalar_store));
    past.join(after(AccessClass::scalar_load));
  }
  AccessId id{access, counts[index]++};
  issued[index].join(past);
  issued[index].addThrough(id);
  return id;
}

} // namespace tlasim::sim
