#include "check/clock.h"

#include <algorithm>
#include <utility>

namespace tlasim::sim {

void Clock::raise(Counts &counts, const Counts &other) {
  Counts greater;
  for (size_t i = 0; i < counts.size(); ++i)
    greater[i] = std::max(counts[i], other[i]);
  counts = greater;
}

void Clock::join(const Clock &other) {
  raise(near, other.near);
  if (far == other.far || !other.far)
    return;
  if (!far) {
    far = other.far;
    return;
  }
  std::vector<Counts> both = *far;
  for (size_t i = 0; i < both.size(); ++i)
    raise(both[i], (*other.far)[i]);
  if (both == *other.far)
    far = other.far;
  else if (both != *far)
    far = std::make_shared<const std::vector<Counts>>(std::move(both));
}

Clock Clock::meeting(std::span<const Clock> clocks, int clusters) {
  std::vector<Counts> all(clusters);
  const std::vector<Counts> *seen = nullptr;
  for (const Clock &clock : clocks) {
    raise(all[clock.cluster], clock.near);
    if (!clock.far || std::exchange(seen, clock.far.get()) == clock.far.get())
      continue;
    for (size_t i = 0; i < all.size(); ++i)
      raise(all[i], (*clock.far)[i]);
  }
  Clock met;
  met.far = std::make_shared<const std::vector<Counts>>(std::move(all));
  return met;
}

Clock Clock::movedTo(int target) const {
  Clock moved(target);
  moved.near = (*far)[target];
  moved.far = far;
  return moved;
}

} // namespace tlasim::sim
