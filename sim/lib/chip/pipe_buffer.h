#pragma once

#include "isa/address.h"
#include "isa/kernel.h"

namespace tlasim::sim {

/// Whether a global address lies in the buffer through which the 910B's cores exchange tiles.
inline bool isInPipeBuffer(const isa::Kernel &kernel, isa::Address address) {
  auto owner = static_cast<size_t>(address.owner());
  return owner < kernel.arguments.size() && kernel.arguments[owner].bytesPerBlock != 0;
}

} // namespace tlasim::sim
