#pragma once

#include "compiler/compile.h"
#include "dialect/tla.h"
#include "watch/statements.h"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace tlasim::compiler {

/// Where the operations of a staged kernel stand in its source, and what its author calls things.
class SourceMap {
public:
  SourceMap(tla::KernelOp kernel, const Sources &sources);

  /// Outermost call first.
  const std::vector<Frame> &callsOf(mlir::Operation *op);
  /// The line alone if its file has no text, or if it is blank.
  Statement statementAt(const std::string &file, int line);
  const Statements &statementsOf(const std::string &file);

  /// The only target of the innermost assignment that led to the operation, not counting its first
  /// `skipped` calls. Empty if there is none.
  std::string variableOf(mlir::Operation *op, size_t skipped);
  /// The variable that holds a tile, or that it was cut from, or else its allocation. Operations
  /// that are `hidden` from the author give no name.
  std::string nameOfTile(mlir::Value tile, mlir::Operation *user,
                         llvm::function_ref<bool(mlir::Operation *)> isHidden);

  tla::KernelOp kernel;
  const Sources &sources;
  /// By file, the lines that led to an operation.
  std::map<std::string, std::set<int>> stagedLines;

private:
  std::map<const void *, std::vector<Frame>> calls;
  std::map<std::string, Statements> statements;
};

/// How many of their outermost calls two operations have in common.
size_t sharedCalls(const std::vector<Frame> &a, const std::vector<Frame> &b);

/// The tile of which this one is a view; null if it was made from a pointer or chosen at run time.
mlir::Value viewedTile(mlir::Value tile);

} // namespace tlasim::compiler
