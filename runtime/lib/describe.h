#pragma once

#include "isa/kernel.h"

#include <span>
#include <string>

namespace tlasim::runtime {

/// Such as "(64, ?)", where the second number is dynamic.
std::string describeNumbers(std::span<const int64_t> numbers);

/// Such as "kernel 'add' takes 2 arguments (x, y)".
std::string describeArguments(const isa::Kernel &kernel);

} // namespace tlasim::runtime
