#include "chip/deadlock.h"

#include "check/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;
namespace op = isa::op;

namespace {

/// A pipe whose next instruction cannot start.
struct Stuck {
  const Core *core;
  isa::Pipe pipe;

  const Pipe &queue() const { return *core->pipes[static_cast<size_t>(pipe)]; }
  const Operation &operation() const { return *queue().front(); }
  const isa::Command &command() const { return operation().command; }
  bool operator==(const Stuck &) const = default;
};

class DeadlockReport {
public:
  DeadlockReport(const Run &run, std::span<const Core *const> cores) : run(run), cores(cores) {}

  traces::Finding describe() const {
    std::vector<Stuck> all = allWaits();
    std::vector<Stuck> path{all.at(0)};
    std::optional<Stuck> next;
    while ((next = holderOf(path.back())) && std::ranges::find(path, *next) == path.end())
      path.push_back(*next);
    // What only leads up to a cycle is a victim. So is all but the end of a chain.
    if (next)
      path.erase(path.begin(), std::ranges::find(path, *next));
    const Stuck &cause = next ? path.front() : path.back();

    traces::Finding finding{.kind = traces::FindingKind::deadlock, .count = alike(cause, all)};
    finding.message = fmt::format("{} waits for ever for {}{}", nameOf(cause.pipe),
                                  subjectOf(cause), pathOf(path, next.has_value()));
    std::vector<Stuck> listed, order{cause};
    order.insert(order.end(), path.begin(), path.end());
    order.insert(order.end(), all.begin(), all.end());
    for (const Stuck &wait : order)
      if (alike(wait, listed) == 0) {
        listed.push_back(wait);
        addNotes(wait, alike(wait, all), finding);
      }
    finding.fix = fixOf(cause, next ? path : std::vector<Stuck>());
    return finding;
  }

private:
  /// In program order. A barrier waits only because another instruction does.
  static std::vector<Stuck> waitsOf(const Core &core) {
    std::vector<Stuck> waits;
    for (size_t i = 0; i < core.pipes.size(); ++i)
      if (const Operation *front = core.pipes[i] ? core.pipes[i]->front() : nullptr;
          front != nullptr && front->command.opcode != Opcode::PipeBarrier)
        waits.push_back({&core, static_cast<isa::Pipe>(i)});
    std::ranges::sort(waits, {}, [](const Stuck &wait) { return wait.operation().sequence; });
    return waits;
  }

  /// The likeliest cause comes first: the oldest wait of a core that waits for itself.
  std::vector<Stuck> allWaits() const {
    std::vector<Stuck> all, forOthers;
    for (const Core *core : cores)
      if (std::vector<Stuck> own = waitsOf(*core); !own.empty()) {
        auto &list = own.front().command().opcode == Opcode::CrossWait ? forOthers : all;
        list.insert(list.end(), own.begin(), own.end());
      }
    all.insert(all.end(), forOthers.begin(), forOthers.end());
    return all;
  }

  /// The cores on which one of these is the same wait.
  int64_t alike(const Stuck &wait, const std::vector<Stuck> &among) const {
    return std::ranges::count_if(among, [&](const Stuck &other) {
      return other.operation().location == wait.operation().location && other.pipe == wait.pipe &&
             other.core->id.isCube() == wait.core->id.isCube() &&
             subjectOf(other) == subjectOf(wait);
    });
  }

  /// The wait that keeps back what this one needs. Empty if that will never be dispatched.
  std::optional<Stuck> holderOf(const Stuck &wait) const {
    const isa::Command &command = wait.command();
    const Core &core = *wait.core;
    switch (command.opcode) {
    case Opcode::WaitFlag:
      return holderOn(core, [&](const Operation &queued) {
        return queued.command.opcode == Opcode::SetFlag &&
               flagIndexOf(queued.command) == flagIndexOf(command);
      });
    case Opcode::Lock:
      return Stuck{&core, core.sync.awaitedHolder(wait.operation())};
    case Opcode::CrossWait: {
      const Core *partner = partnerOf(wait);
      if (partner == nullptr)
        return std::nullopt;
      return holderOn(*partner, [&](const Operation &queued) {
        return queued.command.opcode == Opcode::CrossSet &&
               queued.command.as<op::CrossSet>().mode == command.as<op::CrossWait>().mode &&
               (queued.command.as<op::CrossSet>().id - command.as<op::CrossWait>().id) %
                       isa::kCrossFlagIds ==
                   0;
      });
    }
    default:
      return holderOn(core, [&](const Operation &queued) {
        return !queued.isSync && queued.pipe != wait.pipe && flipsUnitFlag(queued.command);
      });
    }
  }

