#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tlasim::sim {

/// Tensors that overlap, and the bytes that they cover together.
struct AliasGroup {
  std::byte *begin, *end;
  std::vector<size_t> members;
};

std::vector<AliasGroup> aliasGroupsOf(const std::vector<std::span<std::byte>> &tensors);

} // namespace tlasim::sim
