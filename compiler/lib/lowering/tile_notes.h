#pragma once

#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/Operation.h>

namespace tlasim::compiler {

/// The attribute that keeps an operation's tiles readable once they have become addresses.
constexpr llvm::StringLiteral kTileNotes = "tiles";

/// For each tensor that a tla operation reads or writes: its allocation, memory, layout, valid
/// shape and compaction. Null if there is none.
mlir::ArrayAttr describeTiles(mlir::Operation *op);

/// Puts them on the instructions that reach memory, after `previous` up to the end of the block.
void noteTiles(mlir::Operation *source, mlir::Block &block, mlir::Operation *previous);
void noteTiles(mlir::ArrayAttr tiles, llvm::iterator_range<mlir::Block::iterator> operations);

} // namespace tlasim::compiler
