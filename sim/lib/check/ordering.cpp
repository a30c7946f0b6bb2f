#include "check/ordering.h"

#include "chip/unit_flag_use.h"
#include "isa/pipe_order.h"

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;
using isa::Pipe;
namespace op = isa::op;

namespace {

/// Only a kernel with a `flag` error has more. Further sets join the newest, which can hide a race.
constexpr size_t kMaxWaitingSets = 256;

/// Adds all that the pipe has been given up to this instruction.
void finishPipe(Clock &clock, CoreId core, Pipe pipe, uint32_t sequence) {
  clock.add({core, laneOf(pipe), sequence});
  if (pipe == Pipe::S || pipe == Pipe::FIX)
    clock.add({core, pipe == Pipe::S ? Lane::ScalarStores : Lane::FixpipeReads, sequence});
}

Clock afterPipe(Clock clock, CoreId core, const Operation &operation) {
  finishPipe(clock, core, operation.pipe, operation.occasion.sequence);
  return clock;
}

bool isLargeMmad(const isa::Command &command) {
  auto mmad = command.as<op::Mmad>();
  auto whole = [](int64_t extent) {
    return std::clamp<int64_t>(extent / isa::kFractalRows, 0, 4096);
  };
  return whole(mmad.m) * whole(mmad.n) >= isa::kSelfOrderingFractals;
}

template <class T> T &grownAt(std::vector<T> &list, size_t index) {
  if (index >= list.size())
    list.resize(index + 1);
  return list[index];
}

} // namespace

void Ordering::Sets::add(Clock clock, isa::LocationId location) {
  if (sets.size() < kMaxWaitingSets)
    sets.push_back({std::move(clock), location});
  else
    sets.back() = {std::move(clock), location, sets.back().count + 1};
}

void Ordering::Sets::pop() {
  if (--sets.front().count == 0)
    sets.erase(sets.begin());
}

Ordering::Ordering(const models::Chip &chip, const CrossWiring &wiring, int clusters)
    : arch(chip.arch), wiring(wiring), clusters(clusters),
      cores(static_cast<size_t>(clusters) * kCoresPerCluster),
      selected(chip.capacity(isa::Memory::l0c) / kUnitFlagBytes) {
  for (size_t core = 0; core < cores.size(); ++core)
    for (PipeState &pipe : cores[core].pipes)
      pipe.clock = Clock(static_cast<int>(core) / kCoresPerCluster);
}

void Ordering::startBlock(std::span<const CoreId> seat) {
  for (CoreId core : seat)
    for (PipeState &pipe : cores[core.number()].pipes)
      for (CoreId other : seat)
        pipe.clock.join(clockOf(other, Pipe::S));
}

void Ordering::dispatch(CoreId core, const Operation &operation) {
  PipeState &pipe = cores[core.number()].pipes[static_cast<size_t>(operation.pipe)];
  if (std::exchange(pipe.hasNews, false) && operation.pipe != Pipe::S)
    pipe.dispatches.emplace_back(operation.sequence, clockOf(core, Pipe::S));
}

void Ordering::start(CoreId core, const Operation &operation, bool ordersNothing) {
  PipeState &pipe = cores[core.number()].pipes[static_cast<size_t>(operation.pipe)];
  uint32_t sequence = operation.occasion.sequence;
  if (!pipe.dispatches.empty() && pipe.dispatches.front().first == operation.sequence) {
    pipe.clock.join(pipe.dispatches.front().second);
    pipe.dispatches.erase(pipe.dispatches.begin());
  }
  // The scalar unit has the value of a load before it goes on.
  if (operation.pipe != Pipe::S)
    pipe.clock.add({core, laneOf(Pipe::S), sequence});
  if (std::optional<Stamp> awaited = std::exchange(pipe.awaited, std::nullopt))
    pipe.clock.add(*awaited);

  if (operation.isSync)
    return synchronise(core, operation, ordersNothing);
  if (unitFlagOf(operation.command) != UnitFlag::Off)
    followUnitFlag(core, operation, pipe.clock);
  if (orderWithin(arch, operation.pipe) == isa::PipeOrder::LargeMmads &&
      isLargeMmad(operation.command))
    pipe.awaited = {core, laneOf(operation.pipe), sequence};
}

