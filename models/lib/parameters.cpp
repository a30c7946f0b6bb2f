#include "parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace tlasim::models {

namespace {

constexpr double kMostCycles = 1e6;
constexpr double kLeastRate = 0.01;
constexpr double kMostRate = 1e6;
constexpr double kMostBytes = 16 << 20;

template <class E> std::string keyOf(std::string_view pattern, int index) {
  return fmt::format(fmt::runtime(pattern), nameOf(static_cast<E>(index)));
}

std::vector<Binding> bindCores(Chip &chip) {
  std::vector<Binding> table{
      {"clusters", &chip.clusters, 1, 256},
      {"clock_mhz", &chip.clockMhz, 1, 1e5},
      {"launch.vector_first_ns", &chip.vectorLaunch.firstNs, 0, kMostCycles},
      {"launch.vector_next_ns", &chip.vectorLaunch.nextNs, 0, kMostCycles},
      {"launch.cube_first_ns", &chip.cubeLaunch.firstNs, 0, kMostCycles},
      {"launch.cube_next_ns", &chip.cubeLaunch.nextNs, 0, kMostCycles},
      {"launch.mixed_first_ns", &chip.mixedLaunch.firstNs, 0, kMostCycles},
      {"launch.mixed_next_ns", &chip.mixedLaunch.nextNs, 0, kMostCycles},
      {"launch.cold_ns", &chip.coldStartNs, 0, kMostCycles},
      {"scalar.instruction_cycles", &chip.scalar.instructionCycles, kLeastRate, 1e3},
      {"scalar.ub_load_cycles", &chip.scalar.ubLoadCycles, 1, kMostCycles},
      {"scalar.load_cycles", &chip.scalar.loadCycles, 1, kMostCycles},
      {"scalar.miss_cycles", &chip.scalar.missCycles, 1, kMostCycles},
      {"scalar.cache_bytes", &chip.scalar.cacheBytes, 64, kMostBytes, 64},
      {"sync.flag_cycles", &chip.sync.flagCycles, 1, kMostCycles},
      {"sync.mutex_cycles", &chip.sync.mutexCycles, 1, kMostCycles},
      {"sync.cluster_cycles", &chip.sync.clusterCycles, 1, kMostCycles},
      {"sync.chip_cycles", &chip.sync.chipCycles, 1, kMostCycles},
  };
  for (int i = 1; i < isa::kPipeCount; ++i)
    table.push_back({keyOf<isa::Pipe>("queue_depth.{}", i), &chip.queueDepth[i], 1, 1024});
  return table;
}

std::vector<Binding> bindMemory(Chip &chip) {
  std::vector<Binding> table{
      {"ub_reserve.runtime_bytes", &chip.ubRuntimeReserve, 0, kMostBytes, isa::kBlockBytes},
      {"ub_reserve.stack_bytes", &chip.ubStackReserve, 0, kMostBytes, isa::kBlockBytes},
      {"ub_reserve.simt_bytes", &chip.ubSimtReserve, 0, kMostBytes, isa::kBlockBytes},
      {"dma.copies_in_flight", &chip.dma.copiesInFlight, 1, 1024},
      {"dma.requests_in_flight", &chip.dma.requestsInFlight, 1, kMostRate},
      {"dma.pair_bytes_per_cycle", &chip.dma.pairBytesPerCycle, kLeastRate, kMostRate},
      {"dma.cuts_from_row_start", &chip.dma.cutsFromRowStart, 0, 1},
      {"dma.requests_run_ahead", &chip.dma.requestsRunAhead, 0, 1},
      {"l2.mib", &chip.l2.mib, 1, 1 << 14},
      {"l2.gb_per_s", &chip.l2.gbPerSecond, 1, kMostRate},
      {"l2.line_bytes", &chip.l2.lineBytes, 32, 4096, Binding::kPowerOfTwo},
      {"l2.sector_bytes", &chip.l2.sectorBytes, 32, 4096, Binding::kPowerOfTwo},
      {"l2.fills_whole_lines", &chip.l2.fillsWholeLines, 0, 1},
      {"hbm.gb_per_s", &chip.hbm.gbPerSecond, 1, kMostRate},
      {"hbm.latency_cycles", &chip.hbm.latencyCycles, 0, kMostCycles},
      {"hbm.row_bytes", &chip.hbm.rowBytes, 0, 4096},
      {"hbm.unaligned_bytes", &chip.hbm.unalignedBytes, 0, 4096},
      {"hbm.write_factor", &chip.hbm.writeFactor, kLeastRate, 1e3},
  };
  for (int i = 1; i < isa::kMemoryCount; ++i)
    table.push_back({keyOf<isa::Memory>("bytes.{}", i), &chip.memoryBytes[i], isa::kFractalBytes,
                     kMostBytes, isa::kFractalBytes});
  for (int i = 0; i < kRouteCount; ++i) {
    std::string key = keyOf<Route>("route.{}.", i);
    RouteTiming &route = chip.routes[i];
    table.push_back({key + "bytes_per_cycle", &route.bytesPerCycle, kLeastRate, kMostRate});
    table.push_back({key + "start_cycles", &route.startCycles, 0, kMostCycles});
    table.push_back({key + "latency_cycles", &route.latencyCycles, 0, kMostCycles});
    if (isGlobal(static_cast<Route>(i)))
      table.push_back({key + "unaligned_factor", &route.unalignedFactor, 1, 1e3});
  }
  return table;
}

std::vector<Binding> bindCube(Chip &chip) {
  std::vector<Binding> table{
      {"cube.start_cycles", &chip.mmadStartCycles, 0, kMostCycles},
      {"cube.latency_cycles", &chip.mmadLatencyCycles, 0, kMostCycles},
      {"fixpipe.column_speed", &chip.fixpipeColumnSpeed, kLeastRate, 1e3},
  };
  for (int i = 0; i < kCubeFormatCount; ++i)
    table.push_back(
        {keyOf<CubeFormat>("cube.macs_per_cycle.{}", i), &chip.macsPerCycle[i], 1, kMostRate});
  return table;
}

std::vector<Binding> bindVector(Chip &chip) {
  // A SIMD function is scheduled cycle by cycle, so its steps must stay short.
  constexpr double kMostStep = 256;
  VectorTiming &vector = chip.vector;
  std::vector<Binding> table{
      {"vector.entry_cycles", &vector.entryCycles, 0, kMostCycles},
      {"vector.exit_cycles", &vector.exitCycles, 0, kMostCycles},
      {"vector.dispatch_width", &vector.dispatchWidth, 1, 64},
      {"vector.window", &vector.window, 1, 1024},
      {"vector.issue_width", &vector.issueWidth, 1, 64},
      {"vector.in_flight", &vector.inFlight, 1, 1024},
      {"vector.scalar_cycles", &vector.scalarCycles, 0, kMostStep},
      {"vector.loop_cycles", &vector.loopCycles, 0, kMostStep},
      {"vector.barrier_cycles", &vector.barrierCycles, 0, kMostStep},
      {"vector.integer_factor", &vector.integerFactor, kLeastRate, 16},
      {"vector.bank_groups", &vector.bankGroups, 1, kMostBankGroups, Binding::kPowerOfTwo},
      {"vector.ub_read_cycles", &vector.ubReadCycles, kLeastRate, kMostStep},
      {"vector.ub_write_cycles", &vector.ubWriteCycles, kLeastRate, kMostStep},
      {"simt.call_cycles", &vector.simtCallCycles, 0, kMostCycles},
      {"simt.warp_threads", &vector.simtWarpThreads, 1, isa::kMaxSimtThreads},
      {"simt.instruction_cycles", &vector.simtInstructionCycles, 0, kMostCycles},
      {"simt.ub_cycles", &vector.simtUbCycles, 0, kMostCycles},
      {"simt.gm_cycles", &vector.simtGmCycles, 0, kMostCycles},
      {"simt.dependent_cycles", &vector.simtDependentCycles, 0, kMostCycles},
  };
  for (int i = 0; i < kVectorClassCount; ++i) {
    std::string key = keyOf<VectorClass>("vector.{}.", i);
    VectorTiming::Class &timing = vector.classes[i];
    table.push_back({key + "issue_cycles", &timing.issueCycles, kLeastRate, kMostStep});
    table.push_back({key + "latency_cycles", &timing.latencyCycles, 0, kMostStep});
    if (static_cast<VectorClass>(i) < VectorClass::store)
      table.push_back({key + "forward_cycles", &timing.forwardCycles, 0, kMostStep});
  }
  return table;
}

std::vector<Binding> bindAscend910B(Chip &chip) {
  UbVectorTiming &vector = chip.ubVector;
  std::vector<Binding> table{
      {"cube.l0b_speed", &chip.l0bSpeed, kLeastRate, 1e3},
      {"vector.start_cycles", &vector.startCycles, 0, kMostCycles},
      {"vector.bank_groups", &vector.bankGroups, 1, kMostBankGroups, Binding::kPowerOfTwo},
      {"vector.bank_span_bytes", &vector.bankSpanBytes, 32, kMostBytes, Binding::kPowerOfTwo},
      {"vector.conflict_cycles", &vector.conflictCycles, 0, 1e3},
  };
  for (int i = 0; i < kUbClassCount; ++i) {
    std::string key = keyOf<UbClass>("vector.{}.", i);
    UbVectorTiming::Class &timing = vector.classes[i];
    table.push_back({key + "b32_cycles", &timing.b32Cycles, kLeastRate, 1e3});
    table.push_back({key + "b16_cycles", &timing.b16Cycles, kLeastRate, 1e3});
    table.push_back({key + "latency_cycles", &timing.latencyCycles, 0, kMostCycles});
  }
  return table;
}

bool isOnlyOn950(const Binding &binding) {
  constexpr std::array kPrefixes{"ub_reserve.",        "sync.mutex_",     "bytes.l0a_mx",
                                 "bytes.l0b_mx",       "route.l0c_to_ub", "route.ub_to_l1",
                                 "route.l1_to_scales", "fixpipe.column_"};
  return std::ranges::any_of(kPrefixes,
                             [&](const char *prefix) { return binding.key.starts_with(prefix); });
}

} // namespace

