#pragma once

#include "memory/value_facts.h"

namespace tlasim::compiler {

/// One operand of an instruction that may point into some allocation.
struct AllocationAccess {
  ascend::InstructionOp op;
  bool writes;
};

/// Whether each run of `scope` reads only bytes of the allocation that the same run wrote, so that
/// nothing in it passes from one round of the loops around `scope` to another. False if in doubt.
/// `accesses` are all that it has, in program order, and lie within `scope`.
bool isRewrittenEachRound(llvm::ArrayRef<AllocationAccess> accesses, int64_t bytes,
                          mlir::Block *scope, const ValueFacts &facts);

} // namespace tlasim::compiler
