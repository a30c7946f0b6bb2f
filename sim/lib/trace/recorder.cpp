#include "trace/recorder.h"

#include "models/cost.h"
#include "trace/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlasim::sim {

using isa::Opcode;
namespace op = isa::op;

namespace {

uint32_t saturate(int64_t count) { return std::clamp<int64_t>(count, 0, UINT32_MAX); }

int64_t bytesIn(const Box &box) { return box.bytes * box.axes[0].count * box.axes[1].count; }

bool isCall(const isa::Command &command) {
  return command.opcode == Opcode::CallSimd || command.opcode == Opcode::CallSimt;
}

/// Equal for instructions of one subject, and 0 for those without.
uint64_t subjectKeyOf(const Operation &operation) {
  const isa::Command &command = operation.command;
  auto key = [&](auto... parts) {
    uint64_t packed = static_cast<uint64_t>(command.opcode) + 1;
    ((packed = packed << 16 | (static_cast<uint64_t>(parts) & UINT16_MAX)), ...);
    return packed << 16 * (3 - sizeof...(parts));
  };
  if (operation.isSync)
    return key(command.operands[0], command.operands[1], command.operands[2]);
  return operation.pipe == isa::Pipe::M ? key(models::cubeFormatOf(command)) : 0;
}

} // namespace

Recorder::Recorder(const Run &run, traces::EventSink &sink)
    : description(describeLaunch(run)), run(run), sink(sink), dependencies(run.placement.clusters),
      subjects{{0, 0}} {
  description.subjects.emplace_back();
}

void Recorder::started(CoreId core, const Operation &operation, const Timing &timing,
                       const Footprint &footprint) {
  traces::Event event = eventOf(core, operation, timing);
  addAccesses(footprint, event);
  if (operation.pipe == isa::Pipe::M && !footprint.empty()) {
    auto mmad = operation.command.as<op::Mmad>();
    event.macs = saturate(mmad.m * mmad.k * mmad.n);
  } else if (operation.pipe != isa::Pipe::S && operation.pipe != isa::Pipe::V &&
             !footprint.empty()) {
    event.bytes = saturate(models::costOf(run.chip, operation.command).bytes);
  }
  if (timing.call != nullptr)
    tally(operation, *timing.call);
  dependencies.resolve(core, operation, event);
  dependencies.note(core, operation, event, sink.add(event));
}

traces::Event Recorder::eventOf(CoreId core, const Operation &operation, const Timing &timing) {
  isa::LocationId location = operation.location;
  return {.issue = operation.dispatchedAt,
          .start = timing.start,
          .end = timing.end,
          .stall = timing.start - timing.ready,
          .busy = timing.released - timing.start,
          .scalar = operation.scalarCycles,
          .sequence = static_cast<uint32_t>(operation.sequence),
          .l2Bytes = saturate(timing.l2HitBytes + timing.l2MissBytes),
          .hbmBytes = saturate(timing.l2MissBytes + timing.writeBackBytes),
          .l2MissBytes = saturate(timing.l2MissBytes),
          .location = location,
          .line = location == isa::kNoLocation ? 0 : run.kernel.locations[location].line,
          .scalarLocation = operation.scalarLocation,
          .subject = subjectOf(operation),
          .core = static_cast<uint16_t>(core.number()),
          .block = static_cast<uint16_t>(operation.occasion.block),
          .operation = static_cast<uint16_t>(operation.command.opcode),
          .pipe = operation.pipe};
}

void Recorder::addAccesses(const Footprint &footprint, traces::Event &event) const {
  int64_t total = 0, mostRead = 0, mostWritten = 0;
  for (const Access &access : footprint) {
    const Box &box = access.box;
    int64_t bytes = bytesIn(box);
    total += bytes;
    bool reads = access.kind == AccessKind::Read;
    // An mmad reads its result too.
    if (bytes <= (reads ? mostRead : mostWritten) ||
        (reads && event.pipe == isa::Pipe::M && box.memory == isa::Memory::l0c))
      continue;
    (reads ? mostRead : mostWritten) = bytes;
    (reads ? event.src : event.dst) = bufferOf(run.kernel, box.memory, box.start.owner());
    if (!reads)
      event.address = box.memory == isa::Memory::gm ? 0 : saturate(box.start.offset());
  }
  event.bytes = saturate(total);
}

