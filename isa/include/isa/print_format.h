#pragma once

#include "isa/types.h"

#include <string>
#include <string_view>
#include <vector>

namespace tlasim::isa {

/// The text of a `print`, taken apart.
struct PrintFormat {
  /// The text before each field, and after the last.
  std::vector<std::string> literals;
  std::vector<DType> types;
};

/// Throws InputError for a stray brace, or a field that names no type.
PrintFormat parsePrintFormat(std::string_view text);

} // namespace tlasim::isa
