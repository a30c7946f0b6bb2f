#pragma once

#include "isa/kernel.h"

#include <vector>

/// What can be told about a vector function without running it.
namespace tlasim::sim {

/// Whether a value read from memory can reach an address or a branch.
bool canBeSteeredByData(const isa::Function &function);

bool accessesGlobalMemory(const isa::Function &function);

/// For each parameter, whether it does nothing but fill lanes, so that plans can leave it open.
std::vector<bool> findLaneParameters(const isa::Function &function);

} // namespace tlasim::sim
