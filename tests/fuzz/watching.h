#pragma once

#include "mutation.h"
#include "runtime/device.h"
#include "runtime/inputs.h"
#include "traces/watched.h"

#include <optional>

/// Probes and watched values, without the compiler that makes twins.
namespace tlasim::fuzz {

/// Puts a probe somewhere in the function. It need not be one that a compiler would make.
void addProbe(isa::Kernel &kernel, isa::Function &function, Random &random);

/// The kernel with a few probes in each function.
isa::Kernel withProbes(isa::Kernel kernel, Random &random);

bool hasProbes(const isa::Kernel &kernel);

/// Runs the kernel as its own twin. Empty if it took too long.
std::optional<traces::Watched> watchKernel(const isa::Kernel &kernel, const runtime::Inputs &inputs,
                                           const sim::Options &options, Random &choices);

/// As text and as JSON.
void reportWatched(const traces::Watched &watched);

} // namespace tlasim::fuzz
