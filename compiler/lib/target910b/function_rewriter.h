#pragma once

#include "target910b/loop_plan.h"
#include "target910b/register_uses.h"
#include "target910b/ub_lanes.h"

namespace tlasim::compiler::a2 {

/// Emits what a function over registers does, as instructions from UB to UB.
class FunctionRewriter {
public:
  FunctionRewriter(UbLanes &out, UsedLanesByLoad usedLanes)
      : out(out), usedLanes(std::move(usedLanes)) {}

  /// Values from outside the function's block stand for themselves.
  void rewriteBlock(mlir::Block &block);

private:
  struct Register {
    Place place;
    /// If these differ, the place is dense, and its elements stand in this slot of wider lanes.
    int64_t width = 0, pitch = 0, slot = 0;
    /// Nothing but its one user reads the place.
    bool hasOneReader = false;
  };
  struct Mask {
    Enabled lanes;
    /// If it is a tail, its count, which gives it at a wider width for less.
    std::optional<Index> count;
  };

  // rewrite_flow.cpp

  Index scalarOf(mlir::Value value);
  void rewrite(mlir::Operation &op);
  void rewriteFlow(mlir::Operation *op, Indices bounds, Indices scalars,
                   llvm::ArrayRef<Place> homes);
  void rewriteLoop(mlir::Operation *op);
  bool foldLoop(flow::ForOp loop, const LoopPlan &plan, llvm::ArrayRef<Place> homes);
  /// Each register and mask that an if or a loop gives has a place of its own, by its result.
  llvm::SmallVector<Place> makeHomes(mlir::Operation *op);
  void bindCarried(mlir::Operation *op, mlir::ValueRange values, mlir::ValueRange carriedScalars,
                   llvm::ArrayRef<Place> homes);
  /// Sets all homes at once, and gives the scalars among the values.
  Indices assignHomes(mlir::Operation *op, mlir::ValueRange values, llvm::ArrayRef<Place> homes);

  // rewrite_registers.cpp

  void define(mlir::Value value, Register made);
  Place wholeOf(mlir::Value value);
  Place denseOf(mlir::Value value, int64_t width, int64_t pitch, int64_t slot);
  Enabled enabledBy(mlir::Value mask, int64_t width);
  Enabled maskOf(InstructionOp op);
  LaneOperand secondOperand(InstructionOp op);
  Place memoryOf(InstructionOp op);
  /// Of the loaded register, for lanes of at least this width. Empty for all.
  std::optional<Index> usedBytesOf(InstructionOp load, int64_t width);

  void rewriteRegisters(InstructionOp op);
  void rewriteMaskOperation(InstructionOp op);
  void rewriteCast(InstructionOp op);
  void rewriteLoad(InstructionOp op);
  void rewriteStore(InstructionOp op);

  UbLanes &out;
  UsedLanesByLoad usedLanes;
  llvm::DenseMap<mlir::Value, Index> scalars;
  llvm::DenseMap<mlir::Value, Register> registers;
  llvm::DenseMap<mlir::Value, Mask> masks;
  /// In a folded loop, what each turn adds to a scalar.
  llvm::DenseMap<mlir::Value, Index> slopes;
};

} // namespace tlasim::compiler::a2
