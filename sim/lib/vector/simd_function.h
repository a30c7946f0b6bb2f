#pragma once

#include "sim/interpreter.h"
#include "vector/call_context.h"
#include "vector/step.h"
#include "vector/vector_timing.h"

#include <optional>

namespace tlasim::sim {

/// The data work of a planned call, which holds for any values of its lane parameters.
struct SimdProgram {
  std::vector<Step> steps;
  size_t registerCount = 0;

  void run(const CoreMemory &memory, std::span<const int64_t> arguments) const;
};

/// A function over vector registers. Planning and running at once make the same steps.
class SimdFunction {
public:
  SimdFunction(const CallContext &context, const isa::Function &function);

  /// Fills in `call`, unless the call depends on data or is too long.
  std::optional<SimdProgram> plan(std::span<const int64_t> arguments, VectorCall &call) const;
  void run(std::span<const int64_t> arguments, const CoreMemory &memory, VectorCall &call) const;

  bool isLaneParameter(size_t index) const {
    return index < laneParameters.size() && laneParameters[index];
  }

private:
  class Walk;

  const CallContext &context;
  DecodedFunction code;
  std::vector<bool> laneParameters;
  std::vector<SimdClock::Instruction> timing;
};

} // namespace tlasim::sim
