#include "check/flag_rules.h"

#include "check/wording.h"
#include "chip/unit_flag_use.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;
using traces::Finding;
using traces::Severity;

namespace {

enum FlagRule : uint8_t {
  SetTwice,
  LeftSet,
  Overflow,
  Overtaken,
  BadLock,
  BadUnlock,
  LeftHeld,
  LeftFull
};

/// Whether a pipe has got past this instruction, and all its earlier work.
bool hasPassed(const Clock &clock, const Occasion &wait, std::optional<uint32_t> sequence) {
  return !sequence || clock.knows({wait.core, laneOf(wait.pipe), *sequence});
}

} // namespace

FlagRules::FlagRules(const isa::Kernel &kernel, const models::Chip &chip, int clusters,
                     HappensBefore &order, FindingLog &findings)
    : kernel(kernel), order(order), findings(findings),
      cores(static_cast<size_t>(clusters) * kCoresPerCluster),
      selected(chip.capacity(isa::Memory::l0c) / kUnitFlagBytes) {}

void FlagRules::dispatched(CoreId core, const Operation &operation) {
  CoreState &state = cores[core.number()];
  Blocker &blocker = state.blockers[static_cast<size_t>(operation.pipe)];
  const isa::Command &command = operation.command;
  switch (command.opcode) {
  case Opcode::SetFlag:
    return dispatchSet(state.flags[flagIndexOf(command)], operation);
  case Opcode::CrossSet:
    return dispatchCrossSet(state, operation, blocker);
  case Opcode::CrossWait:
    return dispatchCrossWait(core, operation, blocker);
  case Opcode::WaitFlag: {
    Flag &flag = state.flags[flagIndexOf(command)];
    flag.wasSetLast = false;
    if (++flag.waits >= flag.sets)
      flag.unrenewed.push_back({{operation.location, operation.occasion}, blocker.sequence});
    break;
  }
  case Opcode::Unlock:
    return dispatchMutexUse(state.mutexes[command.as<isa::op::Unlock>().id], operation);
  case Opcode::Lock:
    dispatchMutexUse(state.mutexes[command.as<isa::op::Lock>().id], operation);
    break;
  default:
    break;
  }
  blocker = {operation.occasion.sequence};
}

void FlagRules::started(CoreId core, const Operation &operation) {
  CoreState &state = cores[core.number()];
  const isa::Command &command = operation.command;
  if (command.opcode == Opcode::SetFlag) {
    checkRenewal(state.flags[flagIndexOf(command)], operation);
  } else if (command.opcode == Opcode::CrossSet) {
    checkHandover(state, operation);
    for (size_t i = 0; i < order.actual().raisedCounters().size(); ++i)
      checkRoom(i, operation);
  } else if (operation.endsBlock) {
    endBlock(state);
  } else if (!operation.isSync && unitFlagOf(command) == UnitFlag::Flip) {
    noteFlip(state, operation);
  }
}

void FlagRules::dispatchSet(Flag &flag, const Operation &set) {
  if (flag.sets == 0) {
    flag.set = set.command;
  } else if (flag.waits >= flag.sets) {
    flag.renewals.push_back(
        {set.occasion.sequence, flag.lastSet, flag.unrenewed.front(), flag.wasSetLast});
    flag.unrenewed.pop_front();
  } else if (flag.wasSetLast) {
    reportRepeat(set, flag.lastSet);
  }
  ++flag.sets;
  flag.lastSet = {set.location, set.occasion};
  flag.wasSetLast = true;
}

void FlagRules::reportRepeat(const Operation &set, const Happening &previous) {
  Finding *finding = report(Severity::error, {set.location, set.occasion}, "sets it again",
                            SetTwice, previous.location);
  if (finding == nullptr)
    return;
  finding->message =
      fmt::format("{} is set twice with no wait in between", nameOfSync(kernel, set.command));
  note(*finding, previous, "sets it first");
  finding->fix = fmt::format("a flag is one bit: wait for it {}, or use two flags",
                             placeBetween(linesOf(kernel, previous.location, set.location)));
}

