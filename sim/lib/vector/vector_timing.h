#pragma once

#include "isa/kernel.h"
#include "models/cost.h"
#include "sim/interpreter.h"
#include "sim/vector_unit.h"
#include "vector/ub_banks.h"

#include <boost/container/static_vector.hpp>

#include <queue>
#include <vector>

/// How long vector functions take. Only the instructions that ran count, never their data.
namespace tlasim::sim {

/// An out-of-order core. Instructions enter a window in order. Each then takes the first cycle in
/// which its inputs are ready and its unit, the issue slots and its banks of UB have room.
class SimdClock {
public:
  /// What is fixed about one instruction. Vector registers are numbered first, then masks, then the
  /// stack's slots.
  struct Instruction {
    isa::Opcode opcode{};
    models::VectorCost cost;
    boost::container::static_vector<uint32_t, 4> inputs, results;
  };

  /// One entry for each instruction of the function.
  static std::vector<Instruction> describe(const models::Chip &chip, const isa::Function &function);

  explicit SimdClock(const models::VectorTiming &timing) : timing(timing) {}

  /// For the instruction that the interpreter has just handed out, once it has proved valid.
  void issue(const Instruction &instruction, const Interpreter &interpreter);

  /// Fills in the call's cycles, issue count and collisions.
  void finish(VectorCall &call) const;

private:
  static constexpr size_t kIssueSlots = models::kVectorUnitCount, kUb = kIssueSlots + 1;

  struct Slot {
    /// How much of this cycle is taken: of each unit, of the issue slots and of UB.
    std::array<float, kUb + 1> used{};
    uint32_t banks = 0;
    int32_t owner = 0;
  };
  /// Loads or stores.
  struct Accesses {
    double notBefore = 0, finished = 0;
  };

  double dispatch(const Interpreter &interpreter);
  double issueArithmetic(const models::VectorCost &cost, double earliest);
  double issueAccess(const Instruction &instruction, const BankUse &use, double earliest);
  void barrier(const isa::op::MemBar &barrier);
  /// Takes `cycles` of a resource from that cycle on.
  void occupy(size_t resource, int64_t cycle, double cycles);
  bool isFull(size_t resource, int64_t cycle);
  void noteCollision(int64_t first, int64_t second, int64_t cycles);
  Slot &slotAt(int64_t cycle);

  const models::VectorTiming &timing;
  /// From `firstCycle` on. Nothing can issue before the dispatch, so older ones are dropped.
  std::vector<Slot> slots;
  int64_t firstCycle = 0;
  std::vector<double> ready;
  /// When the instructions in the window end.
  std::priority_queue<double, std::vector<double>, std::greater<>> window;
  double dispatchAt = 0, nextLoopAt = 0, finished = 0;
  int64_t executed = 0, loopsStarted = 0, issued = 0;
  Accesses loads, stores;
  std::vector<BankCollision> collisions;
};

/// What one SIMT thread ran. `instructions` includes the accesses.
struct ThreadWork {
  int64_t instructions = 0;
  int64_t ubAccesses = 0;
  int64_t gmAccesses = 0;
};

/// Warps share the core, each costing as much as its busiest thread. With too few of them to hide
/// latencies, the slowest thread decides. Fills in the call's cycles and issue count.
void timeSimt(const models::Chip &chip, std::span<const ThreadWork> threads, VectorCall &call);

} // namespace tlasim::sim
