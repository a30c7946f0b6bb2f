#pragma once

#include "passes/passes.h"

/// The passes for the Ascend 910B. All but the first take a program that is complete for the 950,
/// and rewrite what the 910B lacks. They keep every order that it had.
namespace tlasim::compiler::a2 {

/// Refuses, in the tla dialect, what has no counterpart on the chip.
mlir::LogicalResult checkTarget(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult rewriteOperandLoads(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult rewriteVectorFunctions(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult splitDrains(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult injectPipeBuffer(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult rewriteMutexes(mlir::ModuleOp module, const Options &options);

} // namespace tlasim::compiler::a2
