#pragma once

#include "dialect/ascend.h"

#include <optional>

namespace tlasim::compiler::a2 {

/// The UB that a kernel's own allocations leave, of which all its vector functions share one
/// allocation for their temporaries. Allocations without an address count as laid out in order.
class TemporaryRoom {
public:
  explicit TemporaryRoom(ascend::KernelOp kernel);

  /// The number that the allocation will have.
  int64_t allocation() const { return count; }
  /// What a function may take to be fast.
  int64_t room() const;
  mlir::LogicalResult need(int64_t wanted, mlir::Location function);
  /// Makes the allocation, without an address.
  void allocate();

private:
  int64_t free() const;

  ascend::KernelOp kernel;
  ascend::AllocationOp last;
  int64_t count = 0, start = 0, limit = 0, bytes = 0;
  bool isHidden = false;
  std::optional<mlir::Location> location;
};

/// Where the UB that temporaries may take ends.
int64_t temporariesLimit(ascend::KernelOp kernel);

/// Up to that limit, or below the region that the launch sizes. All else must have its address.
void placeTemporaries(ascend::KernelOp kernel);

} // namespace tlasim::compiler::a2