  static bool flipsUnitFlag(const isa::Command &command) {
    try {
      return unitFlagOf(command) == UnitFlag::Flip;
    } catch (const Fault &) {
      return false;
    }
  }

  std::optional<Stuck> holderOn(const Core &core,
                                const std::function<bool(const Operation &)> &isNeeded) const {
    for (size_t i = 0; i < core.pipes.size(); ++i)
      if (core.pipes[i] && core.pipes[i]->holds(isNeeded))
        return Stuck{&core, static_cast<isa::Pipe>(i)};
    // The scalar unit may have stopped short of it, at a full queue, a wait or a barrier.
    const Operation *front = core.scalar.stalledBehind();
    if (front == nullptr || front->endsBlock)
      return std::nullopt;
    if (front->command.opcode != Opcode::PipeBarrier)
      return Stuck{&core, front->pipe};
    const std::vector<isa::Instruction> &code = run.programOf(core.id).code.function.code;
    if (!code.empty() && front->location == code.back().location)
      return std::nullopt;
    return waitsOf(core).at(0);
  }

  /// Those whose sets raise the counter of this wait.
  std::vector<const Core *> settersOf(const Stuck &wait) const {
    auto cross = wait.command().as<op::CrossWait>();
    CoreId own = wait.core->id;
    std::vector<const Core *> setters;
    std::ranges::copy_if(cores, std::back_inserter(setters), [&](const Core *core) {
      bool isOwnKind = core->id.isCube() == own.isCube();
      if (cross.mode == CrossMode::AllOfAKind)
        return isOwnKind;
      if (core->id.cluster != own.cluster || isOwnKind != (cross.mode == CrossMode::VectorPair))
        return false;
      return cross.mode != CrossMode::CubeAndOne || !own.isCube() ||
             core->id.slot == 1 + cross.id / isa::kCrossFlagIds;
    });
    return setters;
  }

  int64_t arrivalsOf(const Core &setter, const Stuck &wait) const {
    auto cross = wait.command().as<op::CrossWait>();
    return setter.shared.crossFlags.arrivalsOf(setter.id, cross.mode, cross.id);
  }

  /// The core that has set the flag least often; null if no core can set it.
  const Core *partnerOf(const Stuck &wait) const {
    std::vector<const Core *> setters = settersOf(wait);
    if (setters.empty())
      return nullptr;
    const Core *last =
        std::ranges::min(setters, {}, [&](const Core *core) { return arrivalsOf(*core, wait); });
    return arrivalsOf(*last, wait) > signalOf(wait)->sent() ? nullptr : last;
  }

  static const Signal *signalOf(const Stuck &wait) {
    const isa::Command &command = wait.command();
    if (command.opcode == Opcode::WaitFlag)
      return &wait.core->sync.flagOf(command);
    if (command.opcode == Opcode::CrossWait)
      return &wait.core->shared.crossFlags.counter(CrossCounter::awaitedBy(wait.core->id, command));
    return nullptr;
  }

  std::string subjectOf(const Stuck &wait) const {
    if (wait.operation().isSync)
      return nameOfSync(run.kernel, wait.command());
    return wait.pipe == isa::Pipe::M ? "fixpipe to clear the unit flag"
                                     : "an mmad to set the unit flag";
  }

  int lineOf(const Stuck &wait) const {
    return linesOf(run.kernel, wait.operation().location, isa::kNoLocation).first;
  }

