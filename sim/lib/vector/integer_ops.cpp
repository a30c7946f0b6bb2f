#include "vector/handlers.h"

#include <type_traits>

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/integer_ops.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

template <class T, class Op> void applyToLanes(const Step &s, const Machine &m) {
  const std::byte *a = m[s.a], *b = m[s.b];
  fillLanes<T>(m[s.dst], [=](size_t i) { return Op()(lane<T>(a, i), lane<T>(b, i)); });
}

template <class T, class Op> Handler lanes(Op) { return applyToLanes<T, Op>; }

/// Addition that wraps is associative, so the tree's order cannot show.
template <class T> void sum(const Step &s, const Machine &m) {
  using Total = std::conditional_t<sizeof(T) == 2, uint32_t, std::make_unsigned_t<T>>;
  Total total = 0;
  for (size_t i = 0; i < kLanes<T>; ++i)
    total += static_cast<Total>(lane<T>(m[s.a], i));
  m.registers[s.dst] = {};
  std::memcpy(m[s.dst], &total, sizeof(total));
}

/// Arithmetic in this type wraps.
template <class T> using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
template <class T> constexpr Wrapping<T> kBits = 8 * sizeof(T);

template <class T> TLASIM_LANE_HELPER T negate(T a) { return 0 - static_cast<Wrapping<T>>(a); }

template <class T> TLASIM_LANE_HELPER T divide(T a, T b) {
  if (b == 0)
    return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? negate(a) : a / b;
}

template <class T> TLASIM_LANE_HELPER T shiftRight(T a, T b) {
  if (static_cast<std::make_unsigned_t<T>>(b) < kBits<T>)
    return a >> b;
  return a < 0 ? -1 : 0;
}

/// The operations that depend on whether T is signed.
template <class T> Handler orderedOp(isa::Opcode opcode) {
  using enum isa::Opcode;
  // clang-format off
  switch (opcode) {
  case VDiv: return lanes<T>([](T a, T b) { return divide(a, b); });
  case VMin: return lanes<T>([](T a, T b) { return a < b ? a : b; });
  case VMax: return lanes<T>([](T a, T b) { return a < b ? b : a; });
  case VShr: return lanes<T>([](T a, T b) { return shiftRight(a, b); });
  case VAbs: return lanes<T>([](T a, T) { return a < 0 ? negate(a) : a; });
  case VReduceAdd: return sum<T>;
  default: return nullptr;
  }
  // clang-format on
}

template <class T> Handler integerOp(isa::Opcode opcode, bool isSigned) {
  using enum isa::Opcode;
  using W = Wrapping<T>;
  // clang-format off
  switch (opcode) {
  case VAdd: return lanes<T>([](W a, W b) { return a + b; });
  case VSub: return lanes<T>([](W a, W b) { return a - b; });
  case VMul: return lanes<T>([](W a, W b) { return a * b; });
  case VShl: return lanes<T>([](W a, W b) { return b < kBits<T> ? a << b : 0; });
  case VNeg: return lanes<T>([](W a, W) { return 0 - a; });
  case VAnd: return lanes<uint64_t>([](uint64_t a, uint64_t b) { return a & b; });
  case VOr: return lanes<uint64_t>([](uint64_t a, uint64_t b) { return a | b; });
  case VXor: return lanes<uint64_t>([](uint64_t a, uint64_t b) { return a ^ b; });
  case VNot: return lanes<uint64_t>([](uint64_t a, uint64_t) { return ~a; });
  default: return isSigned ? orderedOp<std::make_signed_t<T>>(opcode) : orderedOp<T>(opcode);
  }
  // clang-format on
}

Handler selectInteger(isa::Opcode opcode, isa::DType type) {
  return forWidth(laneBytes(type),
                  [=]<class T>(T) { return integerOp<T>(opcode, isa::isSigned(type)); });
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(selectInteger);

Handler integerHandler(isa::Opcode opcode, isa::DType type) {
  return HWY_DYNAMIC_DISPATCH(selectInteger)(opcode, type);
}

} // namespace tlasim::sim
#endif
