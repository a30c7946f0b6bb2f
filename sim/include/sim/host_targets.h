#pragma once

#include <string>
#include <vector>

namespace tlasim::sim {

/// The instruction sets that the data kernels are built for and that this host has, best first.
std::vector<std::string> hostTargets();

/// For tests, between launches: has all data work use this one, or the best again if empty.
/// Throws InputError for another name.
void useHostTarget(const std::string &name);

} // namespace tlasim::sim
