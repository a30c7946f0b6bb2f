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
constexpr bool isGlobal(Route route) { return route <= Route::l0c_to_gm; }

/// Operands that the cube multiplies at the same rate.
TLASIM_ENUM(CubeFormat, b4, b8, b16, hf32, f32)
constexpr int kCubeFormatCount = static_cast<int>(CubeFormat::f32) + 1;

/// Register instructions that cost the same. models/cost.h says which instruction is which.
TLASIM_ENUM(VectorClass, mask, add, multiply, logic, move, exp, divide, log, cast, reduce_add,
            reduce_max, shuffle, load, gather, store, scatter)
constexpr int kVectorClassCount = static_cast<int>(VectorClass::scatter) + 1;

constexpr int kMostBankGroups = 16;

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
  /// How much longer a row takes that does not start on a sector of L2. For global routes.
  double unalignedFactor = 1;
};

struct VectorTiming {
  struct Class {
    /// How long a register of 32-bit lanes holds its unit; one half is dual issue.
    double issueCycles = 0;
    /// From its issue until it is over, and until another instruction can take its result.
    double latencyCycles = 0;
    double forwardCycles = 0;
  };

  std::array<Class, kVectorClassCount> classes{};
  /// Issue cycles of integer addition and multiplication, relative to float.
  double integerFactor = 0;
  /// Of a SIMD function. The next may enter while one exits.
  int64_t entryCycles = 0;
  int64_t exitCycles = 0;
  /// Instructions that enter the window each cycle, in order, and that it holds until they are
  /// over.
  int64_t dispatchWidth = 0;
  int64_t window = 0;
  /// Arithmetic instructions that may issue in one cycle, and that may be under way at once.
  int64_t issueWidth = 0;
  double inFlight = 0;
  /// What a scalar instruction or a loop step takes of the dispatch.
  double scalarCycles = 0;
  /// The least time from the start of one loop to that of the next.
  double loopCycles = 0;
  /// What `mem_bar` adds to the wait for earlier accesses.
  double barrierCycles = 0;
  /// UB has two banks in each group. A load and a store take these shares of one of its cycles.
  int64_t bankGroups = 0;
  double ubReadCycles = 0;
  double ubWriteCycles = 0;

  /// Entering and leaving a SIMT function.
  int64_t simtCallCycles = 0;
  int64_t simtWarpThreads = 0;
  /// One instruction of one warp: arithmetic, a UB access, a global access.
  double simtInstructionCycles = 0;
  double simtUbCycles = 0;
  double simtGmCycles = 0;
  /// From one instruction of a thread to its next.
  double simtDependentCycles = 0;
};

/// The 910B's UB-to-UB instructions that cost the same. `special` is exp, log, sqrt and division.
TLASIM_ENUM(UbClass, simple, special, reduce, gather, compress)
constexpr int kUbClassCount = static_cast<int>(UbClass::compress) + 1;

struct UbVectorTiming {
  struct Class {
    /// Of one repeat, by the width of its lanes.
    double b32Cycles = 0;
    double b16Cycles = 0;
    /// From the last repeat until the instruction is over. The pipe is free meanwhile.
    int64_t latencyCycles = 0;
  };

  std::array<Class, kUbClassCount> classes{};
  /// Holds the pipe, once for each instruction.
  int64_t startCycles = 0;
  /// Blocks go to the groups in turn, and each stretch of `bankSpanBytes` has its own bank in each.
  int64_t bankGroups = 0;
  int64_t bankSpanBytes = 0;
  /// What a repeat loses for each further turn that a conflict of banks forces on it.
  double conflictCycles = 0;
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
  } vectorLaunch, cubeLaunch, mixedLaunch;
  /// With L2 empty, the first block waits this long for its code, arguments and page tables, and so
  /// does any other that starts meanwhile.
  double coldStartNs = 0;

  struct {
    double instructionCycles = 0;
    int64_t ubLoadCycles = 0;
    /// A global load that hits the data cache, and one that misses.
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

  /// For each pipe that copies to or from global memory.
  struct {
    int64_t copiesInFlight = 0;
    double requestsInFlight = 0;
    /// 1 if a request leaves as soon as it has a place, and 0 if they are spaced evenly.
    int64_t requestsRunAhead = 0;
    /// 1 if rows are cut into requests from their start, and 0 if at the lines of L2.
    int64_t cutsFromRowStart = 0;
    /// What the two vector cores of a cluster share, in each direction.
    double pairBytesPerCycle = 0;
  } dma;

  struct {
    int64_t mib = 0;
    /// Lines are allocated and evicted whole. A sector is the least that can be asked for.
    int64_t lineBytes = 0;
    int64_t sectorBytes = 0;
    double gbPerSecond = 0;
    /// 1 if a miss fetches its whole line, and 0 if only the sectors that it asks for.
    int64_t fillsWholeLines = 0;
  } l2;

  struct {
    double gbPerSecond = 0;
    /// What a miss adds to the route's latency.
    int64_t latencyCycles = 0;
    /// The bandwidth lost for each row that misses, and further if it does not start on a sector.
    double rowBytes = 0;
    double unalignedBytes = 0;
    /// The time of a byte that is written back, relative to one that is read.
    double writeFactor = 0;
  } hbm;

  std::array<RouteTiming, kRouteCount> routes{};
  std::array<int64_t, kCubeFormatCount> macsPerCycle{};
  int64_t mmadStartCycles = 0;
  int64_t mmadLatencyCycles = 0;
  /// The rate of a fixpipe that writes columns, relative to rows.
  double fixpipeColumnSpeed = 0;
  /// The rate of `l1_to_l0` into L0B, relative to L0A.
  double l0bSpeed = 1;
  /// The 950 has the first of these, and the 910B the second.
  VectorTiming vector;
  UbVectorTiming ubVector;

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

/// Applies settings such as "l2.mib=64", in order. Throws InputError, which names the key.
void overrideValues(Chip &chip, const std::vector<std::string> &settings);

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
