#pragma once

#include "chip/instruction_source.h"
#include "chip/pipe.h"

namespace tlasim::sim {

/// Pulls a block's instructions from their source and dispatches them to the pipes. It runs ahead
/// of simulated time until a queue is full or an instruction is its own, which pipe S then times.
class ScalarUnit {
public:
  explicit ScalarUnit(Core &core) : core(core) {}

  void start(std::unique_ptr<InstructionSource> instructions, Cycle time);
  /// Goes on if it was waiting for this pipe, which has just started an instruction.
  void resume(const Pipe &pipe);
  /// The instruction that must start before it can go on, or null.
  const Operation *stalledBehind() const {
    return stalledOn != nullptr ? stalledOn->front() : nullptr;
  }

  /// The share of its block that it seems to have done, going by the loops that it is in.
  double progress() const;

  /// Does a load, store or print, and returns the cycles that it takes. Throws Fault.
  Cycle access(const Operation &operation, Footprint &footprint);
  /// Gives the result of the instruction that holds it.
  void deliver(const isa::Command &command, int64_t value) { source->deliver(command, value); }

private:
  void dispatchUntilStalled();
  void fetch();
  /// Throws Fault once every core that still runs has been waiting for long.
  void checkWait();
  /// For a core that waits, the rounds since one that does not wait last did anything.
  std::optional<int64_t> roundsInVain() const;
  Cycle load(const Operation &operation, const Box &box);
  void printTensor(const isa::Command &command, const Footprint &footprint);
  bool hitsCache(isa::Address address);

  Core &core;
  std::unique_ptr<InstructionSource> source;
  /// Fetched, but not yet dispatched.
  Operation next;
  double cyclesOfNext = 0;
  bool hasNext = false, sourceEnded = false, hasLostItsWay = false;
  const Pipe *stalledOn = nullptr;
  double clock = 0;
  int64_t executed = 0, dispatched = 0;
  Cycle waitCheckedAt = 0;
  int64_t roundsExcused = 0;
  /// The line that each place of the data cache holds. Only timing depends on it.
  std::vector<int64_t> cachedLines;
};

} // namespace tlasim::sim
