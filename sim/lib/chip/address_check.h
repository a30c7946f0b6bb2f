#pragma once

#include "sim/footprint.h"
#include "sim/simulate.h"

namespace tlasim::sim {

/// Stands between a kernel's addresses and the host's memory. Each check throws Fault.
class AddressCheck {
public:
  AddressCheck(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch)
      : kernel(kernel), chip(chip), launch(launch) {}

  void checkBounds(const Access &access) const;
  /// Whether the route of a copy, fill or mmad can take its start addresses.
  void checkAlignment(const isa::Command &command) const;

private:
  void checkTensor(const Access &access) const;
  void checkOnChip(const Access &access) const;
  /// Such as " through 'tile'"; empty if the address belongs to no allocation of this memory.
  std::string through(isa::Memory memory, isa::Address address) const;

  const isa::Kernel &kernel;
  const models::Chip &chip;
  const Launch &launch;
};

} // namespace tlasim::sim
