#pragma once

#include "mutation.h"
#include "runtime/device.h"
#include "runtime/inputs.h"

#include <filesystem>
#include <optional>

/// Runs kernels as the commands do, but small.
namespace tlasim::fuzz {

/// The kernels of tests/fuzz/seeds, with a short line table and without their C++.
const std::vector<isa::Kernel> &storedKernels();

/// Gives the kernel a few source lines in place of its own.
void shortenSources(isa::Kernel &kernel);

/// Too many to visit quickly, but too few to be refused. A stride of zero lets few bytes hold them.
bool hasManyElements(const traces::LaunchArgument &argument);

/// Checks on, and a small budget.
sim::Options smallOptions();

/// The kernel's samples, on a chip of two clusters whose memories are no larger than it needs.
/// Empty if the launch is too large to be quick.
std::optional<runtime::Inputs> smallInputs(const isa::Kernel &kernel);

/// Empty if it took too long. The kernel must carry no C++, which a fuzzer must never have built.
std::optional<runtime::Result> runKernel(const isa::Kernel &kernel, const runtime::Inputs &inputs,
                                         const sim::Options &options);

/// Runs it with some of tla-sim's options, and makes the reports.
void runAndReport(const isa::Kernel &kernel, const runtime::Inputs &inputs, Random &choices);

/// A kernel for either chip that reads and writes the first rows of each of these arguments.
isa::Kernel kernelOver(const std::vector<isa::Argument> &arguments);

/// Does what tla-diff does with a file of outputs.
void runAgainst(const std::filesystem::path &outputs, const isa::Kernel &kernel,
                runtime::Inputs &inputs);

} // namespace tlasim::fuzz
