#pragma once

#include <string_view>

namespace tlasim::traces {

/// traces/viewer/page.html with its styles and scripts. It has its own source file, so that a
/// change to the page rebuilds little.
std::string_view pageTemplate();

} // namespace tlasim::traces
