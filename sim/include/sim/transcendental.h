#pragma once

#include "isa/opcode.h"

#include <span>

namespace tlasim::sim {

/// Replaces each value with what `vexp` or `vlog` gives for it. Throws InputError for other
/// opcodes.
void applyToFloats(isa::Opcode opcode, std::span<float> values);

} // namespace tlasim::sim
