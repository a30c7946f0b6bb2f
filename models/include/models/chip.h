#pragma once

#include "isa/types.h"

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tlasim::models {

TLASIM_ENUM(Route, gm_to_l1, gm_to_ub, ub_to_gm, l0c_to_gm, l1_to_l0, l1_to_scales, l0c_to_l1,
            l0c_to_ub, ub_to_l1, fill_l1)
constexpr int kRouteCount = static_cast<int>(Route::fill_l1) + 1;

/// Operands that the cube multiplies at the same rate.
TLASIM_ENUM(CubeFormat, b4, b8, b16, hf32, f32)
constexpr int kCubeFormatCount = static_cast<int>(CubeFormat::f32) + 1;

/// Register instructions that cost the same. models/cost.h says which instruction is which.
TLASIM_ENUM(VectorClass, add, multiply, logic, move, exp, divide, log, cast, reduce_add, reduce_max,
            shuffle, load, gather, store, scatter)
constexpr int kVectorClassCount = static_cast<int>(VectorClass::scatter) + 1;

TLASIM_ENUM(Basis, published, fitted, assumed)

/// Where a number comes from.
struct Provenance {
  Basis basis{};
  std::string source;
};

struct RouteTiming {
  double bytesPerCycle = 0;
  /// Holds the pipe, once for each copy.
  int64_t startCycles = 0;
  /// From the last byte leaving until it has arrived. The pipe is free meanwhile.
  int64_t latencyCycles = 0;
};

struct VectorTiming {
  struct Class {
    /// For a whole register of 32-bit lanes; one half is dual issue.
    double issueCycles = 0;
    double latencyCycles = 0;
  };

  std::array<Class, kVectorClassCount> classes{};
  /// Issue cycles of integer addition and multiplication, relative to float.
  double integerFactor = 0;
  /// Of a SIMD function.
  int64_t entryCycles = 0;
  int64_t exitCycles = 0;
  /// One scalar instruction or loop step inside a SIMD function.
  double scalarCycles = 0;

  /// Entering and leaving a SIMT function.
  int64_t simtCallCycles = 0;
  int64_t simtWarpThreads = 0;
  /// One instruction of one warp: arithmetic, a UB access, a global access.
  double simtInstructionCycles = 0;
  double simtUbCycles = 0;
  double simtGmCycles = 0;
};

/// One part, as its data file describes it.
struct Chip {
  std::string name;
  isa::Arch arch{};
  /// Each has one cube core and two vector cores.
  int clusters = 0;
  double clockMhz = 0;
  /// By isa::Memory; zero for global memory.
  std::array<int64_t, isa::kMemoryCount> memoryBytes{};
  /// The top of UB that the vendor's runtime, and the stack of vector functions, keep by default.
  int64_t ubRuntimeReserve = 0;
  int64_t ubStackReserve = 0;
  /// What a kernel with SIMT functions must leave of UB, to serve as their data cache.
  int64_t ubSimtReserve = 0;

  /// Block b starts no sooner than `firstNs + b * nextNs`.
  struct LaunchTiming {
    double firstNs = 0;
    double nextNs = 0;
  } vectorLaunch, cubeLaunch;

  struct {
    double instructionCycles = 0;
    /// A load from UB, or one that hits the data cache.
    int64_t loadCycles = 0;
    int64_t missCycles = 0;
    int64_t cacheBytes = 0;
  } scalar;

  /// By isa::Pipe; zero for the scalar unit.
  std::array<int64_t, isa::kPipeCount> queueDepth{};

  /// From a signal until its waiter may go on.
  struct {
    int64_t flagCycles = 0;
    int64_t mutexCycles = 0;
    int64_t clusterCycles = 0;
    int64_t chipCycles = 0;
  } sync;

  /// What all cores share.
  struct {
    int64_t l2Mib = 0;
    double l2GbPerSecond = 0;
    double hbmGbPerSecond = 0;
  } global;

  std::array<RouteTiming, kRouteCount> routes{};
  std::array<int64_t, kCubeFormatCount> macsPerCycle{};
  int64_t mmadStartCycles = 0;
  VectorTiming vector;

  /// By the parameter's key in a chip file.
  std::map<std::string, Provenance, std::less<>> provenance;

  int64_t capacity(isa::Memory memory) const { return memoryBytes[static_cast<size_t>(memory)]; }
  const RouteTiming &route(Route route) const { return routes[static_cast<size_t>(route)]; }
  double cyclesOfNs(double nanoseconds) const { return nanoseconds * clockMhz / 1000; }
};

/// A built-in part by name, or a chip file. Throws InputError.
Chip loadChip(const std::string &nameOrPath);

/// The text of a chip file. Throws InputError, whose message starts with `fileName`.
Chip parseChip(std::string_view text, std::string_view fileName);

const Chip &defaultChip(isa::Arch arch);

std::vector<std::string> builtInChipNames();

struct Parameter {
  std::string key;
  double value = 0;
  Provenance provenance;
};

/// Every number of the chip, under its key in a chip file.
std::vector<Parameter> listParameters(const Chip &chip);

} // namespace tlasim::models
