#pragma once

#include "watch/source_map.h"

#include <mlir/IR/Builders.h>

namespace tlasim::compiler {

/// A value that a statement gives, or a tile that it writes.
struct Product {
  std::string name;
  mlir::Value value;
  /// Where it is complete.
  mlir::OpBuilder::InsertPoint place;
  /// For a tile: the last operation that writes or awaits it, if there is one.
  mlir::Operation *source = nullptr;
  /// For a view of global memory: the first operation that reads or writes through it, if any.
  mlir::Operation *access = nullptr;
};

/// All that the statement at this line produces, wherever it was staged.
std::vector<Product> findProducts(SourceMap &map, const std::string &file, int line);

/// Whether it copies into another core's memory.
bool crossesCores(mlir::Operation *op);

} // namespace tlasim::compiler
