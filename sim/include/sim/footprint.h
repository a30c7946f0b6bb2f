#pragma once

#include "isa/command.h"
#include "isa/kernel.h"

#include <boost/container/small_vector.hpp>

#include <array>

namespace tlasim::sim {

/// Runs of `bytes`, repeated along two axes. Counts are positive and strides not negative.
struct Box {
  struct Axis {
    int64_t count = 1;
    int64_t stride = 0;
  };

  isa::Memory memory{};
  isa::Address start;
  int64_t bytes = 0;
  /// Inner, then outer.
  std::array<Axis, 2> axes{};
  /// For a cube core's access to UB, the vector core that owns it.
  int subBlock = 0;

  /// From the first byte to the end of the last run.
  int64_t extent() const {
    return bytes + (axes[0].count - 1) * axes[0].stride + (axes[1].count - 1) * axes[1].stride;
  }
};

enum class AccessKind : uint8_t { Read, Write, AtomicAdd };

struct Access {
  Box box;
  AccessKind kind{};
  /// The instruction moves whole fractals or registers, so some of these bytes may lie past the
  /// user's tile, and even past the memory. Such bytes are undefined values and no fault.
  bool overReads = false;
  /// The instruction inside a vector function, if any.
  isa::LocationId location = isa::kNoLocation;
};

using Footprint = boost::container::small_vector<Access, 4>;

/// Exactly the bytes that a copy, fill, mmad, scalar access or tensor print reads and writes.
/// Throws Fault for operands outside the instruction's limits, so no Box overflows.
Footprint footprintOf(const isa::Command &command);

} // namespace tlasim::sim
