#pragma once

#include "compiler/options.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/PassManager.h>

namespace tlasim::compiler {

mlir::LogicalResult lowerToAscend(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult pruneFlow(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult hoistInvariants(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult outlineFunctions(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult expandRings(mlir::ModuleOp module, const Options &options);
mlir::LogicalResult recordLifetimes(mlir::ModuleOp module, const Options &options);
/// The linear planner.
mlir::LogicalResult planMemory(mlir::ModuleOp module, const Options &options);
/// The other planners, which need vector functions inline.
mlir::LogicalResult shareMemory(mlir::ModuleOp module, const Options &options);
/// Gives each operation its `pipe` and `tiles`, for a reader. No pass needs them.
mlir::LogicalResult annotate(mlir::ModuleOp module, const Options &options);

/// The attribute of an ascend.kernel that makes pointers into this memory from numbers.
std::string rawAddressMark(isa::Memory memory);

/// The attribute of a `print` that is a probe, and of an ascend.kernel that has any. For a tile in
/// L0A, it is the place of the tile's pointer among the inputs.
constexpr llvm::StringLiteral kProbeMark = "probe";

/// Whether the pass is the one that gives the linear layout, which comes last and has no dump.
bool isLinearPlanner(const mlir::Pass &pass);

/// From the tla dialect to the form that encode() takes.
void buildPipeline(mlir::OpPassManager &manager, const Options &options);

/// Makes each pass, and the whole pipeline, a flag of tla-opt.
void registerPasses();

const mlir::DialectRegistry &dialects();

} // namespace tlasim::compiler
