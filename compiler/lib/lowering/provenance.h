#pragma once

#include "dialect/tla.h"

#include <llvm/ADT/SetVector.h>

namespace tlasim::compiler {

/// The arguments, allocations and raw addresses that a pointer or tensor may come from.
llvm::SmallSetVector<mlir::Value, 4> findRoots(mlir::Value value);

/// The tensor that a copy, fill, mmad or store writes; null for any other operation.
mlir::Value writtenTensor(mlir::Operation *op);

/// The roots of all that the kernel may write.
llvm::DenseSet<mlir::Value> findWrittenRoots(tla::KernelOp kernel);

} // namespace tlasim::compiler
