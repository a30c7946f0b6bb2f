#include "sim/transcendental.h"

#include "support/error.h"
#include "vector/handlers.h"

#include <algorithm>

namespace tlasim::sim {

void applyToFloats(isa::Opcode opcode, std::span<float> values) {
  if (opcode != isa::Opcode::VExp && opcode != isa::Opcode::VLog)
    throw InputError("expected vexp or vlog");
  Register only{};
  Machine machine{};
  machine.registers = &only;
  Step step{floatHandler(opcode, isa::DType::f32)};
  for (size_t start = 0; start < values.size(); start += kLanes<float>) {
    size_t bytes = std::min(kLanes<float>, values.size() - start) * sizeof(float);
    std::memcpy(machine[0], &values[start], bytes);
    step.run(step, machine);
    std::memcpy(&values[start], machine[0], bytes);
  }
}

} // namespace tlasim::sim
