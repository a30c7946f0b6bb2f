#pragma once

#include "isa/types.h"
#include "support/arithmetic.h"

#include <array>
#include <limits>
#include <vector>

namespace tlasim::isa {

TLASIM_ENUM(LayoutTag, RowMajor, ColumnMajor, zN, nZ, zZ, nN, zNUnAlign, L0Clayout, zZMxScale,
            nNMxScale, RowMajorMxScaleA, ColMajorMxScaleA, RowMajorMxScaleB, ColMajorMxScaleB)

/// Stands for a number that is known only at run time.
constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();

constexpr size_t kMaxRank = 8;

constexpr bool isLinear(LayoutTag tag) { return tag <= LayoutTag::ColumnMajor; }

/// Where a tensor's elements lie, in elements. `Index` is int64_t, or the compiler's symbolic
/// integer, so that hosts, type inference and generated code share one set of formulas.
template <class Index> struct BasicLayout {
  LayoutTag tag{};
  /// One number per axis if linear. Otherwise four: rows within a fractal, fractal rows, columns
  /// within a fractal, fractal columns.
  std::vector<Index> shape, stride;
  /// Per axis: the extent that holds data, and the position of the first element.
  std::vector<Index> origin, coord;

  size_t rank() const { return origin.size(); }
  bool operator==(const BasicLayout &) const = default;
};

using Layout = BasicLayout<int64_t>;

TLASIM_ENUM(LayoutField, shape, stride, origin, coord)

/// Indexed by LayoutField.
template <class Index>
constexpr std::array kLayoutFields{&BasicLayout<Index>::shape, &BasicLayout<Index>::stride,
                                   &BasicLayout<Index>::origin, &BasicLayout<Index>::coord};

/// Rows and columns of one fractal of a layout that is not linear.
constexpr std::array<int64_t, 2> fractalShape(LayoutTag tag, DType type) {
  using enum LayoutTag;
  int64_t block = elementsPerBlock(type);
  switch (tag) {
  case nZ:
  case nN:
    return {block, kFractalRows};
  case L0Clayout:
    return {kFractalRows, kFractalRows};
  case zZMxScale:
    return {kFractalRows, 2};
  case nNMxScale:
    return {2, kFractalRows};
  case RowMajorMxScaleA:
  case ColMajorMxScaleA:
    return {1, 2};
  case RowMajorMxScaleB:
  case ColMajorMxScaleB:
    return {2, 1};
  default:
    return {kFractalRows, block};
  }
}

namespace detail {

template <class Index> void packLinear(BasicLayout<Index> &layout, int64_t pitchUnit) {
  size_t rank = layout.rank();
  layout.shape = layout.origin;
  layout.stride.assign(rank, Index(1));
  for (size_t step = 1; step < rank; ++step) {
    size_t axis = layout.tag == LayoutTag::RowMajor ? rank - 1 - step : step;
    size_t inner = layout.tag == LayoutTag::RowMajor ? axis + 1 : axis - 1;
    layout.stride[axis] = step == 1 ? ceilDiv(layout.origin[inner], pitchUnit) * pitchUnit
                                    : layout.stride[inner] * layout.origin[inner];
  }
}

template <class Index> void packFractals(BasicLayout<Index> &layout, DType type) {
  using enum LayoutTag;
  LayoutTag tag = layout.tag;
  auto [rows, columns] = fractalShape(tag, type);
  Index down = ceilDiv(layout.origin[0], rows);
  Index across = ceilDiv(layout.origin[1], columns);
  if (tag == zNUnAlign) {
    Index column = layout.origin[0] * columns;
    layout.shape = {layout.origin[0], Index(1), Index(columns), across};
    layout.stride = {Index(columns), column, Index(1), column};
    return;
  }
  bool rowsContiguous = tag == nZ || tag == nN || tag == nNMxScale || columns == 1;
  bool fractalsRunAcross = tag == nZ || tag == zZ || tag == zZMxScale || tag == RowMajorMxScaleA ||
                           tag == RowMajorMxScaleB;
  Index size(rows * columns);
  layout.shape = {Index(rows), down, Index(columns), across};
  layout.stride = {Index(rows == 1        ? 0
                         : rowsContiguous ? 1
                                          : columns),
                   fractalsRunAcross ? across * size : size,
                   Index(columns == 1     ? 0
                         : rowsContiguous ? rows
                                          : 1),
                   fractalsRunAcross ? size : down * size};
}

} // namespace detail

/// The densest layout of this extent, which has two axes unless it is linear.
/// With `alignPitch`, a linear layout's rows or columns start on 32-byte boundaries.
template <class Index>
BasicLayout<Index> packedLayout(LayoutTag tag, DType type, const std::vector<Index> &origin,
                                bool alignPitch = false) {
  BasicLayout<Index> layout{tag, {}, {}, origin, std::vector<Index>(origin.size(), Index(0))};
  if (isLinear(tag))
    detail::packLinear(layout, alignPitch ? elementsPerBlock(type) : 1);
  else
    detail::packFractals(layout, type);
  return layout;
}

/// The offset from the pointer of the element at `position`, which does not add `layout.coord`.
template <class Index>
Index elementOffset(const BasicLayout<Index> &layout, DType type,
                    const std::vector<Index> &position) {
  Index offset(0);
  for (size_t axis = 0; axis < position.size(); ++axis) {
    const Index &at = position[axis];
    if (isLinear(layout.tag) || (layout.tag == LayoutTag::zNUnAlign && axis == 0)) {
      offset = offset + at * layout.stride[axis];
      continue;
    }
    int64_t inner = fractalShape(layout.tag, type)[axis];
    offset =
        offset + at % inner * layout.stride[2 * axis] + at / inner * layout.stride[2 * axis + 1];
  }
  return offset;
}

/// Whether the four lists have the lengths that the tag asks for.
bool hasConsistentRank(const Layout &layout);

/// Bytes from the pointer to the end of the last element or fractal, given no dynamic numbers.
/// Throws InputError for a negative number or an absurd size.
int64_t spanBytes(const Layout &layout, DType type);

} // namespace tlasim::isa
