#pragma once

#include "compiler/options.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/PassManager.h>

namespace tlasim::compiler {

mlir::LogicalResult lowerToAscend(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult pruneFlow(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult hoistInvariants(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult outlineFunctions(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult planMemory(mlir::ModuleOp module, const Options &options);

/// From the tla dialect to the form that encode() takes.
void buildPipeline(mlir::OpPassManager &manager, const Options &options);

/// Makes each pass, and the whole pipeline, a flag of tla-opt.
void registerPasses();

const mlir::DialectRegistry &dialects();

} // namespace tlasim::compiler
