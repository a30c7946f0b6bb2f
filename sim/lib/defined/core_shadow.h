#pragma once

#include "defined/escapes.h"
#include "defined/shadow_memory.h"
#include "sim/allocation_ends.h"
#include "sim/core_memory.h"
#include "sim/footprint.h"

#include <optional>

namespace tlasim::sim {

/// A read that met undefined bytes.
struct Origin {
  isa::LocationId location = isa::kNoLocation;
  isa::Memory memory{};
  const isa::Allocation *buffer = nullptr;
  /// The bytes lie past the buffer's end, where it does not matter what was written.
  bool isPastEnd = false;

  bool operator==(const Origin &) const = default;
};

/// What the marks of one cluster stand for. Its instructions run in a fixed order, so they are the
/// same for any number of threads.
class Origins {
public:
  Mark markOf(const Origin &origin);
  /// Null for the mark that origins share once all others are taken.
  const Origin *find(Mark mark) const {
    return mark <= origins.size() ? &origins[mark - 1] : nullptr;
  }

private:
  std::vector<Origin> origins;
};

/// Who reads, and where.
struct Reading {
  isa::LocationId location;
  isa::Memory memory;
  isa::Address start;
  /// As Access::overReads.
  bool overReads = false;
};

/// The marks of all that one core can reach; the counterpart of CoreMemory. It belongs to the
/// thread that does the cluster's data work.
struct CoreShadow {
  const AllocationEnds &ends;
  Origins &origins;
  std::array<ShadowMemory *, isa::kMemoryCount> onChip{};
  std::array<ShadowMemory *, 2> clusterUb{};
  Escapes escapes;
  /// By byte of the 910B's UB, once one is needed: the bits that are sure in spite of its mark.
  std::vector<uint8_t> sureBits;
  /// The argument, if there is one. Its block's part has marks, in the place of global memory.
  std::optional<int64_t> pipeBuffer;

  ShadowMemory &of(isa::Memory memory, int subBlock = 0) const {
    ShadowMemory *own = onChip[static_cast<size_t>(memory)];
    return *(own != nullptr ? own : clusterUb[subBlock]);
  }

  /// Nothing says which core a block gets, so what earlier blocks left counts as never written.
  void startBlock();
  /// What a skipped instruction leaves unwritten is no further fault.
  void defineAll();

  bool isDefined(const Reading &reading, int64_t bytes) const {
    return of(reading.memory).isDefined(reading.start.offset(), bytes) &&
           (!reading.overReads || bytes <= ends.roomAfter(reading.memory, reading.start));
  }
  /// Gives the marks that a reader's copy of these bytes has.
  void read(const Reading &reading, int64_t bytes, Mark *marks) const;
  /// The greatest of them.
  Mark read(const Reading &reading, int64_t bytes) const;

  Mark load(const isa::op::Load &load, isa::LocationId location) const;
  void store(const isa::op::Store &store, isa::LocationId location, Mark value);

  bool readsOnlyDefined(const Footprint &footprint) const;
  /// Gives the mark to all on-chip bytes that are written.
  void fillWrites(const Footprint &footprint, Mark mark = kDefined) const;
};

/// Calls `visit` with the start of each run.
template <class F> void forEachRun(const Box &box, F visit) {
  for (int64_t outer = 0; outer < box.axes[1].count; ++outer)
    for (int64_t inner = 0; inner < box.axes[0].count; ++inner)
      visit(box.start + (outer * box.axes[1].stride + inner * box.axes[0].stride));
}

/// Spreads the marks of a copy, fill or mmad that is about to run. `value` is that
/// of a fill's pattern.
void spread(const isa::Command &command, isa::LocationId location, Mark value,
            const CoreMemory &memory);

} // namespace tlasim::sim
