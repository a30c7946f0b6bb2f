#pragma once

#include "isa/kernel.h"

#include <span>

namespace tlasim::runtime {

/// Those that a caller passes: all but the pipe buffers, which a device allocates.
inline std::span<const isa::Argument> passedArguments(const isa::Kernel &kernel) {
  std::span<const isa::Argument> all = kernel.arguments;
  while (!all.empty() && all.back().bytesPerBlock != 0)
    all = all.first(all.size() - 1);
  return all;
}

} // namespace tlasim::runtime
