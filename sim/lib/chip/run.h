#pragma once

#include "budget/budget.h"
#include "check/finding_log.h"
#include "chip/address_check.h"
#include "chip/cross_wiring.h"
#include "chip/data_path.h"
#include "defined/definedness.h"
#include "index/wrap_log.h"
#include "sim/fault.h"
#include "trace/tape.h"

#include <optional>

namespace tlasim::sim {

/// How the blocks of a launch are spread. A seat is what runs one block at a time: a vector core,
/// a cube core or a whole cluster. Block b takes seat b modulo their number.
struct Placement {
  Placement(const isa::Kernel &kernel, const models::Chip &chip, int64_t blockCount);

  std::vector<CoreId> coresOf(int seat) const;

  bool usesCube, usesVector;
  int seats, clusters;
};

/// A core's program, ready to run.
struct Program {
  DecodedFunction code;
  /// By register; empty unless the launch has invented data, or has skipped an instruction.
  std::vector<bool> steering;
};

/// Ends a run at a fault of the kernel, which has been reported.
struct Halt : std::exception {};

enum class Values : uint8_t { None, OnCopies, InPlace };

class NativeRun;

/// What all modules of one simulation share.
struct Run {
  Run(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch,
      const Options &options, Values values, Poller &poller);

  const Program &programOf(CoreId core) const { return core.isCube() ? *cube : *vector; }
  /// Notes that data from this place, or from anywhere if null, may steer the kernel.
  void noteSteering(const Box *source);
  /// Leaves out the data work of an instruction whose fault has been reported. Throws Halt if the
  /// run should end instead.
  void skip(const Operation &operation, const Fault &fault);
  bool hasSkipped() const { return skipped > 0; }
  /// Whether the load may have missed what a skipped instruction was to write, and steer by that.
  bool mayBeMisled(CoreId core, const isa::op::Load &load) const;

  const isa::Kernel &kernel;
  const models::Chip &chip;
  const Launch &launch;
  const Options &options;
  const std::function<void()> poll;
  Budget budget{options.budget};
  int64_t printedValues = 0;
  FindingLog findings{kernel};
  const Placement placement;
  const CrossWiring crossWiring{
      launch.blockCount, (placement.usesCube ? kVectorCoresPerCluster : 1) * launch.blockCount};
  const AddressCheck addresses;
  const AllocationEnds allocationEnds{kernel.allocations, launch.dynamicUbBytes};
  /// Empty unless values are both computed and checked.
  std::optional<Definedness> definedness;
  /// Empty unless the run is checked.
  std::optional<WrapLog> wraps;
  Memories memories;
  VectorUnit vectorUnit;
  /// After the members that its threads use, so that it stops them first.
  DataPath data;
  std::vector<Observer *> observers;
  /// If set, it adds findings once every block has ended and no instruction was left out.
  std::function<void()> lastCheck;
  TapeHead tape;
  Result result;
  /// Null unless the kernel runs C++.
  std::shared_ptr<NativeRun> native;

private:
  bool hasInventedData;
  int64_t skipped = 0;
  std::optional<Program> cube, vector;
};

} // namespace tlasim::sim
