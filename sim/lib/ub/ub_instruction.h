#pragma once

#include "sim/core_memory.h"
#include "sim/footprint.h"
#include "sim/marks.h"

#include <optional>

/// The 910B's vector instructions, which go from UB to UB.
namespace tlasim::sim {

/// Lanes that follow each other.
struct Stretch {
  int64_t first, count;
};

/// Where the lanes of one operand lie.
struct UbSide {
  isa::Address start;
  /// Bytes of a lane; zero for an operand that the instruction lacks.
  int64_t width = 0;
  int64_t blockStride = isa::kBlockBytes;
  int64_t repeatStride = 0;

  isa::Address at(int64_t repeat, int64_t byte) const {
    return start + (repeat * repeatStride + byte / isa::kBlockBytes * blockStride +
                    byte % isa::kBlockBytes);
  }
};

/// Any of these instructions in one form. A repeat reads the enabled lanes of `a` and `b`.
struct UbInstruction {
  explicit UbInstruction(const isa::Command &command);

  const isa::Command &command;
  isa::Opcode opcode;
  isa::DType type;
  int64_t repeats;
  /// Of one repeat.
  int64_t lanes;
  boost::container::small_vector<Stretch, 2> enabled;
  /// A gather's `b` holds its offsets, and it has no `a`.
  UbSide dst, a, b;
  /// The lane operand that the scalar unit gives.
  std::optional<int64_t> scalar;
  /// One for each lane, for `ub_select` and `ub_compress`.
  std::optional<isa::Address> bits;
  /// If not zero, each repeat writes so many bytes whatever the mask; a compress at most so many.
  int64_t resultBytes = 0;

  /// Calls `visit(address, byte, bytes)` for each run of an operand's enabled lanes in one repeat.
  /// `byte` is the run's place in a dense copy of that repeat.
  template <class F> void forEachPiece(const UbSide &side, int64_t repeat, F visit) const {
    for (const Stretch &stretch : enabled) {
      int64_t end = (stretch.first + stretch.count) * side.width;
      for (int64_t at = stretch.first * side.width, stop = 0; at < end; at = stop) {
        stop = side.blockStride == isa::kBlockBytes
                   ? end
                   : std::min(end, (at / isa::kBlockBytes + 1) * isa::kBlockBytes);
        visit(side.at(repeat, at), at, stop - at);
      }
    }
  }

  template <class F> void forEachLane(F visit) const {
    for (const Stretch &stretch : enabled)
      for (int64_t lane = stretch.first; lane < stretch.first + stretch.count; ++lane)
        visit(lane);
  }

  /// Whether `ub_select` takes this lane from a, or `ub_compress` keeps it.
  bool chooses(int64_t lane, const CoreMemory &memory) const;
  /// What `ub_gather` reads for this lane.
  isa::Address gathered(int64_t repeat, int64_t lane, const CoreMemory &memory) const;
};

/// As footprintOf. For a gather it leaves out the elements, which depend on data.
Footprint ubFootprint(const isa::Command &command);
/// The elements that a gather reads, given that the rest of its footprint is in bounds.
Footprint gatheredElements(const isa::Command &command, const CoreMemory &memory);

void executeUb(const isa::Command &command, const CoreMemory &memory);
/// As spread. `value` is the mark of the scalar operand.
void spreadUb(const isa::Command &command, isa::LocationId location, Mark value,
              const CoreMemory &memory);

} // namespace tlasim::sim