uint32_t Recorder::subjectOf(const Operation &operation) {
  if (isCall(operation.command))
    return functionOf(operation).subject;
  auto [entry, isNew] = subjects.try_emplace(subjectKeyOf(operation), description.subjects.size());
  if (isNew)
    description.subjects.push_back(nameSubject(operation.command));
  return entry->second;
}

std::string Recorder::nameSubject(const isa::Command &command) const {
  auto named = [&](isa::SyncKind kind, int64_t id, isa::Pipe from = {}, isa::Pipe to = {}) {
    const isa::SyncName *name = run.kernel.findSyncName(kind, id, from, to);
    return name != nullptr ? name->name : fmt::format("{} {}", nameOf(kind), id);
  };
  switch (command.opcode) {
  case Opcode::SetFlag:
  case Opcode::WaitFlag: {
    auto [reader, from, to, id] = command.as<op::SetFlag>();
    if (command.opcode == Opcode::WaitFlag)
      std::swap(from, to);
    return fmt::format("{} ({} to {})", named(isa::SyncKind::flag, id, from, to), nameOf(from),
                       nameOf(to));
  }
  case Opcode::Lock:
  case Opcode::Unlock:
    return named(isa::SyncKind::mutex, command.as<op::Lock>().id);
  case Opcode::CrossSet:
  case Opcode::CrossWait:
    return named(isa::SyncKind::cross_flag, command.as<op::CrossSet>().id);
  case Opcode::PipeBarrier:
    return std::string(nameOf(command.as<op::PipeBarrier>().pipe));
  default:
    return std::string(nameOf(models::cubeFormatOf(command)));
  }
}

traces::VectorFunction &Recorder::functionOf(const Operation &call) {
  std::vector<traces::VectorFunction> &described = description.vectorFunctions;
  int64_t index = call.command.as<op::CallSimd>().function;
  auto [entry, isNew] = functions.try_emplace(index, described.size());
  if (isNew) {
    described.push_back(describeVectorFunction(run.kernel, run.chip, run.kernel.functions[index]));
    described.back().location = call.location;
    described.back().subject = std::ssize(description.subjects);
    description.subjects.push_back(described.back().name);
  }
  return described[entry->second];
}

void Recorder::tally(const Operation &operation, const VectorCall &call) {
  traces::VectorFunction &function = functionOf(operation);
  function.issued += call.issued;
  for (const BankCollision &collision : call.collisions) {
    int64_t first = bufferOf(run.kernel, isa::Memory::ub, collision.first);
    int64_t second = bufferOf(run.kernel, isa::Memory::ub, collision.second);
    if (first > second)
      std::swap(first, second);
    auto same = std::ranges::find_if(function.conflicts, [&](const traces::BankConflict &known) {
      return known.first == first && known.second == second;
    });
    if (same == function.conflicts.end())
      same = function.conflicts.insert(same, {first, second});
    same->cycles += collision.cycles;
  }
}

void Recorder::finish(const Chip &chip) {
  if (run.native) { // C++ shows its lines and arrays only as it runs
    traces::RunDescription grown = describeLaunch(run);
    description.sources = std::move(grown.sources);
    description.locations = std::move(grown.locations);
    description.buffers = std::move(grown.buffers);
  }
  Cycle last = description.cycles = chip.lastCycle();
  description.finished = chip.hasFinished() || chip.cores().empty();
  for (const Core *core : chip.cores())
    for (const std::unique_ptr<Pipe> &pipe : core->pipes) {
      if (!pipe || pipe->front() == nullptr || pipe->readyAt() > last)
        continue;
      sink.add(eventOf(core->id, *pipe->front(), {pipe->readyAt(), last, last, last}));
      ++description.unfinished;
    }
}

} // namespace tlasim::sim
