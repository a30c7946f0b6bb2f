#pragma once

#include "support/arithmetic.h"

#include <optional>
#include <span>
#include <vector>

/// Addresses for the allocations of one memory.
namespace tlasim::compiler {

struct Tenant {
  int64_t bytes = 0;
  /// An address is rounded up to the first and then to the second, as the vendor's are.
  int64_t alignment = 1, hardwareAlignment = 1;
  /// Its lifetime, with both ends; zero if it is never used.
  int first = 0, last = 0;

  int64_t alignUp(int64_t address) const {
    return roundUp(roundUp(address, alignment), hardwareAlignment);
  }
  bool isLiveAt(int step) const { return step > 0 && first <= step && step <= last; }
  /// Whether the two need bytes of their own.
  bool meets(const Tenant &other) const {
    return first > 0 && other.first > 0 && first <= other.last && other.first <= last;
  }
};

using Tenants = std::span<const Tenant>;
/// By tenant.
using Addresses = std::vector<int64_t>;

int64_t endOf(Tenants tenants, const Addresses &addresses);
/// The most bytes that are live at once, below which no placement ends.
int64_t peakBytes(Tenants tenants);

/// One after another.
Addresses placeLinearly(Tenants tenants);
/// In the order of their first uses, each at the lowest address that is free for its lifetime.
Addresses placeFirstFit(Tenants tenants);
/// Within the capacity, with as few overlapping pairs as a bounded search finds, and then as few
/// overlapping bytes. The same tenants always get the same addresses.
std::optional<Addresses> placePacked(Tenants tenants, int64_t capacity);

} // namespace tlasim::compiler
