#pragma once

#include "target910b/values.h"

/// The 910B's fixpipe writes no 32-bit elements to L1, so those go by way of global memory.
namespace tlasim::compiler::a2 {

/// What each block needs there. Zero if the kernel has no such copy.
int64_t detourBytes(ascend::KernelOp kernel);
/// `room` emits the address of those bytes.
void detourDrainsToL1(ascend::KernelOp kernel, llvm::function_ref<Index(Rewriter &)> room);

} // namespace tlasim::compiler::a2
