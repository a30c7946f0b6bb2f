#pragma once

#include "isa/kernel.h"
#include "support/error.h"
#include "traces/case.h"

namespace tlasim::runtime {

using traces::Launch;
using traces::LaunchArgument;

/// A launch does not match its kernel.
class ArgumentError : public InputError {
public:
  using InputError::InputError;
};

/// Throws ArgumentError, naming the argument and what was expected.
void checkArgument(const isa::Argument &declared, const LaunchArgument &given);

void checkBlockCount(int64_t blockCount);

/// Checks the block count, the dynamic UB size and every argument.
void checkLaunch(const isa::Kernel &kernel, const Launch &launch);

} // namespace tlasim::runtime
