#pragma once

#include "isa/kernel.h"
#include "models/cost.h"

#include <boost/container/static_vector.hpp>

#include <vector>

/// How long vector functions take. Only the instructions that ran count, never their data.
namespace tlasim::sim {

/// An out-of-order core with an unlimited window. Each port issues at its own rate, and a result
/// is ready one latency after its issue or its last input. `mem_bar` waits for all earlier work.
class SimdClock {
public:
  /// What is fixed about one instruction. Vector registers are numbered first, then masks.
  struct Instruction {
    models::VectorCost cost;
    bool isBarrier = false;
    boost::container::static_vector<uint8_t, 4> inputs, results;
  };

  /// One entry for each instruction of the function.
  static std::vector<Instruction> describe(const models::Chip &chip, const isa::Function &function);

  void issue(const Instruction &instruction);

  /// `executed` counts all instructions, the scalar ones included.
  int64_t cycles(const models::VectorTiming &timing, int64_t executed) const;

private:
  std::array<double, static_cast<size_t>(models::VectorPort::store) + 1> portFree{};
  std::array<double, isa::kVectorRegisters + isa::kMaskRegisters> ready{};
  double finished = 0;
  int64_t issued = 0;
};

/// What one SIMT thread ran. `instructions` includes the accesses.
struct ThreadWork {
  int64_t instructions = 0;
  int64_t ubAccesses = 0;
  int64_t gmAccesses = 0;
};

/// Warps run one after another, each as long as its busiest thread.
int64_t simtCycles(const models::VectorTiming &timing, std::span<const ThreadWork> threads);

} // namespace tlasim::sim
