#pragma once

#include "sim/footprint.h"

#include <optional>

namespace tlasim::sim {

/// Two accesses of one vector function to the same bytes, which nothing orders.
struct InnerRace {
  struct Party {
    isa::LocationId location = isa::kNoLocation;
    isa::AccessClass access{};
    /// Empty in a SIMD function.
    std::optional<int> thread;
  };

  /// In the order in which they were simulated.
  Party earlier, later;
  /// One run of the bytes that they share.
  Box bytes;
  /// Both are writes, and every order leaves the same bytes.
  bool isIdentical = false;
};

constexpr bool isStore(isa::AccessClass access) {
  return access == isa::AccessClass::vec_store || access == isa::AccessClass::scalar_store;
}

} // namespace tlasim::sim
