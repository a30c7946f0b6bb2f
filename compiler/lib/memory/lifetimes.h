#pragma once

#include "dialect/ascend.h"

namespace tlasim::compiler {

/// An instruction or a vector function that reaches allocations.
struct MemoryStep {
  isa::Pipe pipe{};
  llvm::SmallVector<unsigned, 4> allocations;
};

struct Lifetime {
  ascend::AllocationOp allocation;
  isa::Memory memory{};
  /// Steps of the core that has the memory, counted from 1. Zero if it is never used.
  int first = 0, last = 0;
  mlir::Operation *firstUse = nullptr, *lastUse = nullptr;
  /// Every path to a use passes this operation, and after it meets no allocation of the same
  /// memory whose lifetime is disjoint. Null if it can share with none.
  mlir::Operation *start = nullptr;
  /// The loop that it must outlast because a round may read what an earlier one wrote, or null.
  mlir::Operation *keptThrough = nullptr;
};

/// When each allocation of a kernel holds data, in program order. Vector functions must be inline.
struct Lifetimes {
  explicit Lifetimes(ascend::KernelOp kernel);

  std::vector<Lifetime> byAllocation;
  llvm::DenseMap<mlir::Operation *, MemoryStep> steps;
};

} // namespace tlasim::compiler
