// How well a run used the chip: its pipes, routes, peak rates, cores and vector units.

#include "analysis/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tlasim::traces {
namespace {

using isa::FunctionKind;
using isa::Pipe;

constexpr std::array kCoreKinds{FunctionKind::cube, FunctionKind::vector};

std::vector<size_t> coresOfKind(const Timeline &timeline, FunctionKind kind) {
  std::vector<size_t> cores = timeline.usedCores;
  std::erase_if(cores, [&](size_t core) { return timeline.trace.cores[core].kind() != kind; });
  return cores;
}

int64_t coresOnChip(const Trace &trace, FunctionKind kind) {
  return trace.chip.clusters * (kind == FunctionKind::cube ? 1 : 2);
}

double ratio(double amount, double of) { return of > 0 ? amount / of : 0; }

double gbPerSecond(const Timeline &timeline, int64_t bytes) {
  return ratio(bytes, timeline.microseconds(timeline.trace.cycles) * 1000);
}

std::string causeOfStall(const Timeline &timeline, const Event &event) {
  const std::string &operation = timeline.operationOf(event);
  std::string from;
  if (event.waitedFor != kNoRow)
    from = fmt::format(" from {}", nameOf(timeline[event.waitedFor].pipe));
  if (operation == "wait_flag")
    return "flag" + from;
  if (operation == "lock")
    return "mutex" + from;
  if (operation == "cross_wait")
    return "cross-core flag";
  if (operation == "pipe_barrier")
    return "barrier";
  bool onUnitFlag = timeline.roleOf(event) == Role::work &&
                    (event.pipe == Pipe::M || event.pipe == Pipe::FIX) && event.stall > 1;
  return onUnitFlag ? "unit flag" + from : "nothing issued";
}

/// Adds every cycle of the run in which the pipe was not busy.
void addStalls(const Timeline &timeline, size_t core, Pipe pipe,
               std::map<std::string, int64_t> &stalls) {
  const Event &first = timeline[timeline.program(core).front()];
  int64_t begin = first.issue - first.scalar, end = begin, waiting = 0;
  for (Row row : timeline.lane(core, pipe)) {
    const Event &event = timeline[row];
    if (event.stall > 0)
      stalls[causeOfStall(timeline, event)] += event.stall;
    waiting += event.stall;
    end = std::max(end, event.released());
  }
  stalls["launch"] += begin;
  stalls[pipe == Pipe::S ? "queue full" : "nothing issued"] +=
      end - begin - waiting - timeline.busyCycles(core, pipe);
  stalls["no work left"] += timeline.trace.cycles - end;
}

Json describePipe(const Timeline &timeline, std::span<const size_t> cores, Pipe pipe) {
  std::map<std::string, int64_t> stalls;
  int64_t busy = 0;
  for (size_t core : cores) {
    busy += timeline.busyCycles(core, pipe);
    addStalls(timeline, core, pipe, stalls);
  }
  auto shareOf = [&](int64_t cycles) { return timeline.shareOf(ratio(cycles, cores.size())); };
  Json causes = Json::array();
  for (const auto &[cause, cycles] : stalls)
    if (cycles > 0)
      causes.push_back({{"cause", cause}, {"cycles", cycles}, {"share", shareOf(cycles)}});
  return {{"core", nameOf(timeline.trace.cores[cores.front()].kind())},
          {"pipe", nameOf(pipe)},
          {"cores", cores.size()},
          {"busy_cycles", busy},
          {"busy_share", shareOf(busy)},
          {"stalls", largestFirst(causes, "cycles")}};
}

int64_t sumOf(const Trace &trace, uint32_t Event::*column) {
  int64_t sum = 0;
  for (const Event &event : trace.events)
    sum += event.*column;
  return sum;
}

/// On one core, at the peak rate of each mmad's type.
double idealCubeCycles(const Trace &trace) {
  std::vector<double> macs(trace.subjects.size());
  for (const Event &event : trace.events)
    macs[event.subject] += event.macs;
  double cycles = 0;
  for (size_t subject = 0; subject < macs.size(); ++subject)
    for (const ChipPeaks::Amount &rate : trace.chip.macsPerCycle)
      if (macs[subject] > 0 && rate.name == trace.subjects[subject])
        cycles += macs[subject] / rate.value;
  return cycles;
}

Json describeCore(const Timeline &timeline, size_t core) {
  int64_t blocks = 0, block = -1, end = 0, busy = 0;
  for (Row row : timeline.program(core)) {
    blocks += std::exchange(block, timeline[row].block) != timeline[row].block ? 1 : 0;
    end = std::max(end, timeline[row].end);
  }
  for (Pipe pipe : kPipesInFlowOrder)
    busy = std::max(busy, timeline.busyCycles(core, pipe));
  return {{"core", timeline.trace.cores[core].name},
          {"blocks", blocks},
          {"busy_cycles", busy},
          {"end", end}};
}

Json describeConflicts(const Trace &trace, const VectorFunction &function) {
  auto nameOfBuffer = [&](int64_t index) {
    const Buffer &buffer = trace.buffers[index];
    return buffer.name.empty() ? buffer.memory : buffer.name;
  };
  Json conflicts = Json::array();
  double total = 0;
  for (const BankConflict &conflict : function.conflicts) {
    total += conflict.cycles;
    conflicts.push_back(
        {{"buffers", Json::array({nameOfBuffer(conflict.first), nameOfBuffer(conflict.second)})},
         {"cycles", std::llround(conflict.cycles)}});
  }
  return {{"conflict_cycles", total}, {"conflicts", largestFirst(conflicts, "cycles")}};
}

} // namespace

