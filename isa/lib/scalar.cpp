#include "isa/scalar.h"

#include "isa/number.h"

#include <algorithm>
#include <cmath>

namespace tlasim::isa {
namespace {

template <class T> bool compare(Comparison test, T a, T b) {
  switch (test) {
  case Comparison::eq:
    return a == b;
  case Comparison::ne:
    return a < b || a > b; // unlike !=, false for a NaN
  case Comparison::lt:
    return a < b;
  case Comparison::le:
    return a <= b;
  case Comparison::gt:
    return a > b;
  default:
    return a >= b;
  }
}

bool compare(DType type, Comparison test, int64_t a, int64_t b) {
  if (isFloat(type))
    return compare(test, decodeFloat(type, a), decodeFloat(type, b));
  a = toRegister(type, a);
  b = toRegister(type, b);
  return isSigned(type) ? compare(test, a, b) : compare<uint64_t>(test, a, b);
}

int64_t convert(DType to, DType from, int64_t value) {
  if (to == DType::i1)
    return isFloat(from) ? decodeFloat(from, value) != 0 : toRegister(from, value) != 0;
  if (!isFloat(to) && !isFloat(from))
    return toRegister(to, toRegister(from, value));
  return toRegister(to, castElement(to, from, value, isFloat(to) ? Rounding::rint : Rounding::trunc,
                                    !isFloat(to)));
}

double extreme(bool greatest, double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return a + b;
  bool aIsLess = a < b || (a == b && std::signbit(a));
  return aIsLess == greatest ? b : a;
}

/// A double has over twice the digits of an f32, so rounding its result again is exact.
double floatArithmetic(Opcode opcode, double a, double b) {
  switch (opcode) {
  case Opcode::Add:
    return a + b;
  case Opcode::Sub:
    return a - b;
  case Opcode::Mul:
    return a * b;
  case Opcode::Div:
    return a / b;
  case Opcode::Pow:
    return std::pow(a, b);
  case Opcode::Min:
  case Opcode::Max:
    return extreme(opcode == Opcode::Max, a, b);
  case Opcode::Neg:
    return -a;
  case Opcode::Abs:
    return std::fabs(a);
  case Opcode::Exp:
    return std::exp(a);
  case Opcode::Log:
    return std::log(a);
  default:
    return std::sqrt(a);
  }
}

std::optional<uint64_t> divide(bool quotient, bool isSigned, uint64_t a, uint64_t b) {
  if (b == 0)
    return std::nullopt;
  if (!isSigned)
    return quotient ? a / b : a % b;
  auto x = static_cast<int64_t>(a);
  auto y = static_cast<int64_t>(b);
  if (y == -1) // the lowest value would trap the host
    return quotient ? -a : 0;
  return quotient ? x / y : x % y;
}

std::optional<uint64_t> integerArithmetic(Opcode opcode, DType type, uint64_t a, uint64_t b) {
  bool isNegative = isSigned(type) && static_cast<int64_t>(a) < 0;
  switch (opcode) {
  case Opcode::Add:
    return a + b;
  case Opcode::Sub:
    return a - b;
  case Opcode::Mul:
    return a * b;
  case Opcode::Div:
  case Opcode::Rem:
    return divide(opcode == Opcode::Div, isSigned(type), a, toRegister(type, b));
  case Opcode::Min:
  case Opcode::Max:
    return compare(type, Comparison::lt, a, b) == (opcode == Opcode::Min) ? a : b;
  case Opcode::And:
    return a & b;
  case Opcode::Or:
    return a | b;
  case Opcode::Xor:
    return a ^ b;
  case Opcode::Shl:
    return b >= 64 ? 0 : a << b;
  case Opcode::Shr:
    if (isSigned(type))
      return static_cast<int64_t>(a) >> std::min<uint64_t>(b, 63);
    return b >= 64 ? 0 : a >> b;
  case Opcode::Neg:
    return -a;
  case Opcode::Abs:
    return isNegative ? -a : a;
  default:
    return ~a;
  }
}

} // namespace

std::optional<int64_t> evaluate(Opcode opcode, const int64_t *inputs) {
  auto type = static_cast<DType>(inputs[0]);
  switch (opcode) {
  case Opcode::Mov:
    return inputs[0];
  case Opcode::Select:
    return inputs[0] != 0 ? inputs[1] : inputs[2];
  case Opcode::Bitcast:
    return toRegister(type, inputs[1]);
  case Opcode::Convert:
    return convert(type, static_cast<DType>(inputs[1]), inputs[2]);
  case Opcode::Cmp:
    return compare(type, static_cast<Comparison>(inputs[1]), inputs[2], inputs[3]);
  default:
    break;
  }
  int64_t b = opcode < Opcode::Neg ? inputs[2] : 0;
  if (isFloat(type))
    return encodeFloat(type,
                       floatArithmetic(opcode, decodeFloat(type, inputs[1]), decodeFloat(type, b)));
  std::optional<uint64_t> result = integerArithmetic(opcode, type, toRegister(type, inputs[1]), b);
  if (!result)
    return std::nullopt;
  return toRegister(type, *result);
}

} // namespace tlasim::isa