  std::string pathOf(const std::vector<Stuck> &path, bool isCycle) const {
    bool spansCores =
        std::ranges::any_of(path, [&](const Stuck &wait) { return wait.core != path[0].core; });
    auto who = [&](const Stuck &wait) {
      return fmt::format("{}{}", nameOf(wait.pipe),
                         spansCores ? " of " + wait.core->id.name() : "");
    };
    if (path.size() == 1)
      return isCycle ? ", and holds back the instruction that would end the wait"
                     : ", and nothing is left to end the wait";
    std::string text = isCycle ? ", in a cycle: " : ", at the end of a chain: ";
    for (const Stuck &wait : path)
      text += fmt::format("{} (line {}) -> ", who(wait), lineOf(wait));
    return text + (isCycle ? who(path[0]) : "nothing");
  }

  /// Such as "3 times by AIV 0 to AIV 6, and 2 times by AIV 7".
  std::string arrivalsAt(const Stuck &wait) const {
    std::vector<const Core *> setters = settersOf(wait);
    std::vector<std::string> groups;
    for (size_t first = 0, last = 0; first < setters.size(); first = ++last) {
      int64_t count = arrivalsOf(*setters[first], wait);
      while (last + 1 < setters.size() && arrivalsOf(*setters[last + 1], wait) == count)
        ++last;
      groups.push_back(fmt::format("{} by {}{}", times(count), setters[first]->id.name(),
                                   last == first ? "" : " to " + setters[last]->id.name()));
    }
    return fmt::format("{}", fmt::join(groups, ", "));
  }

  void addNotes(const Stuck &wait, int64_t onCores, traces::Finding &finding) const {
    const Signal *signal = signalOf(wait);
    bool isCause = finding.locations.empty();
    traces::FindingLocation &here = finding.locations.emplace_back(run.findings.locate(
        wait.operation().location, "waits here for " + subjectOf(wait), wait.operation().occasion));
    if (onCores > 1)
      here.note += fmt::format(", and on {} more core{}", onCores - 1, onCores > 2 ? "s" : "");
    if (signal == nullptr)
      return;
    bool meets = wait.command().opcode == Opcode::CrossWait && settersOf(wait).size() > 1;
    std::string counts =
        fmt::format("set {}, and waited for {}", meets ? arrivalsAt(wait) : times(signal->sent()),
                    times(signal->sent() + 1));
    here.note += "; it is " + counts;
    if (isCause)
      finding.message += "; the flag is " + counts;
    if (signal->sent() > 0)
      finding.locations.push_back(
          run.findings.locate(signal->lastSet.location, "sets it last", signal->lastSet.occasion));
  }

  std::string fixOf(const Stuck &cause, const std::vector<Stuck> &cycle) const {
    const isa::Command &command = cause.command();
    bool isOfAllBlocks = command.opcode == Opcode::CrossWait &&
                         command.as<op::CrossWait>().mode == CrossMode::AllOfAKind;
    if (isOfAllBlocks && run.launch.blockCount > run.placement.seats)
      return fmt::format("launch at most {} blocks: a mode-0 flag needs all {} to run at once",
                         run.placement.seats, run.launch.blockCount);
    if (!cause.operation().isSync)
      return "give unit_flag=3 to the last mmad of each result, and to the copies that take all "
             "of it out of L0C";
    if (command.opcode == Opcode::Lock)
      return "do not wait inside a locked section for what follows it";
    if (command.opcode == Opcode::CrossWait && settersOf(cause).size() > 1 &&
        signalOf(cause)->sent() > 0 && cycle.empty())
      return fmt::format(
          "make every core set it as often as line {} waits, even one that has no work",
          lineOf(cause));
    if (cycle.size() > 1 && signalOf(cause)->sent() == 0 && cause.operation().occasion.depth > 0)
      return fmt::format("if the first iteration has nothing to wait for, set {} once before the "
                         "loop, and wait for it once after",
                         subjectOf(cause));
    return fmt::format("set {} once for each time that line {} waits, on every path, and before "
                       "anything that depends on that wait",
                       subjectOf(cause), lineOf(cause));
  }

  const Run &run;
  std::span<const Core *const> cores;
};

} // namespace

traces::Finding describeDeadlock(const Run &run, std::span<const Core *const> cores) {
  return DeadlockReport(run, cores).describe();
}

} // namespace tlasim::sim
