#pragma once

#include "dialect/ascend.h"
#include "isa/kernel.h"

namespace tlasim::compiler {

class Lowering;

/// What becomes an isa::Remark.
struct FoldedFault {
  isa::RemarkKind kind;
  std::string text;
  mlir::Location cause, use;
};

/// If the operation that has just been lowered wraps a constant index, or cuts a constant tile
/// outside its tensor, notes that on the ascend.kernel.
void remarkOnConstants(Lowering &to, mlir::Operation *op);

std::vector<FoldedFault> remarksOf(ascend::KernelOp kernel);

} // namespace tlasim::compiler
