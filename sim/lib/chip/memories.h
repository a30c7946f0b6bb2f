#pragma once

#include "chip/operation.h"
#include "chip/poller.h"
#include "sim/alias_groups.h"
#include "sim/core_memory.h"
#include "sim/simulate.h"

#include <memory>

namespace tlasim::sim {

/// The bytes of a launch: its tensors, and the on-chip memories of the clusters that it uses.
class Memories {
public:
  /// With `privateCopies`, tensors that the launch could write are replaced by copies.
  Memories(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch, int clusters,
           bool privateCopies, Poller &poll);

  const CoreMemory &of(CoreId core) const { return cores[core.number()]; }
  void attach(CoreId core, CoreShadow &shadow) { cores[core.number()].shadow = &shadow; }
  std::span<const std::span<std::byte>> allTensors() const { return tensors; }
  /// Whether the launch could write this tensor's bytes, through it or through an alias.
  bool mayChange(int64_t argument) const { return changeable[argument]; }

private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte *start) const;
  };

  /// Zero pages, which cost nothing until they are touched.
  std::byte *map(size_t bytes);
  std::byte *copyOf(std::span<const std::byte> bytes, Poller &poll);
  void placeTensors(const isa::Kernel &kernel, const Launch &launch, bool privateCopies,
                    Poller &poll);
  void placeCluster(const models::Chip &chip, std::byte *next);

  std::vector<std::unique_ptr<std::byte, Unmap>> mappings;
  std::vector<std::span<std::byte>> tensors;
  std::vector<bool> changeable;
  std::vector<CoreMemory> cores;
};

} // namespace tlasim::sim
