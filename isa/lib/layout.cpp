#include "isa/layout.h"

#include "support/error.h"

#include <algorithm>

namespace tlasim::isa {
namespace {

/// Elements; far above any real tensor, and low enough that nothing below overflows.
constexpr int64_t kMaxSpan = int64_t{1} << 44;

int64_t reach(int64_t count, int64_t stride) {
  int64_t product = 0;
  if (__builtin_mul_overflow(count - 1, stride, &product) || product > kMaxSpan)
    throw InputError("the layout spans more than {} elements", kMaxSpan);
  return product;
}

} // namespace

bool hasConsistentRank(const Layout &layout) {
  size_t rank = layout.rank();
  bool rankFits = isLinear(layout.tag) ? rank >= 1 && rank <= kMaxRank : rank == 2;
  size_t leaves = isLinear(layout.tag) ? rank : 4;
  return rankFits && layout.coord.size() == rank && layout.shape.size() == leaves &&
         layout.stride.size() == leaves;
}

int64_t spanBytes(const Layout &layout, DType type) {
  if (!hasConsistentRank(layout))
    throw InputError("the layout's shape, stride, origin and coord differ in rank");
  for (const auto *numbers : {&layout.shape, &layout.stride, &layout.origin, &layout.coord})
    for (int64_t number : *numbers)
      if (number < 0 || number > kMaxSpan)
        throw InputError("the layout holds {}, which is negative or too large", number);
  if (std::ranges::count(layout.origin, 0) > 0 || std::ranges::count(layout.shape, 0) > 0)
    return 0;

  int64_t last = 0;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    int64_t end = layout.coord[axis] + layout.origin[axis];
    if (isLinear(layout.tag) || (layout.tag == LayoutTag::zNUnAlign && axis == 0)) {
      last += reach(end, layout.stride[axis]);
    } else {
      int64_t inner = fractalShape(layout.tag, type)[axis];
      last += reach(inner, layout.stride[2 * axis]) +
              reach(ceilDiv(end, inner), layout.stride[2 * axis + 1]);
    }
  }
  return bytesOf(type, last + 1);
}

} // namespace tlasim::isa
