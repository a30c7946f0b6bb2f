#pragma once

#include "target910b/values.h"

namespace tlasim::compiler::a2 {

/// A scalar that grows by the same amount in each turn of a loop.
struct Affine {
  Index start, slope = 0;

  bool varies() const { return slope.constant() != 0; }
  Index at(const Index &turn) const { return start + turn * slope; }
};

/// How the leading turns of a vector function's loop can run as repeats. In those turns every
/// scalar is affine, every tail mask that changes is full, and no turn touches what another writes.
struct LoopPlan {
  /// Worked out at run time, and zero if a condition fails.
  Index turns;
  /// No turn is left for the loop as it was written.
  bool coversAll = false;
  /// The scalars of the body, with its index and carried values.
  llvm::DenseMap<mlir::Value, Affine> scalars;
  /// The instructions that add a turn's lanes to a carried register.
  llvm::DenseSet<mlir::Operation *> accumulations;
};

/// Emits the arithmetic that the plan needs. `valueOf` gives the values from outside the loop, and
/// `isFull` tells whether a mask from there enables all lanes of a type.
std::optional<LoopPlan> planLoop(flow::ForOp loop, Rewriter &out,
                                 llvm::function_ref<Index(mlir::Value)> valueOf,
                                 llvm::function_ref<bool(mlir::Value, DType)> isFull);

/// What one load or store of a vector function reaches.
struct UbReach {
  mlir::Value address;
  /// From the address on, at most.
  int64_t bytes;
  bool writes;
};
std::optional<UbReach> reachOf(mlir::Operation *op);

} // namespace tlasim::compiler::a2
