#pragma once

#include <cstddef>
#include <cstdint>

namespace tlasim {

/// The machine's memory, or its container's. The system grants more, and kills the process that
/// then uses it.
int64_t hostMemoryBytes();

/// Whether a cap on memory, such as `ulimit -v`, leaves so many bytes.
bool hasRoomFor(size_t bytes);

/// For libraries that crash when an allocation fails. Throws std::bad_alloc.
void requireRoomFor(size_t bytes);

} // namespace tlasim
