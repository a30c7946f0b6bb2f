#pragma once

#include "dialect/ascend.h"

namespace tlasim::compiler {

/// Calls `visit` with the name and the value of each run-time operand.
void forEachInput(ascend::InstructionOp op,
                  llvm::function_ref<void(std::string_view, mlir::Value)> visit);
/// Null if the instruction has no such operand.
mlir::Value inputNamed(ascend::InstructionOp op, std::string_view name);

bool isLoop(mlir::Operation *op);
/// How many loops enclose the block.
int loopDepth(mlir::Block *block);

/// What can be said of a function's values without running it.
class ValueFacts {
public:
  explicit ValueFacts(ascend::FunctionOp function);

  /// The allocations that the value may point into.
  llvm::ArrayRef<unsigned> allocationsOf(mlir::Value value) const;
  /// Its value, if that is always the same, as the extent of a tile that never meets an edge is.
  std::optional<int64_t> onlyValueOf(mlir::Value value) const;
  /// Whether it takes the same values in every round of the loops around `scope`.
  bool repeats(mlir::Value value, mlir::Block *scope) const;

private:
  struct Bounds {
    int64_t least, most;
  };
  struct Facts {
    llvm::SmallVector<unsigned, 2> allocations;
    /// The depth of the outermost loop whose rounds may give it different values.
    int variesAt = std::numeric_limits<int>::max();
  };

  void findBounds(mlir::Operation *op);
  std::optional<Bounds> boundsOfResult(ascend::InstructionOp op) const;
  void spread(mlir::Operation *op);
  void spreadThroughFlow(mlir::Operation *op);
  int variesAt(mlir::ValueRange values) const;
  void vary(mlir::Value value, int depth);
  void point(mlir::Value value, llvm::SmallVector<unsigned, 2> allocations);

  llvm::DenseMap<mlir::Value, Bounds> bounds;
  llvm::DenseMap<mlir::Value, Facts> facts;
  bool changed = true;
};

} // namespace tlasim::compiler
