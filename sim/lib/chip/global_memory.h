#pragma once

#include "chip/session.h"

namespace tlasim::sim {

/// L2 and HBM, as two rates that all cores share, first come first served.
///
/// As many bytes of a tensor as it holds are read from HBM, and any more from L2. Writes stay in L2
/// until they would fill it.
class GlobalMemory : public sc_core::sc_module {
public:
  GlobalMemory(const sc_core::sc_module_name &name, const models::Chip &chip, const Launch &launch);

  /// Books the global accesses of a copy, and returns when the last of their bytes has its turn.
  Cycle transfer(const Footprint &footprint, Cycle start);

private:
  struct Channel {
    double bytesPerCycle;
    double freeAt = 0;

    Cycle book(int64_t bytes, Cycle start);
  };

  Channel l2, hbm;
  /// By argument.
  std::vector<int64_t> coldBytes;
  int64_t roomForWrites;
};

} // namespace tlasim::sim
