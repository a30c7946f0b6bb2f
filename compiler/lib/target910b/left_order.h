#pragma once

#include "target910b/values.h"

namespace tlasim::compiler::a2 {

/// How the fractals of a tile follow each other in L0A.
struct LeftOrder {
  /// As on the 950, so that any part is where the kernel expects it. Otherwise row by row, which
  /// one mmad can read whole.
  bool byColumns = false;
  /// Two columns of 32-bit fractals count as one, since a transposing load gives nothing narrower.
  bool inPairs = false;
};

bool transposesWords(InstructionOp load);

/// For each copy to L0A and each mmad. Those that may meet in an allocation get the same order: by
/// rows if every mmad is sure to read just the tile that the last copy wrote.
mlir::FailureOr<llvm::DenseMap<mlir::Operation *, LeftOrder>>
chooseLeftOrders(ascend::FunctionOp program);

} // namespace tlasim::compiler::a2
