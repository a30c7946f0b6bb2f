#pragma once

#include "chip/operation.h"

namespace tlasim::sim {

class Core;

/// A core's prefetches, which an engine outside its pipes serves one after another. They change no
/// value, so they have no footprint and race with nothing.
class PrefetchQueue {
public:
  explicit PrefetchQueue(Core &core) : core(core) {}

  static bool serves(isa::Opcode opcode) {
    return opcode == isa::Opcode::Prefetch || opcode == isa::Opcode::PrefetchWait;
  }

  /// Times the scalar unit's part, which starts at `timing.start`. Throws Fault.
  void run(const isa::Command &command, Timing &timing);

private:
  void post(const isa::Command &command, Timing &timing);

  Core &core;
  /// By event. Event 0 stands for none.
  std::vector<Cycle> arrivals{0};
  Cycle engineFreeAt = 0;
};

} // namespace tlasim::sim
