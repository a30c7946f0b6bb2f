#pragma once

#include "isa/opcode.h"

#include <optional>

/// The element types that instructions take. The compiler's verifiers and `validate` both ask here.
namespace tlasim::isa {

/// Whether an instruction exists for this element type, such as `vexp` for f32 but not for i32.
bool supportsType(Opcode opcode, DType type);

/// The accumulator of an `mmad` or `mmad_mx` over these operands, if the chip has it.
std::optional<DType> accumulatorType(Opcode opcode, DType a, DType b);

/// Whether fixpipe converts between these types, with or without a scale.
bool fixpipeConverts(DType to, DType from, bool scaled);

} // namespace tlasim::isa
