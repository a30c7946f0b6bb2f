#include "traces/tensor_data.h"

#include "support/error.h"
#include "support/memory.h"

#include <algorithm>
#include <cstring>

namespace tlasim::traces {
namespace {

/// Calls `copy` with each element's byte offsets in the dense array and under the layout.
template <class Copy>
void forEachElement(const isa::Layout &layout, size_t itemBytes, size_t denseBytes,
                    size_t stridedBytes, Copy copy) {
  size_t rank = layout.rank();
  std::vector<int64_t> position(rank, 0);
  uint64_t offset = 0;
  for (size_t axis = 0; axis < rank; ++axis)
    offset += static_cast<uint64_t>(layout.coord[axis]) * layout.stride[axis];
  for (size_t at = 0; at + itemBytes <= denseBytes; at += itemBytes) {
    if (offset < stridedBytes / itemBytes)
      copy(at, offset * itemBytes);
    for (size_t step = 0; step < rank; ++step) {
      size_t axis = layout.tag == isa::LayoutTag::RowMajor ? rank - 1 - step : step;
      offset += layout.stride[axis];
      if (++position[axis] < layout.origin[axis])
        break;
      offset -= static_cast<uint64_t>(position[axis]) * layout.stride[axis];
      position[axis] = 0;
    }
  }
}

} // namespace

std::span<std::byte> TensorStorage::allocate(int64_t bytes, std::string_view what) {
  std::unique_ptr<std::byte, Free> block;
  if (bytes >= 0 && bytes <= hostMemoryBytes() - total)
    block.reset(static_cast<std::byte *>(std::calloc(bytes + 1, 1)));
  if (!block)
    throw InputError("{}: needs {} bytes, which is more memory than is left", what, bytes);
  total += bytes;
  return {blocks.emplace_back(std::move(block)).get(), static_cast<size_t>(bytes)};
}

std::optional<int64_t> arrayBytes(std::span<const int64_t> shape, int64_t itemBytes) {
  // Far above any memory, so that the strides of even an empty array cannot overflow.
  constexpr int64_t kMaxBytes = int64_t{1} << 56;
  int64_t bytes = itemBytes;
  for (int64_t extent : shape)
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes) ||
        bytes > kMaxBytes)
      return std::nullopt;
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

std::vector<int64_t> denseShape(const isa::Layout &layout) {
  std::vector<int64_t> shape = layout.origin;
  if (layout.tag == isa::LayoutTag::ColumnMajor)
    std::ranges::reverse(shape);
  return shape;
}

void gather(const isa::Layout &layout, int64_t itemBytes, std::span<const std::byte> strided,
            std::span<std::byte> dense) {
  forEachElement(layout, itemBytes, dense.size(), strided.size(), [&](size_t at, size_t offset) {
    std::memcpy(&dense[at], &strided[offset], itemBytes);
  });
}

void scatter(const isa::Layout &layout, int64_t itemBytes, std::span<const std::byte> dense,
             std::span<std::byte> strided) {
  forEachElement(layout, itemBytes, dense.size(), strided.size(), [&](size_t at, size_t offset) {
    std::memcpy(&strided[offset], &dense[at], itemBytes);
  });
}

} // namespace tlasim::traces
