#pragma once

#include "isa/address.h"
#include "isa/types.h"

#include <array>
#include <cstddef>
#include <span>

namespace tlasim::sim {

/// Each on-chip memory is followed by this many zero bytes, which an over-read may run into.
constexpr int64_t kOverReadSlack = 64 * 1024;

struct CoreShadow;

/// The bytes that one core's instructions can reach.
struct CoreMemory {
  /// By argument; empty for a scalar.
  std::span<const std::span<std::byte>> tensors;
  /// By isa::Memory, each 64-byte aligned. A vector core has its own UB and its cluster's L1.
  std::array<std::span<std::byte>, isa::kMemoryCount> onChip;
  /// For a cube core, the UBs of its cluster.
  std::array<std::span<std::byte>, 2> clusterUb;
  /// Which on-chip bytes are defined; null if that is not followed.
  CoreShadow *shadow = nullptr;

  /// For an address whose footprint has been checked.
  std::byte *at(isa::Memory memory, isa::Address address) const {
    auto bytes =
        memory == isa::Memory::gm ? tensors[address.owner()] : onChip[static_cast<size_t>(memory)];
    return bytes.data() + address.offset();
  }
};

} // namespace tlasim::sim
