#pragma once

#include "isa/opcode.h"

#include <cstdint>
#include <string>

/// Indices gone wrong, in the same words for the compiler's constants and the simulator's values.
namespace tlasim::isa {

/// Whether scalar arithmetic gives an Int32 that differs from its exact result. `inputs` are as
/// for evaluate().
bool wrapsInt32(Opcode opcode, const int64_t *inputs);

/// Such as "65536 * 65536 wraps Int32 to 0".
std::string describeWrap(Opcode opcode, const int64_t *inputs);

/// Of a tile that starts at or past the end of an axis.
std::string describeOutside(int64_t start, int64_t extent);

} // namespace tlasim::isa
