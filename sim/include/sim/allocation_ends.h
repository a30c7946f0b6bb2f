#pragma once

#include "isa/address.h"
#include "isa/kernel.h"

#include <limits>

namespace tlasim::sim {

/// Where the on-chip allocations of a launch end.
struct AllocationEnds {
  std::span<const isa::Allocation> allocations;
  int64_t dynamicUbBytes = 0;

  /// Null if the address does not come from an allocation in this memory.
  const isa::Allocation *ownerOf(isa::Memory memory, isa::Address address) const {
    auto owner = static_cast<size_t>(address.owner());
    bool isOwned = owner < allocations.size() && allocations[owner].memory == memory;
    return isOwned ? &allocations[owner] : nullptr;
  }

  int64_t endOf(const isa::Allocation &allocation) const {
    return allocation.address + (allocation.sizedAtLaunch ? dynamicUbBytes : allocation.bytes);
  }

  /// The bytes from this address to the end of its allocation, which may be none or endless.
  int64_t roomAfter(isa::Memory memory, isa::Address address) const {
    const isa::Allocation *owner = ownerOf(memory, address);
    if (owner == nullptr)
      return std::numeric_limits<int64_t>::max();
    return std::max<int64_t>(endOf(*owner) - address.offset(), 0);
  }
};

} // namespace tlasim::sim
