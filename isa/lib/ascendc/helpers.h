#pragma once

#include "isa/types.h"

#include <string>
#include <string_view>

namespace tlasim::isa::ascendc {

/// The definitions of the `tla_` functions that the code uses, for functions of this kind.
std::string helpersFor(std::string_view code, FunctionKind kind);

} // namespace tlasim::isa::ascendc
