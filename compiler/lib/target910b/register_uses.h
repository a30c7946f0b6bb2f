#pragma once

#include "target910b/values.h"

#include <llvm/ADT/SetVector.h>

/// What the users of a register or mask need of it.
namespace tlasim::compiler::a2 {

/// The bytes of the lanes at which the instruction reads its mask.
int64_t maskWidthOf(InstructionOp op);
/// The least such width among all that the mask can reach.
int64_t narrowestUseOf(mlir::Value mask);
/// For a tail or a pattern: a number of lanes after which it enables none, if that is constant.
std::optional<int64_t> knownLanesOf(InstructionOp mask);

/// Whether all users of the result read only the lanes of the instruction's own mask.
bool isReadUnderItsMask(InstructionOp op);
bool isOnlyFirstLaneRead(mlir::Value value);
/// Whether no store can change the loaded bytes until the result's last use, so that its users can
/// read them where they lie.
bool staysInMemory(InstructionOp load);

/// No lane of a register has an effect, after the last that one of these masks enables.
struct UsedLanes {
  /// Tails and patterns.
  llvm::SmallSetVector<mlir::Value, 2> masks;
  /// The bytes of the widest lanes on the way to them.
  int64_t width = 1;
};
using UsedLanesByLoad = llvm::DenseMap<mlir::Operation *, UsedLanes>;

/// Has only the loads that masks bound. It moves each such mask before its load.
UsedLanesByLoad findUsedLanes(mlir::Operation *function);

} // namespace tlasim::compiler::a2
