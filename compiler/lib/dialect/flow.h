#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "flow.dialect-decls.inc"
#define GET_OP_CLASSES
#include "flow.op-decls.inc"

namespace tlasim::flow {

/// One result of an if, a for or a loop, with all that flows into it.
struct Carried {
  mlir::Operation *op;
  unsigned index;

  /// The one that a result or a loop's block argument belongs to.
  static std::optional<Carried> of(mlir::Value value);

  mlir::Value result() const { return op->getResult(index); }
  /// Null for an if.
  mlir::BlockArgument argument() const;
  /// An if's two yields, or a loop's initial value and its yield.
  std::array<mlir::OpOperand *, 2> sources() const;
};

/// Makes an if, a for or a loop around the blocks of `regions`, which it empties.
mlir::Operation *createAround(mlir::OpBuilder &builder, mlir::Location location,
                              mlir::StringRef name, mlir::ValueRange operands,
                              mlir::TypeRange results, mlir::MutableArrayRef<mlir::Region> regions);

} // namespace tlasim::flow
