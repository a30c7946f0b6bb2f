#pragma once

#include "compiler/builder.h"

#include <functional>

namespace tlasim::compiler {

/// Gives the cache's kernel for this program, or else runs `compile` and stores the result.
/// Entries appear whole and carry a checksum, so processes need no lock and damage is a miss.
Compiled compileThroughCache(std::string_view program, const Options &options,
                             const Sources &sources, const CacheUse &cache,
                             const std::function<isa::Kernel()> &compile);

} // namespace tlasim::compiler
