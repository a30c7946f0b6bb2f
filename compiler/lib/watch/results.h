#pragma once

#include "watch/source_map.h"

#include <llvm/ADT/SetVector.h>

namespace tlasim::compiler {

/// The operations that one pass of Python through a statement made, in one block.
struct Staging {
  const Statement &statement;
  mlir::ArrayRef<mlir::Operation *> ops;
  /// The statement is the last of each operation's first `depth` calls.
  size_t depth;
  /// With those inside them, in program order.
  llvm::SetVector<mlir::Operation *> members;
};

struct NamedValue {
  std::string name;
  mlir::Value value;
};

/// The values that the statement gives. One bears the name of a target only if the text shows that
/// it goes there. With `isUnrolledAlone`, the operations are those of several turns.
std::vector<NamedValue> findResults(SourceMap &map, const Staging &staging, bool isUnrolledAlone);

/// The variables of a loop, and the place in its body from which all are known.
std::pair<std::vector<NamedValue>, mlir::Block::iterator> findIndices(SourceMap &map,
                                                                      flow::ForOp loop);

} // namespace tlasim::compiler
