#include "runtime/grid.h"

#include "sim/grid.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim::runtime {

bool hasGrid(const isa::Kernel &kernel) { return sim::programWithGrid(kernel) != nullptr; }

std::optional<int64_t> blocksOfGrid(const isa::Kernel &kernel,
                                    const std::vector<LaunchArgument> &arguments) {
  if (!hasGrid(kernel))
    return std::nullopt;
  std::vector<sim::ArgumentValue> values;
  for (const isa::Argument &declared : kernel.arguments) {
    size_t index = values.size();
    if (index < arguments.size())
      checkArgument(declared, arguments[index]);
    values.push_back(
        {.scalar = index < arguments.size() ? arguments[index].scalar : 0,
         .layout = index < arguments.size() ? arguments[index].layout : declared.layout});
  }
  std::array<int64_t, 3> grid = sim::gridOf(kernel, values);
  int64_t blocks = 1;
  for (int64_t extent : grid)
    blocks *= std::clamp<int64_t>(extent, 0, isa::kMaxBlocks + 1);
  if (blocks < 1 || blocks > isa::kMaxBlocks)
    throw ArgumentError("the grid is {}, but must have 1 to {} blocks", fmt::join(grid, " x "),
                        isa::kMaxBlocks);
  for (size_t axis = 0; axis < kernel.clusterDims.size(); ++axis)
    if (grid[axis] % kernel.clusterDims[axis] != 0)
      throw ArgumentError("the grid is {}, which is no whole number of clusters of {}",
                          fmt::join(grid, " x "), fmt::join(kernel.clusterDims, " x "));
  return blocks;
}

} // namespace tlasim::runtime