void FlagRules::checkRenewal(Flag &flag, const Operation &set) {
  if (flag.renewals.empty() || flag.renewals.front().sequence != set.occasion.sequence)
    return;
  Renewal renewal = flag.renewals.front();
  flag.renewals.pop_front();
  const Wait &wait = renewal.wait;
  if (order.relyOn([&](const Ordering &ordering) {
        return hasPassed(ordering.clockOf(set.occasion.core, set.pipe), wait.occasion,
                         renewal.isBackToBack ? wait.occasion.sequence : wait.blocker);
      }))
    return;
  if (renewal.isBackToBack)
    return reportRepeat(set, renewal.previous);
  Finding *finding = report(Severity::warning, {set.location, set.occasion}, "sets it again",
                            SetTwice, wait.location);
  if (finding == nullptr)
    return;
  finding->message = fmt::format("{} may be set again before {} has taken the previous set",
                                 nameOfSync(kernel, set.command), nameOf(wait.occasion.pipe));
  note(*finding, wait, "takes the previous set");
  note(*finding, renewal.previous, "sets it first");
  finding->fix = fmt::format("a flag is one bit: use one for each buffer, or add a flag from {} to "
                             "{} {}",
                             nameOf(wait.occasion.pipe), nameOf(set.pipe),
                             placeBetween(linesOf(kernel, wait.location, set.location)));
}

void FlagRules::dispatchCrossSet(CoreState &state, const Operation &set, const Blocker &blocker) {
  auto cross = set.command.as<isa::op::CrossSet>();
  Wait now{{set.location, set.occasion}, blocker.sequence};
  Wait &last = state.lastCrossSets.try_emplace({cross.mode, cross.id}, now).first->second;
  if (last.occasion.pipe != set.pipe)
    state.handovers.push_back({set.occasion.sequence, last});
  last = now;
}

void FlagRules::checkHandover(CoreState &state, const Operation &set) {
  auto found = std::ranges::find(state.handovers, set.occasion.sequence, &Handover::sequence);
  if (found == state.handovers.end())
    return;
  Wait previous = found->previous;
  state.handovers.erase(found);
  if (order.relyOn([&](const Ordering &ordering) {
        return hasPassed(ordering.clockOf(set.occasion.core, set.pipe), previous.occasion,
                         previous.blocker);
      }))
    return;
  Finding *finding = report(Severity::warning, {set.location, set.occasion}, "sets it", Overtaken,
                            previous.location);
  if (finding == nullptr)
    return;
  finding->message = fmt::format("a set of {} on {} may overtake the previous one, on {}, and so "
                                 "end the wait that was meant for that",
                                 nameOfSync(kernel, set.command), nameOf(set.pipe),
                                 nameOf(previous.occasion.pipe));
  note(*finding, previous, "sets it first");
  finding->fix = "give each pipe a cross-core flag of its own";
}

void FlagRules::dispatchCrossWait(CoreId core, const Operation &wait, Blocker &blocker) {
  CrossCounter which = CrossCounter::awaitedBy(core, wait.command);
  if (blocker.counter != which.index())
    blocker = {blocker.sequence, which.index(), blocker.sequence};
  // A core that takes part in each round has dispatched its wait, so only work can hold that up.
  bool takesPart = which.mode == CrossMode::AllOfAKind || which.mode == CrossMode::VectorPair;
  Counter &counter = counters[which.index()];
  if (counter.waits++ >= counter.raised - CrossCounter::kMost)
    counter.makingRoom.push_back(
        {{wait.location, wait.occasion}, takesPart ? blocker.beforeRun : wait.occasion.sequence});
  blocker.sequence = wait.occasion.sequence;
}

void FlagRules::checkRoom(size_t raisedIndex, const Operation &set) {
  CrossCounter which = order.actual().raisedCounters()[raisedIndex].first;
  Counter &counter = counters[which.index()];
  counter.core = which.core;
  counter.set = set.command;
  counter.lastSet = {set.location, set.occasion};
  if (++counter.raised <= CrossCounter::kMost)
    return;
  if (!counter.makingRoom.empty()) {
    Wait wait = counter.makingRoom.front();
    counter.makingRoom.pop_front();
    if (order.relyOn([&](const Ordering &ordering) {
          return hasPassed(ordering.raisedCounters()[raisedIndex].second, wait.occasion,
                           wait.blocker);
        }))
      return;
  }
  Finding *finding = report(Severity::error, counter.lastSet, "sets it", Overflow);
  if (finding == nullptr)
    return;
  finding->message = fmt::format(
      "{} can overflow: nothing keeps its sets from getting more than {} ahead of the waits of {}",
      nameOfSync(kernel, set.command), CrossCounter::kMost, which.core.name());
  finding->fix = fmt::format("add a cross-core flag the other way, and wait for it on {} at least "
                             "once in {} sets",
                             nameOf(set.pipe), CrossCounter::kMost);
}

