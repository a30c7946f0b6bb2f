#pragma once

#include "target910b/values.h"

/// What the users of a register or mask need of it.
namespace tlasim::compiler::a2 {

/// The bytes of the lanes at which the instruction reads its mask.
int64_t maskWidthOf(InstructionOp op);
/// The least such width among all that the mask can reach.
int64_t narrowestUseOf(mlir::Value mask);

/// Whether all users of the result read only the lanes of the instruction's own mask.
bool isReadUnderItsMask(InstructionOp op);
bool isOnlyFirstLaneRead(mlir::Value value);
/// Whether no store can change the loaded bytes until the result's last use, so that its users can
/// read them where they lie.
bool staysInMemory(InstructionOp load);

} // namespace tlasim::compiler::a2
