#pragma once

#include "isa/kernel.h"

#include <map>
#include <string>

namespace tlasim::isa::ascendc {

/// The declared type of each vector register of a function: that of its first use.
using RegisterTypes = std::map<int64_t, DType>;

/// Fills in a row of calls.def: the instruction's own, or else `part`. Throws InputError, without a
/// line, if no row fits.
std::string expand(const Kernel &kernel, const Function &function, const Instruction &instruction,
                   RegisterTypes &registerTypes, std::string_view part = {});

std::string functionName(const Kernel &kernel, int64_t index);

/// The arguments of a hand-written function, given the bits of each.
std::string externArguments(const NativeCode &callee, const std::vector<std::string> &values);

} // namespace tlasim::isa::ascendc
