#pragma once

#include "compiler/compile.h"

#include <mlir/IR/BuiltinOps.h>

namespace tlasim::compiler {

/// Runs all passes, each followed by the checks that the options ask for. Failures are reported to
/// the module's context. `dumps` may be null.
mlir::LogicalResult runPasses(mlir::ModuleOp module, const Options &options, PassDumps *dumps);

} // namespace tlasim::compiler
