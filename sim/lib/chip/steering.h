#pragma once

#include "isa/kernel.h"

#include <vector>

namespace tlasim::sim {

/// For each scalar register, whether its value may reach an address, a length or a branch.
std::vector<bool> steeringRegisters(const isa::Kernel &kernel, const isa::Function &function);

} // namespace tlasim::sim
