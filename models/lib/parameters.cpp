#include "parameters.h"

#include <fmt/core.h>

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
  if (std::holds_alternative<double *>(member) || std::fmod(value, unit) == 0)
    return {};
  return unit == 1 ? "a whole number" : fmt::format("a multiple of {}", unit);
}

std::vector<Binding> bindingsOf(Chip &chip) {
  VectorTiming &vector = chip.vector;
  std::vector<Binding> table{
      {"clusters", &chip.clusters, 1, 256},
      {"clock_mhz", &chip.clockMhz, 1, 1e5},
      {"ub_reserve.runtime_bytes", &chip.ubRuntimeReserve, 0, kMostBytes, isa::kBlockBytes},
      {"ub_reserve.stack_bytes", &chip.ubStackReserve, 0, kMostBytes, isa::kBlockBytes},
      {"ub_reserve.simt_bytes", &chip.ubSimtReserve, 0, kMostBytes, isa::kBlockBytes},
      {"launch.vector_first_ns", &chip.vectorLaunch.firstNs, 0, kMostCycles},
      {"launch.vector_next_ns", &chip.vectorLaunch.nextNs, 0, kMostCycles},
      {"launch.cube_first_ns", &chip.cubeLaunch.firstNs, 0, kMostCycles},
      {"launch.cube_next_ns", &chip.cubeLaunch.nextNs, 0, kMostCycles},
      {"scalar.instruction_cycles", &chip.scalar.instructionCycles, kLeastRate, 1e3},
      {"scalar.load_cycles", &chip.scalar.loadCycles, 1, kMostCycles},
      {"scalar.miss_cycles", &chip.scalar.missCycles, 1, kMostCycles},
      {"scalar.cache_bytes", &chip.scalar.cacheBytes, 64, kMostBytes, 64},
      {"sync.flag_cycles", &chip.sync.flagCycles, 1, kMostCycles},
      {"sync.mutex_cycles", &chip.sync.mutexCycles, 1, kMostCycles},
      {"sync.cluster_cycles", &chip.sync.clusterCycles, 1, kMostCycles},
      {"sync.chip_cycles", &chip.sync.chipCycles, 1, kMostCycles},
      {"l2.mib", &chip.global.l2Mib, 1, 1 << 14},
      {"l2.gb_per_s", &chip.global.l2GbPerSecond, 1, kMostRate},
      {"hbm.gb_per_s", &chip.global.hbmGbPerSecond, 1, kMostRate},
      {"cube.start_cycles", &chip.mmadStartCycles, 0, kMostCycles},
      {"vector.entry_cycles", &vector.entryCycles, 0, kMostCycles},
      {"vector.exit_cycles", &vector.exitCycles, 0, kMostCycles},
      {"vector.scalar_cycles", &vector.scalarCycles, 0, kMostCycles},
      {"vector.integer_factor", &vector.integerFactor, kLeastRate, 1e3},
      {"simt.call_cycles", &vector.simtCallCycles, 0, kMostCycles},
      {"simt.warp_threads", &vector.simtWarpThreads, 1, isa::kMaxSimtThreads},
      {"simt.instruction_cycles", &vector.simtInstructionCycles, 0, kMostCycles},
      {"simt.ub_cycles", &vector.simtUbCycles, 0, kMostCycles},
      {"simt.gm_cycles", &vector.simtGmCycles, 0, kMostCycles},
  };
  for (int i = 1; i < isa::kMemoryCount; ++i)
    table.push_back({keyOf<isa::Memory>("bytes.{}", i), &chip.memoryBytes[i], isa::kFractalBytes,
                     kMostBytes, isa::kFractalBytes});
  for (int i = 1; i < isa::kPipeCount; ++i)
    table.push_back({keyOf<isa::Pipe>("queue_depth.{}", i), &chip.queueDepth[i], 1, 1024});
  for (int i = 0; i < kCubeFormatCount; ++i)
    table.push_back(
        {keyOf<CubeFormat>("cube.macs_per_cycle.{}", i), &chip.macsPerCycle[i], 1, kMostRate});
  for (int i = 0; i < kRouteCount; ++i) {
    std::string key = keyOf<Route>("route.{}.", i);
    RouteTiming &route = chip.routes[i];
    table.push_back({key + "bytes_per_cycle", &route.bytesPerCycle, kLeastRate, kMostRate});
    table.push_back({key + "start_cycles", &route.startCycles, 0, kMostCycles});
    if (static_cast<Route>(i) <= Route::l0c_to_gm)
      table.push_back({key + "latency_cycles", &route.latencyCycles, 0, kMostCycles});
  }
  for (int i = 0; i < kVectorClassCount; ++i) {
    std::string key = keyOf<VectorClass>("vector.{}.", i);
    table.push_back({key + "issue_cycles", &vector.classes[i].issueCycles, kLeastRate, 1e3});
    table.push_back({key + "latency_cycles", &vector.classes[i].latencyCycles, 0, 1e3});
  }
  return table;
}

std::vector<Parameter> listParameters(const Chip &chip) {
  Chip copy = chip;
  std::vector<Parameter> parameters;
  for (const Binding &binding : bindingsOf(copy))
    parameters.push_back({binding.key, binding.get(), copy.provenance[binding.key]});
  return parameters;
}

} // namespace tlasim::models
