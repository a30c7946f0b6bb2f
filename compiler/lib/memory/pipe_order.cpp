#include "memory/pipe_order.h"

#include "isa/pipe_order.h"

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;
using isa::Pipe;

void PipeOrder::State::join(const State &other) {
  for (auto [mine, theirs] : llvm::zip(pipes, other.pipes))
    mine |= theirs;
  std::erase_if(channels, [&](const auto &entry) { return !other.channels.contains(entry.first); });
  for (auto &[channel, pending] : channels)
    pending |= other.channels.at(channel);
}

std::optional<Overtaking> PipeOrder::findOvertaking(ascend::FunctionOp program) {
  found.reset();
  loopHeads.clear();
  State state;
  state.pipes.fill(Pending(sharers.size() * isa::kPipeCount));
  follow(*program.getBody(), state);
  return found;
}

PipeOrder::Pending PipeOrder::drained(const State &state, Pipe pipe) const {
  Pending pending = state.pipes[static_cast<size_t>(pipe)];
  pending.reset(bitOf(0, pipe), bitOf(sharers.size(), pipe));
  return pending;
}

void PipeOrder::follow(Block &block, State &state, State *atExit) {
  for (Operation &op : block) {
    if (found)
      return;
    if (auto step = lifetimes.steps.find(&op); step != lifetimes.steps.end()) {
      use(step->second, state);
    } else if (auto instruction = dyn_cast<ascend::InstructionOp>(op)) {
      if (instruction.getInfo().unit == isa::Unit::SYNC)
        synchronise(instruction, state);
    } else if (auto branch = dyn_cast<flow::IfOp>(op)) {
      State otherwise = state;
      follow(branch.getThenRegion().front(), state);
      follow(branch.getElseRegion().front(), otherwise);
      state.join(otherwise);
    } else if (mlir::isa<flow::ForOp, flow::LoopOp>(op)) {
      followLoop(&op, state);
    } else if (mlir::isa<flow::WhileOp>(op) && atExit) {
      atExit->join(state);
    }
  }
}

void PipeOrder::followLoop(Operation *loop, State &state) {
  State &head = loopHeads.try_emplace(loop, state).first->second;
  head.join(state);
  for (bool settled = false; !settled && !found;) {
    State next = state = head;
    follow(loop->getRegion(0).front(), next, &state);
    next.join(head);
    settled = next == head;
    head = std::move(next);
  }
}

void PipeOrder::use(const MemoryStep &step, State &state) {
  const Pending &pending = state.pipes[static_cast<size_t>(step.pipe)];
  bool runsInOrder = isa::orderWithin(arch, step.pipe) == isa::PipeOrder::Always;
  for (unsigned allocation : step.allocations)
    for (unsigned sharer : sharers[allocation])
      for (Pipe earlier :
           {Pipe::MTE3, Pipe::FIX, Pipe::V, Pipe::M, Pipe::MTE1, Pipe::MTE2, Pipe::S})
        if (pending[bitOf(sharer, earlier)] && (earlier != step.pipe || !runsInOrder)) {
          // The pipes above go from consumers to producers: waiting for one often orders the rest.
          found = {allocation, earlier, step.pipe};
          return;
        }
  for (unsigned allocation : step.allocations) {
    for (Pending &other : state.pipes)
      other.set(bitOf(allocation, step.pipe));
    for (auto &[channel, other] : state.channels)
      other.set(bitOf(allocation, step.pipe));
  }
}

void PipeOrder::synchronise(ascend::InstructionOp op, State &state) const {
  auto pipe = static_cast<Pipe>(op.getFixed().front());
  if (op.getOpcode() == Opcode::PipeBarrier) {
    if (pipe != Pipe::ALL)
      state.pipes[static_cast<size_t>(pipe)] = drained(state, pipe);
    else
      llvm::for_each(state.pipes, [](Pending &pending) { pending.reset(); });
    return;
  }
  std::optional<int64_t> id = ascend::constantOf(op.getInputs().front());
  if (!id || pipe == Pipe::ALL)
    return;
  auto learn = [&](const Channel &channel) {
    auto told = state.channels.find(channel);
    if (told == state.channels.end())
      return;
    // Whatever holds the scalar unit also holds all that it has yet to dispatch.
    for (auto [index, pending] : llvm::enumerate(state.pipes))
      if (pipe == Pipe::S || pipe == static_cast<Pipe>(index))
        pending &= told->second;
  };
  auto partner = static_cast<Pipe>(op.getFixed().back());
  switch (op.getOpcode()) {
  case Opcode::SetFlag:
    state.channels[{pipe, partner, *id}] = drained(state, pipe);
    break;
  case Opcode::WaitFlag:
    learn({partner, pipe, *id});
    break;
  case Opcode::Unlock:
    state.channels[{pipe, Pipe::ALL, *id}] = drained(state, pipe);
    break;
  case Opcode::Lock:
    // A mutex does not order two sections of one pipe.
    for (int holder = 0; holder < isa::kPipeCount; ++holder)
      if (static_cast<Pipe>(holder) != pipe)
        learn({static_cast<Pipe>(holder), Pipe::ALL, *id});
    break;
  default:
    break;
  }
}

} // namespace tlasim::compiler
