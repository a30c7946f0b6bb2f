#pragma once

#include "chip/session.h"
#include "chip/unit_flag_use.h"

namespace tlasim::sim {

/// The full bit of each 512-byte block of L0C, which lets fixpipe follow an mmad block by block.
class UnitFlags {
public:
  explicit UnitFlags(int64_t l0cBytes);

  /// Whether a command with a unit flag can start now. If not, its pipe is woken in time.
  bool await(const isa::Command &command, Process &pipe);
  /// Starts the command that await() has just let pass, and holds it back behind the other side.
  void start(const isa::Command &command, Timing &timing);

private:
  /// The cube or fixpipe, and its last instruction that flipped bits. Its earlier ones are over.
  struct Side {
    boost::dynamic_bitset<> blocks;
    Cycle firstBlockAt = 0, lastBlockAt = 0;
    WaitList waiter;
  };

  boost::dynamic_bitset<> full, selected;
  Side cube, fixpipe;
};

} // namespace tlasim::sim
