#pragma once

#include <cstdint>

namespace tlasim::isa {

/// An address as registers hold it. The top 16 bits name its owner, so that it still knows its
/// tensor or allocation after any arithmetic and selection.
///
/// In global memory the owner is an argument, and the offset counts from that tensor's first byte.
/// On chip the owner is an allocation, and the offset counts from the start of the memory.
class Address {
public:
  static constexpr int64_t kNoOwner = -1;
  static constexpr int64_t kMaxOwners = 32000;

  constexpr explicit Address(int64_t bits = 0) : word(static_cast<uint64_t>(bits)) {}
  static constexpr Address of(int64_t owner, int64_t offset) {
    return Address((owner + 1) << kOffsetBits) + offset;
  }

  /// Any value can come out of a faulty kernel: check it against the table before use.
  constexpr int64_t owner() const {
    return static_cast<int64_t>((word - static_cast<uint64_t>(offset())) >> kOffsetBits) - 1;
  }
  constexpr int64_t offset() const {
    return static_cast<int64_t>(word << (64 - kOffsetBits)) >> (64 - kOffsetBits);
  }
  constexpr int64_t bits() const { return static_cast<int64_t>(word); }

  constexpr Address operator+(int64_t bytes) const {
    return Address(static_cast<int64_t>(word + static_cast<uint64_t>(bytes)));
  }
  constexpr bool operator==(const Address &) const = default;

private:
  static constexpr int kOffsetBits = 48;
  uint64_t word;
};

} // namespace tlasim::isa
