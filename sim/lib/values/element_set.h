#pragma once

#include "isa/layout.h"

#include <algorithm>
#include <string>
#include <vector>

/// The elements of a tensor by their logical place, whatever its layout.
namespace tlasim::sim {

using Position = std::vector<int64_t>;

/// Calls `visit(position, byte)` for each element, the last axis first.
template <class F> void forEachElement(const isa::Layout &layout, isa::DType type, F visit) {
  if (layout.rank() == 0 || std::ranges::min(layout.origin) < 1)
    return;
  size_t last = layout.rank() - 1;
  Position position(layout.rank()), absolute(layout.rank());
  auto offset = [&] {
    for (size_t axis = 0; axis <= last; ++axis)
      absolute[axis] = position[axis] + layout.coord[axis];
    return isa::elementOffset(layout, type, absolute);
  };
  for (size_t axis = 0; axis <= last;) {
    int64_t first = offset();
    for (int64_t &at = position[last]; at < layout.origin[last]; ++at)
      visit(position, (isa::isLinear(layout.tag) ? first + at * layout.stride[last] : offset()) *
                          isa::bitsOf(type) / 8);
    for (axis = last; axis <= last && ++position[axis] >= layout.origin[axis]; --axis)
      position[axis] = 0;
  }
}

/// Of the element that forEachElement visits in this turn.
Position positionOf(const isa::Layout &layout, int64_t turn);

class ElementSet {
public:
  explicit ElementSet(const isa::Layout &layout);

  void add(const Position &position, int64_t byte, int64_t bytes);
  /// Such as "256 elements of 'out' (rows 3 to 4, columns 0 to 127)".
  std::string describe(const std::string &tensor) const;

  int64_t count = 0;
  /// The first stretch of bytes.
  int64_t firstByte = 0, endByte = 0;

private:
  /// For each axis, the indices that some element has.
  std::vector<std::vector<bool>> taken;
  Position first;
};

} // namespace tlasim::sim
