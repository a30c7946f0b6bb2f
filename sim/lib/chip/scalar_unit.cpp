#include "chip/scalar_unit.h"

#include "budget/foresight.h"
#include "chip/core.h"
#include "chip/occasion.h"
#include "isa/scalar.h"
#include "watch/probes.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tlasim::sim {

using isa::Opcode;

namespace {

constexpr int64_t kDispatchesPerWaitCheck = 1024;

int64_t readElement(const std::byte *first, isa::DType type, int64_t index) {
  int64_t bit = index * isa::bitsOf(type);
  uint64_t bits = 0;
  std::memcpy(&bits, first + bit / 8, isa::bytesOf(type));
  return isa::toRegister(type, bits >> bit % 8);
}

bool hasWorkedSince(const Core &core, Cycle time) {
  return std::ranges::any_of(core.pipes, [&](const std::unique_ptr<Pipe> &pipe) {
    return pipe &&
           (pipe->finishedAt() >= time || (pipe->front() != nullptr && pipe->readyAt() >= time));
  });
}

} // namespace

void ScalarUnit::start(std::unique_ptr<InstructionSource> instructions, Cycle time) {
  source = std::move(instructions);
  sourceEnded = false;
  executed = 0;
  clock = static_cast<double>(time);
  dispatchUntilStalled();
}

void ScalarUnit::resume(const Pipe &pipe) {
  if (stalledOn != &pipe)
    return;
  stalledOn = nullptr;
  if (!hasNext) {
    clock = std::max<double>(clock, pipe.finishedAt());
    if (sourceEnded)
      return core.onBlockEnd(pipe.finishedAt());
  }
  dispatchUntilStalled();
}

void ScalarUnit::dispatchUntilStalled() {
  double dispatchCycles = core.run.chip.scalar.instructionCycles;
  while (stalledOn == nullptr) {
    if (!hasNext)
      fetch();
    Pipe &pipe = *core.pipes[static_cast<size_t>(next.pipe)];
    if (pipe.isFull()) {
      stalledOn = &pipe;
      return;
    }
    clock = std::max(clock + cyclesOfNext, pipe.placeFreeAt() + dispatchCycles);
    next.dispatchedAt = static_cast<Cycle>(std::ceil(clock));
    next.scalarCycles = next.dispatchedAt - static_cast<Cycle>(std::ceil(clock - cyclesOfNext));
    next.sequence = dispatched++;
    for (Observer *observer : core.run.observers)
      observer->dispatched(core.id, next, cyclesOfNext, core.block, source->loops());
    if (next.pipe == isa::Pipe::S)
      stalledOn = &pipe;
    pipe.push(next);
    hasNext = false;
  }
}

void ScalarUnit::fetch() {
  if (hasLostItsWay)
    throw Halt();
  try {
    if ((dispatched + 1) % kDispatchesPerWaitCheck == 0) [[unlikely]]
      checkWait();
    // A block ends once all its pipes have finished.
    sourceEnded = !source->next(next);
    while (!sourceEnded && isProbe(next.command)) {
      takeProbe(core.id, core.block, next);
      sourceEnded = !source->next(next);
    }
    if (sourceEnded)
      next = {.command = {Opcode::PipeBarrier, {static_cast<int64_t>(isa::Pipe::ALL)}}};
    next.endsBlock = sourceEnded;
    next.scalarLocation = source->takeBusyLoop().value_or(next.location);
    next.isSync = isa::infoOf(next.command.opcode).unit == isa::Unit::SYNC;
    // The 910B ignores the pipe of this wait, and holds up all dispatch.
    if (next.command.opcode == Opcode::CrossWait && core.run.chip.arch == isa::Arch::dav2201)
      next.command.operands[0] = static_cast<int64_t>(isa::Pipe::S);
    next.pipe = next.command.pipe();
    if (next.pipe == isa::Pipe::ALL)
      next.pipe = isa::Pipe::S;
    next.occasion = occasionOf(core.id, core.block.block, next.pipe, dispatched, source->loops());
    if (next.isSync)
      core.sync.dispatch(next);
  } catch (const Fault &fault) {
    core.halt(fault, next.location,
              occasionOf(core.id, core.block.block, isa::Pipe::S, dispatched, source->loops()));
  }
  int64_t before = std::exchange(executed, source->executed() + (sourceEnded ? 1 : 0));
  cyclesOfNext = (executed - before) * core.run.chip.scalar.instructionCycles;
  hasNext = true;
}

