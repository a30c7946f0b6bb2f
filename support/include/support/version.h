#pragma once

#include <string_view>

namespace tlasim {

std::string_view version();

} // namespace tlasim
