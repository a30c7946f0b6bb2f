#include "isa/chips.h"

#include <algorithm>

namespace tlasim::isa {

bool isUbCast(DType to, DType from) {
  using enum DType;
  auto among = [to](std::initializer_list<DType> types) {
    return std::ranges::find(types, to) != types.end();
  };
  // clang-format off
  switch (from) {
  case f32: return among({f16, bf16, i16, i32, i64});
  case f16: return among({f32, i8, u8, i16, i32});
  case bf16: case i64: return among({f32, i32});
  case i8: case u8: return to == f16;
  case i16: return among({f16, f32});
  case i32: return among({f32, i16, i64});
  default: return false;
  }
  // clang-format on
}

bool hasSecondSource(Opcode opcode) {
  return (opcode >= Opcode::UbAdd && opcode <= Opcode::UbOr) || opcode == Opcode::UbCmp ||
         opcode == Opcode::UbSelect;
}

} // namespace tlasim::isa
