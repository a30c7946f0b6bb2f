#pragma once

#include "lowering/lowering.h"

namespace tlasim::compiler {

/// `auto_sync`: each allocation, and each tensor argument that is written, gets a mutex, which an
/// operation holds on its pipe while it runs.
///
/// A mutex does not order two sections on one pipe. So the program also keeps a bit per mutex
/// whose last holder was a copy into it, and a copy that finds its bit set first runs a barrier.
/// A copy counts as one into all that it holds and that its pipe ever copies into, since its own
/// section would not order those copies.
class AutoSync {
public:
  /// Does nothing for a kernel without auto_sync.
  mlir::LogicalResult assignMutexes(tla::KernelOp kernel, Tables &tables);

  /// Zero for a root that has none.
  int64_t mutexOf(mlir::Value root) const { return mutexes.lookup(root); }

  /// Runs `lower` between the locks and unlocks of `op`, and updates `lastWritten`.
  void guard(Lowering &to, mlir::Operation *op, Index &lastWritten,
             llvm::function_ref<void()> lower) const;

private:
  struct Held {
    Index mutex;
    bool written;
  };
  std::vector<Held> mutexesFor(Lowering &to, mlir::Operation *op) const;

  llvm::DenseMap<mlir::Value, int64_t> mutexes;
  /// By pipe: a bit for each mutex that guards something that the pipe copies into.
  std::array<uint32_t, isa::kPipeCount> copyTargets{};
};

} // namespace tlasim::compiler
