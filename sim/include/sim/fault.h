#pragma once

#include "isa/kernel.h"
#include "traces/finding.h"

#include <stdexcept>
#include <string>

namespace tlasim::sim {

/// Thrown where an instruction cannot be carried out. The chip turns it into a finding, at the
/// instruction that it was dispatching unless `location` names one inside a vector function.
class Fault : public std::runtime_error {
public:
  Fault(traces::FindingKind kind, const std::string &message,
        isa::LocationId location = isa::kNoLocation)
      : std::runtime_error(message), kind(kind), location(location) {}

  traces::FindingKind kind;
  isa::LocationId location;
};

} // namespace tlasim::sim
