#include "values/element_set.h"

#include <fmt/format.h>

namespace tlasim::sim {

namespace {

/// Such as "3, 7 to 9".
std::string listStretches(const std::vector<bool> &taken) {
  constexpr size_t kMaxStretches = 4;
  std::vector<std::string> stretches;
  int64_t further = 0;
  for (auto from = std::ranges::find(taken, true); from != taken.end();) {
    auto to = std::find(from, taken.end(), false);
    int64_t first = from - taken.begin(), last = to - taken.begin() - 1;
    if (stretches.size() == kMaxStretches)
      further += to - from;
    else
      stretches.push_back(first == last ? std::to_string(first)
                                        : fmt::format("{} to {}", first, last));
    from = std::find(to, taken.end(), true);
  }
  return fmt::format("{}{}", fmt::join(stretches, ", "),
                     further > 0 ? fmt::format(" and {} more", further) : "");
}

} // namespace

Position positionOf(const isa::Layout &layout, int64_t turn) {
  Position position(layout.rank());
  for (size_t axis = layout.rank(); axis-- > 0; turn /= layout.origin[axis])
    position[axis] = turn % layout.origin[axis];
  return position;
}

ElementSet::ElementSet(const isa::Layout &layout) {
  for (int64_t extent : layout.origin)
    taken.emplace_back(std::max<int64_t>(extent, 0));
}

void ElementSet::add(const Position &position, int64_t byte, int64_t bytes) {
  if (count++ == 0) {
    first = position;
    firstByte = endByte = byte;
  }
  if (byte == endByte)
    endByte += bytes;
  for (size_t axis = 0; axis < taken.size(); ++axis)
    taken[axis][position[axis]] = true;
}

std::string ElementSet::describe(const std::string &tensor) const {
  std::vector<std::string> axes;
  int64_t enclosed = 1;
  for (size_t axis = 0; axis < taken.size(); ++axis) {
    int64_t indices = std::count(taken[axis].begin(), taken[axis].end(), true);
    enclosed *= indices;
    size_t fromLast = taken.size() - 1 - axis;
    std::string noun = taken.size() == 1 ? "element" : fromLast == 0 ? "column" : "row";
    axes.push_back(fromLast > 1 ? fmt::format("{} of axis {}", listStretches(taken[axis]), axis)
                                : fmt::format("{}{} {}", noun, indices > 1 ? "s" : "",
                                              listStretches(taken[axis])));
  }
  std::string where = fmt::format("{}", fmt::join(axes, "; "));
  if (enclosed != count)
    where = fmt::format("among {}; the first is [{}]", where, fmt::join(first, ", "));
  return fmt::format("{} element{} of '{}' ({})", count, count > 1 ? "s" : "", tensor, where);
}

} // namespace tlasim::sim
