#pragma once

#include "check/finding_log.h"
#include "defined/core_shadow.h"
#include "models/chip.h"

#include <deque>

namespace tlasim::sim {

/// The marks of all on-chip memories of a launch, and the findings that come of them.
class Definedness {
public:
  Definedness(const isa::Kernel &kernel, const models::Chip &chip, const AllocationEnds &ends,
              int clusters);

  CoreShadow &of(CoreId core) { return shadows[core.number()]; }
  /// Those of a core's scalar unit, which runs beside the cluster's data work.
  Escapes &scalarEscapesOf(CoreId core) { return scalarEscapes[core.number()]; }

  /// Once all data work is done.
  void report(const isa::Kernel &kernel, FindingLog &log) const;

private:
  std::deque<ShadowMemory> memories;
  /// By cluster.
  std::vector<Origins> origins;
  /// By core.
  std::vector<CoreShadow> shadows;
  std::vector<Escapes> scalarEscapes;
};

} // namespace tlasim::sim
