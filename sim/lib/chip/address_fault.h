#pragma once

#include "sim/fault.h"

namespace tlasim::sim {

/// A fault that can fill in more of its finding.
struct AddressFault : Fault {
  using Fault::Fault;

  std::string buffer, fix;
  int64_t firstByte = 0, endByte = 0;
};

} // namespace tlasim::sim
