#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace tlasim::traces {

/// A zlib stream, made for speed.
std::string deflated(std::span<const std::byte> bytes);

} // namespace tlasim::traces
