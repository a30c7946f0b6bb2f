#pragma once

#include "compiler/compile.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Diagnostics.h>

namespace tlasim::compiler {

/// An MLIR context with our dialects, whose diagnostics become CompileError.
class Session {
public:
  Session();

  /// Throws what has been reported since the last call, if the result is a failure.
  void check(mlir::LogicalResult result);

  /// A module of one tla.kernel.
  mlir::OwningOpRef<mlir::ModuleOp> parse(const std::string &text, const std::string &fileName);

  /// Runs all passes on the module, and encodes its kernel.
  isa::Kernel compile(mlir::ModuleOp module, const Options &options, const Sources &sources,
                      PassDumps *dumps = nullptr);

  /// Runs all passes on the module, and gives each one's name and result.
  PassDumps dumpPasses(mlir::ModuleOp module, const Options &options);

  mlir::MLIRContext context;

private:
  std::vector<Remark> remarks;
};

std::string printWithLocations(mlir::Operation *op);

} // namespace tlasim::compiler