std::optional<int64_t> ScalarUnit::roundsInVain() const {
  int64_t rounds = source ? source->wait().rounds : 0;
  return rounds > 0 ? std::optional(rounds - roundsExcused) : std::nullopt;
}

void ScalarUnit::checkWait() {
  Cycle since = std::exchange(waitCheckedAt, core.shared.session.now());
  Wait wait = source->wait();
  roundsExcused = std::min(roundsExcused, wait.rounds);
  if (wait.rounds == 0)
    return;
  int64_t patience = core.run.budget.patience();
  bool isHopeless = wait.rounds - roundsExcused >= patience;
  for (const Core *other : core.shared.cores) {
    if (!hasWorkedSince(*other, since))
      continue;
    std::optional<int64_t> rounds = other->scalar.roundsInVain();
    if (!rounds)
      roundsExcused = wait.rounds;
    isHopeless = isHopeless && rounds.value_or(0) >= patience;
  }
  if (isHopeless)
    throw core.run.budget.waitedInVain(wait, "no core is doing anything but wait");
}

double ScalarUnit::progress() const {
  if (!source || sourceEnded)
    return sourceEnded ? 1 : 0;
  double done = 0, share = 1;
  for (const Interpreter::ActiveLoop &loop : source->loops()) {
    if (loop.step == 0) // a `loop` has no count
      break;
    share /= loop.iteration + tripCount(loop.index, loop.stop, loop.step);
    done += share * loop.iteration;
  }
  return done;
}

Cycle ScalarUnit::access(const Operation &operation, Footprint &footprint) {
  const isa::Command &command = operation.command;
  if (command.opcode == Opcode::Print) {
    core.printText(command.as<isa::op::Print>().format, operation.rest);
    return 0;
  }
  if (command.opcode == Opcode::Grid)
    return 0;
  if (command.opcode == Opcode::CallExtern)
    throw Fault(traces::FindingKind::operand, "the kernel carries no C++ for '" +
                                                  core.run.kernel.texts[command.operands[0]] + "'");
  footprint = footprintOf(command);
  for (const Access &access : footprint)
    core.run.addresses.checkBounds(access);
  if (command.opcode == Opcode::Load)
    return load(operation, footprint.front().box);
  if (command.opcode == Opcode::Store)
    core.run.data.submit(core.id, Task::of(operation), footprint);
  else
    printTensor(command, footprint);
  return 0;
}

Cycle ScalarUnit::load(const Operation &operation, const Box &box) {
  const isa::Command &command = operation.command;
  auto load = command.as<isa::op::Load>();
  Run &run = core.run;
  source->deliver(command, run.tape.load([&] {
    run.data.settle(core.id, box);
    return readElement(run.memories.of(core.id).at(load.memory, load.src), load.type, 0);
  }));
  if (ScalarMarks *marks = source->marks(); marks != nullptr && run.definedness)
    marks->set(load.dst, run.definedness->of(core.id).load(load, operation.location),
               run.definedness->scalarEscapesOf(core.id));
  if (const auto &steering = run.programOf(core.id).steering;
      !steering.empty() && steering[load.dst])
    run.noteSteering(&box);
  hasLostItsWay = run.mayBeMisled(core.id, load);
  if (load.memory != isa::Memory::gm)
    return run.chip.scalar.ubLoadCycles;
  return hitsCache(load.src) ? run.chip.scalar.loadCycles : run.chip.scalar.missCycles;
}

bool ScalarUnit::hitsCache(isa::Address address) {
  cachedLines.resize(core.run.chip.scalar.cacheBytes / kScalarLineBytes);
  // Tensors start in different places, lest a loop over several of them miss every time.
  constexpr int64_t kLinesBetweenTensors = 37;
  int64_t place = address.offset() / kScalarLineBytes + address.owner() * kLinesBetweenTensors;
  int64_t line = address.bits() / kScalarLineBytes;
  return std::exchange(cachedLines[place % cachedLines.size()], line) == line;
}

void ScalarUnit::printTensor(const isa::Command &command, const Footprint &footprint) {
  auto print = command.as<isa::op::PrintTensor>();
  PrintRecord &record = core.newPrintRecord(print.count);
  record.shape = {print.rows};
  if (print.rank > 1)
    record.shape.push_back(print.columns);
  record.type = print.type;
  record.call = print.call;
  if (footprint.empty() || core.run.tape.plays())
    return;
  core.run.data.settle(core.id, footprint.front().box);
  const std::byte *first = core.run.memories.of(core.id).at(print.memory, print.src);
  for (int64_t i = 0; i < print.count; ++i)
    record.values.push_back(readElement(first, print.type, i));
}

} // namespace tlasim::sim
