#pragma once

#include "isa/types.h"
#include "support/error.h"

namespace tlasim::isa {

/// PyPTO's names for a generation of chips, simulated or on a board.
TLASIM_ENUM(Platform, a5sim, a5, a2a3sim, a2a3)

constexpr Arch archOf(Platform platform) {
  return platform <= Platform::a5 ? Arch::dav3510 : Arch::dav2201;
}

constexpr bool isBoard(Platform platform) {
  return platform == Platform::a5 || platform == Platform::a2a3;
}

/// Throws InputError.
inline Platform platformNamed(std::string_view name) {
  if (std::optional<Platform> platform = parseEnum<Platform>(name))
    return *platform;
  throw InputError("unknown platform '{}'; expected one of {}", name,
                   enumInfo(Platform{}).choices());
}

} // namespace tlasim::isa