void Ordering::synchronise(CoreId core, const Operation &operation, bool ordersNothing) {
  CoreState &state = cores[core.number()];
  Clock &clock = state.pipes[static_cast<size_t>(operation.pipe)].clock;
  const isa::Command &command = operation.command;
  switch (command.opcode) {
  case Opcode::SetFlag:
    return grownAt(state.flags, flagIndexOf(command))
        .add(afterPipe(clock, core, operation), operation.location);
  case Opcode::Unlock:
    return unlock(state, operation, afterPipe(clock, core, operation));
  case Opcode::CrossSet:
    return setCrossFlag(core, operation, afterPipe(clock, core, operation));
  case Opcode::WaitFlag:
    take(grownAt(state.flags, flagIndexOf(command)), clock, ordersNothing);
    break;
  case Opcode::CrossWait:
    take(counters[CrossCounter::awaitedBy(core, command).index()], clock, ordersNothing);
    break;
  case Opcode::Lock:
    for (const auto &[pipe, unlocked] : grownAt(state.unlocks, command.as<op::Lock>().id))
      if (pipe != operation.pipe && !ordersNothing)
        clock.join(unlocked);
    break;
  default:
    for (size_t i = 0; i < state.pipes.size() && !ordersNothing; ++i)
      if (auto pipe = static_cast<Pipe>(i); pipe == command.pipe() || command.pipe() == Pipe::ALL) {
        clock.join(state.pipes[i].clock);
        finishPipe(clock, core, pipe, operation.occasion.sequence);
      }
  }
  if (operation.pipe == Pipe::S)
    for (PipeState &pipe : state.pipes)
      pipe.hasNews = true;
}

void Ordering::take(Sets &sets, Clock &clock, bool ordersNothing) {
  if (!ordersNothing)
    clock.join(sets.front().clock);
  taken = sets.front().location;
  sets.pop();
}

void Ordering::unlock(CoreState &state, const Operation &operation, Clock clock) {
  auto &unlocks = grownAt(state.unlocks, operation.command.as<op::Unlock>().id);
  auto own = std::ranges::find(unlocks, operation.pipe, &std::pair<Pipe, Clock>::first);
  if (own == unlocks.end())
    unlocks.emplace_back(operation.pipe, std::move(clock));
  else
    own->second = std::move(clock);
}

void Ordering::setCrossFlag(CoreId core, const Operation &operation, Clock clock) {
  auto set = operation.command.as<op::CrossSet>();
  bool spansClusters = set.mode == CrossMode::AllOfAKind;
  raised.clear();
  if (std::optional<CrossMeeting> place = wiring.meetingOf(core, set.mode, set.id)) {
    std::optional<Clock> all = meet(*place, spansClusters, {clock, operation.location});
    if (!all)
      return;
    clock = std::move(*all);
  }
  for (CrossCounter counter : wiring.targetsOf(core, set.mode, set.id)) {
    raised.emplace_back(counter, spansClusters ? clock.movedTo(counter.core.cluster) : clock);
    counters[counter.index()].add(raised.back().second, operation.location);
  }
}

std::optional<Clock> Ordering::meet(const CrossMeeting &place, bool spansClusters, Sets::Set set) {
  Meeting &meeting = meetings[place.key];
  Sets &own = grownAt(meeting.arrivals, place.participant);
  meeting.present += own.isEmpty() ? 1 : 0;
  own.add(std::move(set.clock), set.location);
  if (meeting.present < place.participants)
    return std::nullopt;
  std::vector<Clock> round;
  for (Sets &sets : meeting.arrivals) {
    round.push_back(sets.front().clock);
    sets.pop();
    meeting.present -= sets.isEmpty() ? 1 : 0;
  }
  if (spansClusters)
    return Clock::meeting(round, clusters);
  round.front().join(round.back());
  return round.front();
}

std::vector<isa::LocationId> Ordering::unmetSets() const {
  std::vector<isa::LocationId> lines;
  for (const auto &[key, meeting] : meetings)
    for (const Sets &sets : meeting.arrivals)
      if (!sets.isEmpty())
        lines.push_back(sets.front().location);
  return lines;
}

void Ordering::followUnitFlag(CoreId core, const Operation &operation, Clock &clock) {
  CoreState &state = cores[core.number()];
  bool fills = operation.pipe == Pipe::M;
  selectFlaggedBlocks(operation.command, selected);
  for (const Flip &flip : fills ? state.drains : state.fills)
    if (flip.blocks.intersects(selected))
      clock.join(flip.clock);
  if (unitFlagOf(operation.command) != UnitFlag::Flip)
    return;
  std::vector<Flip> &own = fills ? state.fills : state.drains;
  for (Flip &flip : own)
    flip.blocks -= selected;
  std::erase_if(own, [](const Flip &flip) { return flip.blocks.none(); });
  own.push_back({selected, clock});
  own.back().clock.add(
      {core, fills ? laneOf(Pipe::M) : Lane::FixpipeReads, operation.occasion.sequence});
}

} // namespace tlasim::sim
