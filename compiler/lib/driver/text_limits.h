#pragma once

#include <string>
#include <string_view>

namespace tlasim::compiler {

/// Throws InputError for MLIR that is nested more deeply than its recursive parser can stand.
void checkNestingOfText(std::string_view text, const std::string &fileName);

} // namespace tlasim::compiler
