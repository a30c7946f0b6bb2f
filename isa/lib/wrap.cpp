#include "isa/wrap.h"

#include "isa/scalar.h"

#include <fmt/core.h>

#include <utility>

namespace tlasim::isa {

bool wrapsInt32(Opcode opcode, const int64_t *inputs) {
  if (opcode == Opcode::Mov || opcode == Opcode::Select ||
      static_cast<DType>(inputs[0]) != DType::i32)
    return false;
  int32_t result = 0;
  switch (opcode) {
  case Opcode::Add:
    return __builtin_add_overflow(inputs[1], inputs[2], &result);
  case Opcode::Sub:
    return __builtin_sub_overflow(inputs[1], inputs[2], &result);
  case Opcode::Mul:
    return __builtin_mul_overflow(inputs[1], inputs[2], &result);
  case Opcode::Shl:
    return inputs[2] >= 0 &&
           __builtin_mul_overflow(inputs[1], int64_t{1} << (inputs[2] < 32 ? inputs[2] : 32),
                                  &result);
  case Opcode::Neg:
  case Opcode::Abs:
    return inputs[1] == INT32_MIN;
  case Opcode::Convert:
    return bitsOf(static_cast<DType>(inputs[1])) == 64 && !std::in_range<int32_t>(inputs[2]);
  default:
    return false;
  }
}

std::string describeWrap(Opcode opcode, const int64_t *inputs) {
  std::string formula;
  if (opcode == Opcode::Convert)
    formula = fmt::format("converting {}", inputs[2]);
  else if (opcode == Opcode::Neg || opcode == Opcode::Abs)
    formula = fmt::format("{}({})", opcode == Opcode::Neg ? "-" : "abs", inputs[1]);
  else
    formula = fmt::format("{} {} {}", inputs[1],
                          opcode == Opcode::Add   ? "+"
                          : opcode == Opcode::Sub ? "-"
                          : opcode == Opcode::Mul ? "*"
                                                  : "<<",
                          inputs[2]);
  return fmt::format("{} wraps Int32 to {}", formula, evaluate(opcode, inputs).value_or(0));
}

std::string describeOutside(int64_t start, int64_t extent) {
  return fmt::format("starts at index {} of an axis of {}", start, extent);
}

} // namespace tlasim::isa
