#pragma once

#include "isa/command.h"
#include "isa/kernel.h"
#include "models/chip.h"
#include "sim/allocation_ends.h"
#include "sim/core_memory.h"
#include "sim/footprint.h"
#include "sim/inner_race.h"
#include "sim/marks.h"

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace tlasim::sim {

class Budget;
class CallListener;

/// Two allocations whose accesses wanted one bank of UB at once. They may be the same, and either
/// may be isa::Address::kNoOwner.
struct BankCollision {
  int64_t first = 0, second = 0;
  /// How long accesses were put off. Others may have used that time.
  int64_t cycles = 0;
};

/// One call of a vector function, seen as a single event.
struct VectorCall {
  int64_t cycles = 0;
  /// Register instructions, or for SIMT those of whole warps. Over `cycles`, the issue rate.
  int64_t issued = 0;
  /// All instructions of all threads, which is what the budget counts.
  int64_t executed = 0;
  std::vector<BankCollision> collisions;
  /// Every access lies inside its memory or tensor.
  Footprint footprint;
  /// If checked: of the accesses that over-read, the bytes that it uses, within their allocation.
  Footprint usedLoads;
  /// If checked and already run: the written bytes that may differ from what they were.
  std::optional<Footprint> changes;
  /// What its `print` instructions gave: the index of the text, then the values.
  std::vector<std::vector<int64_t>> prints;
  /// Whether a value read from memory may have decided an address or a branch.
  bool steeredByData = false;
  /// One for each pair of instructions.
  std::vector<InnerRace> races;
  /// If checked: the first `sync_threads` that some threads passed after others had ended.
  std::optional<isa::LocationId> missedBarrier;

  virtual ~VectorCall() = default;
  /// Does the data work of a planned call. It cannot fail, and any thread may call it.
  virtual void run(const CoreMemory &memory) const = 0;
};

/// Runs the vector functions of one launch, for all vector cores. Used from one thread.
class VectorUnit {
public:
  /// Throws Fault unless the access is allowed.
  using BoundsCheck = std::function<void(const Access &)>;

  /// `poll` is called now and then, and may throw to interrupt. With `checked`, calls find their
  /// inner races, and spread the marks of a memory that has a shadow. No call may outrun what
  /// is left of `budget`, but it is the caller who charges them.
  VectorUnit(const isa::Kernel &kernel, const models::Chip &chip, BoundsCheck checkBounds,
             std::function<void()> poll, const AllocationEnds *checked = nullptr,
             const Budget *budget = nullptr);
  ~VectorUnit();

  /// Works out a `call_simd` or `call_simt` without touching memory, and caches it by function and
  /// arguments. Null if its addresses, store masks or branches depend on data, or if it is too long
  /// to keep: then use runNow. Throws Fault.
  std::shared_ptr<const VectorCall> plan(const isa::Command &call,
                                         std::span<const int64_t> arguments);

  /// Runs any call at once, on memory that is up to date. The result's run() does nothing.
  /// Throws Fault.
  std::shared_ptr<const VectorCall> runNow(const isa::Command &call,
                                           std::span<const int64_t> arguments,
                                           const CoreMemory &memory,
                                           const OperandMarks &marks = {});

  /// The listener then sees each call that is planned afresh or run at once.
  void listen(CallListener &listener);

  /// Whether the called function holds a load or store of global memory.
  bool reachesGlobalMemory(const isa::Command &call);

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace tlasim::sim
