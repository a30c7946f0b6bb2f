#include "chip/deadlock.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Opcode;
namespace op = isa::op;

namespace {

/// One blocked instruction, on however many cores.
struct Wait {
  const Operation *operation;
  std::string subject;
  CoreId firstCore;
  int64_t cores = 1;
};

std::string nameOr(const isa::SyncName *name, int64_t id) {
  return name != nullptr ? fmt::format("'{}'", name->name) : std::to_string(id);
}

std::string subjectOf(const isa::Kernel &kernel, const isa::Command &command) {
  switch (command.opcode) {
  case Opcode::WaitFlag: {
    auto wait = command.as<op::WaitFlag>();
    const auto *name = kernel.findSyncName(isa::SyncKind::flag, wait.id, wait.from, wait.pipe);
    return fmt::format("flag {} from {}", nameOr(name, wait.id), nameOf(wait.from));
  }
  case Opcode::Lock: {
    int64_t id = command.as<op::Lock>().id;
    return "mutex " + nameOr(kernel.findSyncName(isa::SyncKind::mutex, id), id);
  }
  case Opcode::CrossWait: {
    int64_t id = command.as<op::CrossWait>().id;
    return "cross-core flag " + nameOr(kernel.findSyncName(isa::SyncKind::cross_flag, id), id);
  }
  case Opcode::Mmad:
  case Opcode::MmadMx:
    return "fixpipe to clear the unit flag";
  default:
    return "an mmad to set the unit flag";
  }
}

/// In program order. A barrier waits only because another instruction does.
std::vector<const Operation *> blockedOn(const Core &core) {
  std::vector<const Operation *> blocked;
  for (const std::unique_ptr<Pipe> &pipe : core.pipes)
    if (pipe && pipe->front() != nullptr && pipe->front()->command.opcode != Opcode::PipeBarrier)
      blocked.push_back(pipe->front());
  std::ranges::sort(blocked, {}, &Operation::sequence);
  return blocked;
}

/// The likeliest cause comes first: the oldest wait of a core that waits for itself.
std::vector<Wait> collectWaits(const isa::Kernel &kernel, std::span<const Core *const> all) {
  std::vector<const Core *> cores, waitingForOthers;
  for (const Core *core : all)
    if (std::vector<const Operation *> blocked = blockedOn(*core); !blocked.empty())
      (blocked.front()->command.opcode == Opcode::CrossWait ? waitingForOthers : cores)
          .push_back(core);
  cores.insert(cores.end(), waitingForOthers.begin(), waitingForOthers.end());

  std::vector<Wait> waits;
  for (const Core *core : cores)
    for (const Operation *operation : blockedOn(*core)) {
      std::string subject = subjectOf(kernel, operation->command);
      auto same = std::ranges::find_if(waits, [&](const Wait &wait) {
        return wait.operation->location == operation->location &&
               wait.operation->pipe == operation->pipe && wait.subject == subject &&
               wait.firstCore.isCube() == core->id.isCube();
      });
      if (same != waits.end())
        ++same->cores;
      else
        waits.push_back({operation, subject, core->id});
    }
  return waits;
}

bool isBarrierOfAllBlocks(const Wait &wait) {
  const isa::Command &command = wait.operation->command;
  return command.opcode == Opcode::CrossWait && command.as<op::CrossWait>().mode == 0;
}

} // namespace

traces::Finding describeDeadlock(const Run &run, std::span<const Core *const> cores) {
  std::vector<Wait> waits = collectWaits(run.kernel, cores);
  const Wait &first = waits.at(0);
  traces::Finding finding{.kind = traces::FindingKind::deadlock,
                          .message = fmt::format("{} waits for ever for {}",
                                                 nameOf(first.operation->pipe), first.subject),
                          .count = first.cores};
  for (const Wait &wait : waits) {
    std::string note = fmt::format("waits here for {}, on {} of {}", wait.subject,
                                   nameOf(wait.operation->pipe), wait.firstCore.name());
    if (wait.cores > 1)
      note += fmt::format(" and {} more", wait.cores - 1);
    finding.locations.push_back(run.findings.locate(wait.operation->location, note));
  }
  if (run.launch.blockCount > run.placement.seats &&
      std::ranges::any_of(waits, isBarrierOfAllBlocks))
    finding.fix = fmt::format("launch at most {} blocks: a mode-0 flag needs all {} to run at once",
                              run.placement.seats, run.launch.blockCount);
  return finding;
}

} // namespace tlasim::sim
