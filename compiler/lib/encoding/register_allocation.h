#pragma once

#include "isa/kernel.h"

namespace tlasim::compiler {

/// Maps a function's unlimited vector and mask registers to the chip's, and spills what is left.
void allocateRegisters(isa::Function &function);

} // namespace tlasim::compiler