double Binding::get() const {
  return std::visit([](auto *value) { return static_cast<double>(*value); }, member);
}

void Binding::set(double value) const {
  std::visit([&]<class T>(T *target) { *target = static_cast<T>(value); }, member);
}

std::string Binding::objection(double value) const {
  if (!(value >= least && value <= most))
    return fmt::format("from {} to {}", least, most);
  if (unit == kPowerOfTwo)
    return value == static_cast<double>(std::bit_floor(static_cast<uint64_t>(value)))
               ? ""
               : "a power of two";
  if (std::holds_alternative<double *>(member) || std::fmod(value, unit) == 0)
    return {};
  return unit == 1 ? "a whole number" : fmt::format("a multiple of {}", unit);
}

std::vector<Binding> bindingsOf(Chip &chip) {
  std::vector<Binding> table;
  bool is950 = chip.arch == isa::Arch::dav3510;
  for (auto bind : {bindCores, bindMemory, bindCube, is950 ? bindVector : bindAscend910B})
    std::ranges::move(bind(chip), std::back_inserter(table));
  if (!is950)
    std::erase_if(table, isOnlyOn950);
  return table;
}

std::string objectionTo(const Chip &chip) {
  if (chip.ubRuntimeReserve + chip.ubStackReserve + chip.ubSimtReserve >=
      chip.capacity(isa::Memory::ub))
    return "'bytes.ub' must be more than the sum of 'ub_reserve'";
  if (chip.l2.lineBytes < chip.l2.sectorBytes || chip.l2.lineBytes > 8 * chip.l2.sectorBytes)
    return "'l2.line_bytes' must be 1 to 8 times 'l2.sector_bytes'";
  return {};
}

std::vector<Parameter> listParameters(const Chip &chip) {
  Chip copy = chip;
  std::vector<Parameter> parameters;
  for (const Binding &binding : bindingsOf(copy))
    parameters.push_back({binding.key, binding.get(), copy.provenance[binding.key]});
  return parameters;
}

} // namespace tlasim::models
