#pragma once

#include "chip/signal.h"

namespace tlasim::sim {

class Core;
class Pipe;

/// Carries out the synchronising instructions of one core.
class CoreSync {
public:
  explicit CoreSync(Core &core) : core(core) {}

  /// Does what belongs to program order: checks the operands, and draws tickets. Throws Fault.
  void dispatch(Operation &operation);

  /// When the pipe may go on, which it reaches at `ready`. If that is not known yet, it is woken.
  std::optional<Cycle> pass(const Operation &operation, Pipe &pipe, Cycle ready);

  // For an instruction that waits.
  const Signal &flagOf(const isa::Command &wait) const { return flags.at(flagIndexOf(wait)); }
  isa::Pipe awaitedHolder(const Operation &lock) const {
    return mutexes[lock.command.as<isa::op::Lock>().id].awaitedHolder(lock).value_or(lock.pipe);
  }

private:
  std::optional<Cycle> awaitAllPipes(Pipe &waiter, Cycle ready);

  Core &core;
  SignalTable flags;
  /// Up to the highest id in use.
  std::vector<Mutex> mutexes;
};

} // namespace tlasim::sim
