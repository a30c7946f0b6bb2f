#include "chip/core_sync.h"

#include "chip/core.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;
namespace op = isa::op;

namespace {

void checkId(std::string_view owner, int64_t id, int64_t ids) {
  if (id < 0 || id >= ids)
    throw Fault(traces::FindingKind::operand,
                fmt::format("the {}'s id is {}, but must be 0 to {}", owner, id, ids - 1));
}

} // namespace

void CoreSync::dispatch(Operation &operation) {
  const isa::Command &command = operation.command;
  switch (command.opcode) {
  case Opcode::SetFlag:
  case Opcode::WaitFlag:
    return checkId("flag", command.as<op::SetFlag>().id, isa::kFlagIds);
  case Opcode::CrossSet:
  case Opcode::CrossWait: {
    auto cross = command.as<op::CrossSet>();
    return CrossWiring::check(core.id, cross.mode, cross.id);
  }
  case Opcode::Lock:
  case Opcode::Unlock: {
    int64_t id = command.as<op::Lock>().id;
    checkId("mutex", id, isa::kMutexIds);
    mutexes.resize(std::max<size_t>(mutexes.size(), id + 1));
    if (command.opcode == Opcode::Lock)
      return mutexes[id].drawTicket(operation.rest);
    return mutexes[id].expectUnlock(operation.pipe);
  }
  default:
    return;
  }
}

std::optional<Cycle> CoreSync::pass(const Operation &operation, Pipe &pipe, Cycle ready) {
  const isa::Command &command = operation.command;
  const auto &latency = core.run.chip.sync;
  Cycle finished = std::max(ready, pipe.finishedAt());
  switch (command.opcode) {
  case Opcode::SetFlag: {
    Signal &bit = flags[flagIndexOf(command)];
    bit.send(finished + latency.flagCycles, pipe.now());
    bit.lastSet = {operation.location, operation.occasion};
    return ready;
  }
  case Opcode::WaitFlag: {
    Signal &bit = flags[flagIndexOf(command)];
    if (!bit.await(pipe, ready))
      return std::nullopt;
    return bit.take(ready);
  }
  case Opcode::Lock:
    return mutexes[command.as<op::Lock>().id].lock(operation, pipe, ready);
  case Opcode::Unlock:
    mutexes[command.as<op::Unlock>().id].unlock(operation.pipe, finished + latency.mutexCycles);
    return ready;
  case Opcode::CrossSet:
    core.shared.crossFlags.set(operation, finished, pipe.now());
    return ready;
  case Opcode::CrossWait: {
    Signal &counter = core.shared.crossFlags.counter(CrossCounter::awaitedBy(core.id, command));
    if (!counter.await(pipe, ready))
      return std::nullopt;
    return counter.take(ready);
  }
  default:
    return command.as<op::PipeBarrier>().pipe == isa::Pipe::ALL ? awaitAllPipes(pipe, finished)
                                                                : finished;
  }
}

std::optional<Cycle> CoreSync::awaitAllPipes(Pipe &waiter, Cycle ready) {
  for (const std::unique_ptr<Pipe> &pipe : core.pipes) {
    if (!pipe || pipe.get() == &waiter)
      continue;
    if (pipe->front() != nullptr) {
      pipe->drainWaiters.add(waiter, ready);
      return std::nullopt;
    }
    ready = std::max(ready, pipe->finishedAt());
  }
  return ready;
}

} // namespace tlasim::sim