void FlagRules::dispatchMutexUse(Mutex &mutex, const Operation &operation) {
  bool locks = operation.command.opcode == Opcode::Lock;
  Happening event{operation.location, operation.occasion};
  std::optional<Happening> holder =
      std::exchange(mutex.holder, locks ? std::optional(event) : std::nullopt);
  mutex.command = operation.command;
  if (locks ? !holder : holder && holder->occasion.pipe == operation.pipe)
    return;
  Finding *finding =
      report(Severity::error, event, locks ? "locks it" : "unlocks it", locks ? BadLock : BadUnlock,
             holder ? holder->location : isa::kNoLocation);
  if (finding == nullptr)
    return;
  std::string name = nameOfSync(kernel, operation.command);
  if (!holder) {
    finding->message = fmt::format("{} is unlocked, but no pipe holds it", name);
    finding->fix = fmt::format("lock it on {} first", nameOf(operation.pipe));
    return;
  }
  std::string_view owner = nameOf(holder->occasion.pipe);
  finding->message = fmt::format("{} is {} on {} while {} holds it", name,
                                 locks ? "locked" : "unlocked", nameOf(operation.pipe), owner);
  note(*finding, *holder, "holds it");
  finding->fix = fmt::format("unlock it on {} {}", owner,
                             placeBetween(linesOf(kernel, holder->location, operation.location)));
}

void FlagRules::noteFlip(CoreState &state, const Operation &operation) {
  selectFlaggedBlocks(operation.command, selected);
  state.fullBlocks.resize(selected.size());
  if (operation.pipe == isa::Pipe::M) {
    state.fullBlocks |= selected;
    state.lastFill = {operation.location, operation.occasion};
  } else {
    state.fullBlocks -= selected;
  }
}

void FlagRules::endBlock(CoreState &state) {
  for (auto &[index, flag] : state.flags) {
    Finding *finding = flag.sets > flag.waits
                           ? report(Severity::error, flag.lastSet, "sets it last", LeftSet)
                           : nullptr;
    if (finding != nullptr) {
      finding->message = fmt::format(
          "{} is still set when the kernel ends, which upsets the next one: it is set {} and "
          "waited for {}",
          nameOfSync(kernel, flag.set), times(flag.sets), times(flag.waits));
      finding->fix = "wait for it before the kernel ends, or leave out the set that no one takes";
    }
    flag.sets = flag.waits = 0;
    flag.unrenewed.clear();
  }
  for (auto &[id, mutex] : state.mutexes) {
    std::optional<Happening> holder = std::exchange(mutex.holder, std::nullopt);
    if (Finding *finding =
            holder ? report(Severity::error, *holder, "locks it", LeftHeld) : nullptr) {
      finding->message =
          fmt::format("{} is still held when the kernel ends", nameOfSync(kernel, mutex.command));
      finding->fix = fmt::format("unlock it on {}", nameOf(holder->occasion.pipe));
    }
  }
  if (Finding *finding = state.fullBlocks.any()
                             ? report(Severity::error, state.lastFill, "sets it last", LeftFull)
                             : nullptr) {
    finding->message =
        fmt::format("the unit flag is still set for {} bytes of L0C when the kernel ends",
                    state.fullBlocks.count() * kUnitFlagBytes);
    finding->fix = "copy all of the result out of L0C with unit_flag=3, or use no unit flag";
  }
  state.fullBlocks.reset();
}

void FlagRules::finish() {
  for (isa::LocationId line : order.actual().unmetSets())
    if (Finding *finding = findings.report(
            {traces::FindingKind::flag, Severity::warning, line, isa::kNoLocation, LeftSet})) {
      finding->message = "a cross-core flag is left half set when the kernel ends: not all of the "
                         "cores that it joins have set it this often";
      finding->locations.push_back(findings.locate(line, "sets it"));
      finding->fix = "set it equally often on all of them, and wait for it as often";
    }
  for (const auto &[index, counter] : counters) {
    Finding *finding = counter.raised > counter.waits
                           ? report(Severity::warning, counter.lastSet, "sets it last", LeftSet)
                           : nullptr;
    if (finding == nullptr)
      continue;
    finding->message =
        fmt::format("{} is still set on {} when the kernel ends: it is set {} and waited for {}",
                    nameOfSync(kernel, counter.set), counter.core.name(), times(counter.raised),
                    times(counter.waits));
    finding->fix = "wait for it before the kernel ends, or leave out the sets that no one takes";
  }
}

Finding *FlagRules::report(Severity severity, const Happening &event, const std::string &role,
                           int64_t variant, isa::LocationId other) {
  Finding *finding =
      findings.report({traces::FindingKind::flag, severity, event.location, other, variant});
  if (finding != nullptr)
    note(*finding, event, role);
  return finding;
}

void FlagRules::note(Finding &finding, const Happening &event, const std::string &role) const {
  finding.locations.push_back(findings.locate(event.location, role, event.occasion));
}

} // namespace tlasim::sim
