#pragma once

#include "isa/command.h"
#include "isa/probe.h"
#include "sim/core_memory.h"

#include <span>
#include <vector>

namespace tlasim::sim {

/// What one run of a probe is to read.
class Snapshot {
public:
  /// `operands` are those after the loops' indices.
  Snapshot(const isa::Probe &probe, std::span<const int64_t> operands);

  const std::vector<int64_t> &shape() const { return layout.origin; }

  /// The elements in C order, as traces::arrayType. `fixpipe` is the core's last copy from L0C to
  /// global memory. Elements that lie outside their memory or tensor are zero, and are counted.
  std::vector<std::byte> read(const CoreMemory &memory, const isa::Command &fixpipe,
                              int64_t &outside) const;

private:
  const isa::Probe *probe;
  /// A scalar, or a tile's pointer.
  int64_t value = isa::kProbeScratch;
  isa::ProbeOrder order{};
  /// Without its `shape`.
  isa::Layout layout;
};

} // namespace tlasim::sim
