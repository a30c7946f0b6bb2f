#include "check/happens_before.h"

#include "check/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;

void HappensBefore::startBlock(std::span<const CoreId> seat) {
  ordering.startBlock(seat);
  for (auto &[use, without] : doubts)
    without.startBlock(seat);
}

void HappensBefore::dispatch(CoreId core, const Operation &operation) {
  ordering.dispatch(core, operation);
  for (auto &[use, without] : doubts)
    without.dispatch(core, operation);
}

void HappensBefore::start(CoreId core, const Operation &operation) {
  std::optional<Use> use = findsUnused ? useOf(core, operation) : std::nullopt;
  if (use && seen.try_emplace(*use, Seen{operation.command}).second)
    doubts.emplace(*use, ordering);
  ordering.start(core, operation);
  for (auto &[doubted, without] : doubts)
    without.start(core, operation, doubted == use);
  if (use && (use->opcode == Opcode::WaitFlag || use->opcode == Opcode::CrossWait))
    seen[*use].sets.insert(ordering.takenSet());
}

std::optional<HappensBefore::Use> HappensBefore::useOf(CoreId core, const Operation &operation) {
  const isa::Command &command = operation.command;
  auto of = [&](int64_t object) {
    return Use{operation.location, core.kind(), command.opcode, object};
  };
  switch (command.opcode) {
  case Opcode::WaitFlag:
    return of(static_cast<int64_t>(flagIndexOf(command)));
  case Opcode::CrossWait:
    return of(command.as<isa::op::CrossWait>().id % isa::kCrossFlagIds);
  case Opcode::Lock:
    return of(command.as<isa::op::Lock>().id);
  case Opcode::PipeBarrier:
    return operation.endsBlock ? std::nullopt : std::optional(of(0));
  default:
    return std::nullopt;
  }
}

std::set<HappensBefore::Use> HappensBefore::tiedTo(const Use &use) const {
  std::set<Use> tied{use};
  std::set<isa::LocationId> sets = seen.at(use).sets;
  for (size_t before = 0; before != tied.size();) {
    before = tied.size();
    for (const auto &[other, its] : seen) {
      bool sharesSet = std::ranges::any_of(its.sets, [&](auto set) { return sets.contains(set); });
      // A mutex's first section waits for no one, yet others wait for it.
      bool sharesMutex = use.opcode == Opcode::Lock && other.core == use.core;
      if (other.opcode == use.opcode && other.object == use.object && (sharesSet || sharesMutex)) {
        tied.insert(other);
        sets.insert(its.sets.begin(), its.sets.end());
      }
    }
  }
  return tied;
}

// The compiler adds a barrier at the end, and gives what else it adds the line of what it guards.
bool HappensBefore::isWrittenByUser(const Use &use) const {
  const isa::Function *program = kernel.program(use.core);
  if (program == nullptr)
    return true;
  const std::vector<isa::Instruction> &code = program->code;
  if (use.opcode == Opcode::PipeBarrier && !code.empty() && code.back().location == use.location)
    return false;
  return std::ranges::none_of(code, [&](const isa::Instruction &instruction) {
    return instruction.location == use.location &&
           isa::infoOf(instruction.opcode).unit < isa::Unit::SYNC;
  });
}

void HappensBefore::reportUnused(FindingLog &log) const {
  auto isUnused = [&](const Use &use) {
    // A barrier outside tla.cube() and tla.vector() is in both programs.
    return isWrittenByUser(use) && std::ranges::all_of(seen, [&](const auto &other) {
             Use same = other.first;
             same.core = use.core;
             return same != use || doubts.contains(other.first);
           });
  };
  for (const auto &[use, without] : doubts) {
    std::set<Use> tied = tiedTo(use);
    FindingLog::Identity identity{traces::FindingKind::unused_sync, traces::Severity::warning,
                                  use.location, isa::kNoLocation, use.object};
    if (use != *tied.begin() || !std::ranges::all_of(tied, isUnused) || log.hasSeen(identity))
      continue;
    traces::Finding *finding = log.report(identity);
    if (finding == nullptr)
      continue;
    finding->message = fmt::format("{} orders nothing in this run that is not ordered without it",
                                   nameOfSync(kernel, seen.at(use).command));
    finding->fix = "remove it, unless other arguments need it; then look again, since two can "
                   "each make the other needless";
    std::set<isa::LocationId> sets;
    for (const Use &wait : tied) {
      finding->locations.push_back(log.locate(wait.location, "waits here"));
      sets.insert(seen.at(wait).sets.begin(), seen.at(wait).sets.end());
    }
    for (isa::LocationId set : sets)
      finding->locations.push_back(log.locate(set, "sets it"));
  }
}

} // namespace tlasim::sim
