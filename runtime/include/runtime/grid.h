#pragma once

#include "runtime/arguments.h"

#include <optional>

namespace tlasim::runtime {

bool hasGrid(const isa::Kernel &kernel);

/// The block count that the kernel's launch frame gives for these arguments; empty if it has none.
/// Throws InputError, also for a grid that is empty, too large or no whole number of clusters.
std::optional<int64_t> blocksOfGrid(const isa::Kernel &kernel,
                                    const std::vector<LaunchArgument> &arguments);

} // namespace tlasim::runtime
