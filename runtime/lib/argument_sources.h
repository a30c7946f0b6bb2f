#pragma once

#include "runtime/arguments.h"

/// The ways to get one argument without a case. Each result has passed checkArgument.
namespace tlasim::runtime {

/// What follows `NAME=` in --arg: a .npy file, or a scalar's value.
LaunchArgument argumentFromText(const isa::Argument &declared, const std::string &text,
                                traces::TensorStorage &storage);

/// Data that the kernel.bin does not keep is invented: from `seed` for floats, else zeros.
LaunchArgument argumentFromSample(const isa::Argument &declared, uint64_t seed,
                                  traces::TensorStorage &storage);

inline bool hasSampleLayout(const isa::Argument &declared) {
  return declared.sampleLayout.rank() > 0;
}

/// The size of the array that held a tensor's sample.
int64_t sampleBytes(const isa::Argument &declared);

} // namespace tlasim::runtime
