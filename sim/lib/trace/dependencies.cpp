#include "trace/dependencies.h"

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;
namespace op = isa::op;

namespace {

/// A kernel may set a flag for ever, and never wait.
constexpr size_t kMaxPendingSets = 256;

/// Only a unit flag holds such an instruction up for more than a cycle.
bool usesL0C(const Operation &operation) {
  return !operation.isSync && (operation.pipe == isa::Pipe::M || operation.pipe == isa::Pipe::FIX);
}

} // namespace

void Dependencies::resolve(CoreId core, const Operation &operation, traces::Event &event) {
  const CoreMarks &marks = cores[core.number()];
  const isa::Command &command = operation.command;
  Mark own = marks.finished[static_cast<size_t>(operation.pipe)], awaited;
  switch (command.opcode) {
  case Opcode::SetFlag:
  case Opcode::Unlock:
  case Opcode::CrossSet:
    awaited = own.time > event.start ? own : Mark();
    event.end = std::max(event.end, own.time);
    break;
  case Opcode::WaitFlag:
    awaited = takeFlag(core, command);
    break;
  case Opcode::Lock:
    awaited = lastUnlock(core, operation);
    break;
  case Opcode::CrossWait:
    awaited = takeCrossFlag(core, command);
    break;
  case Opcode::PipeBarrier:
    if (event.stall > 0)
      awaited = operation.pipe == isa::Pipe::S ? std::ranges::max(marks.finished) : own;
    break;
  default:
    if (event.stall > 1 && usesL0C(operation))
      awaited = marks.latest[static_cast<size_t>(operation.pipe == isa::Pipe::M ? isa::Pipe::FIX
                                                                                : isa::Pipe::M)];
  }
  event.waitedFor = awaited.row;
}

void Dependencies::note(CoreId core, const Operation &operation, const traces::Event &event,
                        traces::Row row) {
  CoreMarks &marks = cores[core.number()];
  const isa::Command &command = operation.command;
  auto pipe = static_cast<size_t>(operation.pipe);
  Mark mark{event.end, row};
  if (event.end > marks.finished[pipe].time)
    marks.finished[pipe] = mark;
  if (command.opcode == Opcode::SetFlag) {
    std::deque<Mark> &pending = marks.flags[flagIndexOf(command)];
    if (pending.size() == kMaxPendingSets)
      pending.pop_back();
    pending.push_back(mark);
  } else if (command.opcode == Opcode::Unlock) {
    unlocksOf(core, command)[pipe] = mark;
  } else if (command.opcode == Opcode::CrossSet) {
    Channel &channel = channelOf(core, command);
    int64_t round = channel.sets[core.number()]++;
    auto &entry = channel.rounds[round % channel.rounds.size()];
    entry = std::max(entry, {round, mark});
  } else if (usesL0C(operation)) {
    marks.latest[pipe] = mark;
  }
}

Dependencies::Mark Dependencies::takeFlag(CoreId core, const isa::Command &command) {
  std::deque<Mark> &pending = cores[core.number()].flags[flagIndexOf(command)];
  if (pending.empty())
    return {};
  Mark first = pending.front();
  pending.pop_front();
  return first;
}

Dependencies::Mark Dependencies::takeCrossFlag(CoreId core, const isa::Command &wait) {
  Channel &channel = channelOf(core, wait);
  int64_t round = channel.waits[core.number()]++;
  auto [held, mark] = channel.rounds[round % channel.rounds.size()];
  return held == round ? mark : Mark();
}

Dependencies::Mark Dependencies::lastUnlock(CoreId core, const Operation &lock) {
  MarkByPipe unlocks = unlocksOf(core, lock.command);
  unlocks[static_cast<size_t>(lock.pipe)] = {};
  return std::ranges::max(unlocks);
}

Dependencies::MarkByPipe &Dependencies::unlocksOf(CoreId core, const isa::Command &command) {
  std::vector<MarkByPipe> &unlocks = cores[core.number()].unlocks;
  unlocks.resize(isa::kMutexIds);
  return unlocks[command.as<op::Lock>().id];
}

Dependencies::Channel &Dependencies::channelOf(CoreId core, const isa::Command &command) {
  constexpr int64_t kWholeChip = 0, kVectorPair = 1, kCubeAndOne = 4;
  auto cross = command.as<op::CrossSet>();
  bool staysWithinKind = cross.mode == kWholeChip || cross.mode == kVectorPair;
  bool fromCube = core.isCube() == (staysWithinKind || command.opcode == Opcode::CrossSet);
  int64_t id = cross.id;
  if (cross.mode == kCubeAndOne && !core.isCube())
    id += int64_t{core.slot - 1} * isa::kCrossFlagIds;
  return channels[{cross.mode, cross.mode == kWholeChip ? 0 : core.cluster, id, fromCube ? 1 : 0}];
}

} // namespace tlasim::sim
