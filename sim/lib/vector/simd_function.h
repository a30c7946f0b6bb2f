#pragma once

#include "sim/interpreter.h"
#include "vector/call_context.h"
#include "vector/simd_races.h"
#include "vector/spread.h"
#include "vector/vector_timing.h"

#include <optional>

namespace tlasim::sim {

/// The data work of a planned call, which holds for any values of its lane parameters.
struct SimdProgram {
  std::vector<Step> steps;
  /// One for each step, or none if the launch is not checked.
  std::vector<Spread> spreads;
  size_t registerCount = 0;

  void run(const CoreMemory &memory, std::span<const int64_t> arguments,
           const Footprint &footprint) const;
};

/// A function over vector registers. Planning and running at once make the same steps.
class SimdFunction {
public:
  SimdFunction(const CallContext &context, const isa::Function &function);

  /// Fills in `call`, unless the call depends on data or is too long.
  std::optional<SimdProgram> plan(std::span<const int64_t> arguments, VectorCall &call) const;
  void run(std::span<const int64_t> arguments, const OperandMarks &marks, const CoreMemory &memory,
           VectorCall &call) const;

  bool isLaneParameter(size_t index) const {
    return index < laneParameters.size() && laneParameters[index];
  }

private:
  class Walk;

  const CallContext &context;
  DecodedFunction code;
  std::vector<bool> laneParameters;
  std::vector<SimdClock::Instruction> timing;
  /// Null if the launch is not checked.
  std::unique_ptr<SimdRaces> races;
};

} // namespace tlasim::sim
