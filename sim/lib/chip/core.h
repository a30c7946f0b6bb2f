#pragma once

#include "chip/core_sync.h"
#include "chip/cross_flags.h"
#include "chip/global_memory.h"
#include "chip/prefetch_queue.h"
#include "chip/run.h"
#include "chip/scalar_unit.h"
#include "chip/unit_flags.h"

namespace tlasim::sim {

/// The parts of the chip that every core is wired to.
struct SharedParts {
  Session &session;
  GlobalMemory &globalMemory;
  CrossFlags &crossFlags;
  /// All that the launch uses.
  const std::vector<const Core *> &cores;
};

/// A cube core or a vector core; they differ only in their pipes.
class Core : public sc_core::sc_module {
public:
  Core(const sc_core::sc_module_name &name, CoreId id, Run &run, SharedParts shared);

  void startBlock(int64_t number, Cycle time);

  /// Throws Fault if the launch has printed too much.
  PrintRecord &newPrintRecord(int64_t values);
  void printText(int64_t text, std::span<const int64_t> values);
  /// Makes a finding at the fault's own location, or else at `location`.
  void report(const Fault &fault, isa::LocationId location, const Occasion &occasion) const;
  /// The same, and ends the run.
  [[noreturn]] void halt(const Fault &fault, isa::LocationId location,
                         const Occasion &occasion) const;

  const CoreId id;
  Run &run;
  const SharedParts shared;
  /// Told when the block's last instruction has finished.
  std::function<void(Cycle)> onBlockEnd;
  ExecutionContext block;

  ScalarUnit scalar;
  CoreSync sync;
  UnitFlags unitFlags;
  PrefetchQueue prefetches{*this};
  /// By isa::Pipe; null for those that this kind of core lacks.
  std::array<std::unique_ptr<Pipe>, isa::kPipeCount> pipes;
};

} // namespace tlasim::sim