Json describePipes(const Timeline &timeline) {
  Json pipes = Json::array();
  for (FunctionKind kind : kCoreKinds)
    if (std::vector<size_t> cores = coresOfKind(timeline, kind); !cores.empty())
      for (Pipe pipe : kPipesInFlowOrder)
        if (isa::hasPipe(kind, pipe))
          pipes.push_back(describePipe(timeline, cores, pipe));
  return pipes;
}

Json describeRoutes(const Timeline &timeline) {
  struct Traffic {
    int64_t count = 0, bytes = 0, busy = 0;
  };
  const Trace &trace = timeline.trace;
  std::map<std::pair<std::string_view, std::string_view>, Traffic> traffic;
  for (const Event &event : trace.events) {
    if (event.bytes == 0 || event.pipe == Pipe::M || event.pipe == Pipe::V)
      continue;
    auto memoryOf = [&](uint16_t buffer) -> std::string_view {
      if (buffer != 0)
        return trace.buffers[buffer].memory;
      return event.pipe == Pipe::S ? "scalar" : "constant";
    };
    Traffic &route = traffic[{memoryOf(event.src), memoryOf(event.dst)}];
    route = {route.count + 1, route.bytes + event.bytes, route.busy + event.busy};
  }
  Json routes = Json::array();
  for (const auto &[ends, route] : traffic)
    routes.push_back({{"route", fmt::format("{} -> {}", ends.first, ends.second)},
                      {"count", route.count},
                      {"bytes", route.bytes},
                      {"busy_cycles", route.busy},
                      {"gb_per_s", gbPerSecond(timeline, route.bytes)}});
  return largestFirst(routes, "bytes");
}

Json describeL2(const Timeline &timeline) {
  int64_t bytes = sumOf(timeline.trace, &Event::l2Bytes);
  int64_t missed = sumOf(timeline.trace, &Event::l2MissBytes);
  return {{"bytes", bytes},
          {"miss_bytes", missed},
          {"hit_rate", bytes > 0 ? Json(1 - ratio(missed, bytes)) : Json()}};
}

Json describeRoofline(const Timeline &timeline) {
  const Trace &trace = timeline.trace;
  int64_t flops = 2 * sumOf(trace, &Event::macs), hbmBytes = sumOf(trace, &Event::hbmBytes);
  int64_t vectorCycles = 0;
  for (size_t core : timeline.usedCores)
    vectorCycles += timeline.busyCycles(core, Pipe::V);

  Json limits = Json::array();
  auto limit = [&](const char *resource, double cycles) {
    limits.push_back(
        {{"resource", resource}, {"cycles", cycles}, {"share", timeline.shareOf(cycles)}});
  };
  double cyclesPerNs = trace.chip.clockMhz / 1000;
  limit("HBM", hbmBytes / trace.chip.hbmGbPerSecond * cyclesPerNs);
  limit("L2", sumOf(trace, &Event::l2Bytes) / trace.chip.l2GbPerSecond * cyclesPerNs);
  limit("cube", idealCubeCycles(trace) / coresOnChip(trace, FunctionKind::cube));
  limit("vector", ratio(vectorCycles, coresOnChip(trace, FunctionKind::vector)));
  limits = largestFirst(limits, "cycles");
  return {{"flops", flops},
          {"hbm_bytes", hbmBytes},
          {"limits", limits},
          {"share", limits[0]["share"]},
          {"tflops", gbPerSecond(timeline, flops) / 1000},
          {"hbm_gb_per_s", gbPerSecond(timeline, hbmBytes)}};
}

Json describeBalance(const Timeline &timeline) {
  Json kinds = Json::array();
  for (FunctionKind kind : kCoreKinds) {
    Json cores = Json::array();
    double sum = 0, most = 0;
    for (size_t core : coresOfKind(timeline, kind)) {
      double busy = cores.emplace_back(describeCore(timeline, core))["busy_cycles"];
      sum += busy;
      most = std::max(most, busy);
    }
    if (!cores.empty())
      kinds.push_back({{"core", nameOf(kind)},
                       {"cores_used", cores.size()},
                       {"cores_on_chip", coresOnChip(timeline.trace, kind)},
                       {"imbalance", ratio(most - sum / cores.size(), most)},
                       {"cores", cores}});
  }
  return kinds;
}

Json describeVectorFunctions(const Timeline &timeline) {
  const Trace &trace = timeline.trace;
  std::vector<int64_t> calls(trace.subjects.size()), cycles(calls);
  for (const Event &event : trace.events) {
    ++calls[event.subject];
    cycles[event.subject] += event.busy;
  }
  Json functions = Json::array();
  for (const VectorFunction &function : trace.vectorFunctions) {
    if (calls[function.subject] == 0)
      continue;
    Json entry = timeline.describe(
        timeline.lineOf(function.location),
        {{"index", &function - trace.vectorFunctions.data()},
         {"name", function.name},
         {"calls", calls[function.subject]},
         {"cycles", cycles[function.subject]},
         {"vector_registers", function.vectorRegisters},
         {"mask_registers", function.maskRegisters},
         {"spills", std::ranges::count_if(function.code, &VectorInstruction::spill)},
         {"issue_rate", ratio(function.issued, cycles[function.subject])}});
    entry.update(describeConflicts(trace, function));
    functions.push_back(entry);
  }
  return largestFirst(functions, "cycles");
}

} // namespace tlasim::traces
