#pragma once

#include "sim/vector_unit.h"

#include <vector>

namespace tlasim::sim {

/// Checks the accesses of one call, and gathers their exact footprint. Its size is bounded by the
/// bytes that each instruction touches, however long the call runs.
class AccessLog {
public:
  AccessLog(const isa::Function &function, const VectorUnit::BoundsCheck &checkBounds,
            int64_t ubBytes);

  /// Names the instruction that the next accesses belong to.
  void enter(const isa::Instruction &instruction) { current = &instruction; }

  const isa::Instruction &instruction() const { return *current; }

  /// Throws Fault unless the address is a multiple of `alignment`, a power of two.
  void requireAligned(isa::Address address, int64_t alignment) const;

  /// Throws Fault unless the access is allowed. The box may use its inner axis.
  void add(const Box &box, AccessKind kind, bool overReads = false);

  /// Each instruction's bytes, as few boxes.
  Footprint footprint();

  /// Told of each allowed access before it happens, if set.
  std::function<void(const Access &)> listener;

private:
  /// From one address up to another of the same owner, as their bits.
  struct Run {
    int64_t begin, end;
  };
  /// One instruction always makes the same kind of access.
  struct Site {
    Access pattern;
    std::vector<Run> runs;
    size_t coalesceAt = 64;

    void add(Run run);
    void coalesce();
  };

  const isa::Function &function;
  const VectorUnit::BoundsCheck &checkBounds;
  int64_t ubBytes;
  const isa::Instruction *current = nullptr;
  std::vector<Site> sites;
  /// By instruction: one more than the index of its site, or zero.
  std::vector<uint32_t> siteNumbers;
};

} // namespace tlasim::sim
