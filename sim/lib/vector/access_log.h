#pragma once

#include "sim/vector_unit.h"
#include "vector/site_bytes.h"

namespace tlasim::sim {

/// Checks the accesses of one call, and gathers their exact footprint.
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
  /// The same for a store of `value` that is about to happen in `memory`.
  void addStore(const Box &element, const void *value, const CoreMemory &memory);

  /// For a call that runs at once: also gathers VectorCall::changes.
  void noteChanges() { changed.emplace(function.code.size()); }
  void finish(VectorCall &call);

  /// Told of each allowed access before it happens, if set.
  std::function<void(const Access &)> listener;

private:
  void admit(const Access &access);

  const isa::Function &function;
  const VectorUnit::BoundsCheck &checkBounds;
  int64_t ubBytes;
  const isa::Instruction *current = nullptr;
  SiteBytes touched;
  std::optional<SiteBytes> changed;
};

} // namespace tlasim::sim
