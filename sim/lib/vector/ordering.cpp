// Comparisons and the search for extremes. Floats are ordered by their bits, with no conversion.

#include "vector/handlers.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/ordering.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

template <class T> struct IntegerOrder {
  using Lane = T;
  static constexpr T kLowest = std::numeric_limits<T>::min();
  static constexpr T kHighest = std::numeric_limits<T>::max();

  HWY_INLINE static bool isNaN(T) { return false; }
  HWY_INLINE static T value(T bits) { return bits; }
  HWY_INLINE static T rank(T bits) { return bits; }
};

template <class T, T Infinity> struct FloatOrder {
  using Lane = T;
  static constexpr T kMagnitude = std::numeric_limits<T>::max();
  static constexpr T kLowest = ~Infinity;
  static constexpr T kHighest = Infinity;

  HWY_INLINE static bool isNaN(T bits) { return static_cast<T>(bits & kMagnitude) > Infinity; }
  /// Ordered as the floats are, with both zeros equal.
  HWY_INLINE static T value(T bits) { return bits < 0 ? -(bits & kMagnitude) : bits; }
  /// The same with -0 below +0, from kLowest to kHighest. It is its own inverse.
  HWY_INLINE static T rank(T bits) { return bits < 0 ? bits ^ kMagnitude : bits; }
};

template <class Order, isa::Comparison Test> void compare(const Step &s, const Machine &m) {
  using enum isa::Comparison;
  using T = typename Order::Lane;
  const std::byte *a = m[s.a], *b = m[s.b];
  fillLanes<T>(m[s.dst], [=](size_t i) HWY_ATTR {
    T x = Order::value(lane<T>(a, i)), y = Order::value(lane<T>(b, i));
    int unordered = int{Order::isNaN(lane<T>(a, i))} | int{Order::isNaN(lane<T>(b, i))};
    int holds = Test == lt ? x < y : (Test == le ? x <= y : x == y);
    return (holds & ~unordered) ^ int { Test == ne };
  });
}

template <class Order, bool Greatest> void extreme(const Step &s, const Machine &m) {
  using T = typename Order::Lane;
  using Index = std::conditional_t<sizeof(T) == 1, int16_t, T>;
  constexpr Index kNone = kLanes<T>;
  constexpr T kWorst = Greatest ? Order::kLowest : Order::kHighest;
  constexpr T kWinner = Greatest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();

  const std::byte *a = m[s.a], *mask = m[s.b];
  alignas(64) std::array<T, kLanes<T>> ranks;
  T best = kWorst;
  for (size_t i = 0; i < kLanes<T>; ++i) {
    T bits = lane<T>(a, i);
    T rank = Order::isNaN(bits) ? kWinner : Order::rank(bits);
    ranks[i] = enabled<T>(mask, i) ? rank : kWorst;
    best = Greatest ? std::max(best, ranks[i]) : std::min(best, ranks[i]);
  }
  Index first = kNone;
  for (Index i = 0; i < kNone; ++i) {
    int found = int{ranks[i] == best} & int{enabled<T>(mask, i)};
    first = std::min(first, found != 0 ? i : kNone);
  }

  T bits = Order::rank(best);
  std::array<T, 2> result{Order::isNaN(bits) ? std::numeric_limits<T>::max() : bits,
                          static_cast<T>(first % kNone)};
  m.registers[s.dst] = {};
  std::memcpy(m[s.dst], result.data(), sizeof(result));
}

template <class F> Handler forOrder(isa::DType type, F select) {
  if (type == isa::DType::f32)
    return select(FloatOrder<int32_t, 0x7F800000>());
  if (type == isa::DType::f16)
    return select(FloatOrder<int16_t, 0x7C00>());
  if (type == isa::DType::bf16)
    return select(FloatOrder<int16_t, 0x7F80>());
  if (isa::isFloat(type))
    return nullptr;
  return forWidth(laneBytes(type), [=]<class T>(T) {
    return isa::isSigned(type) ? select(IntegerOrder<std::make_signed_t<T>>())
                               : select(IntegerOrder<T>());
  });
}

Handler selectCompare(isa::Comparison test, isa::DType type) {
  return forOrder(type, [=]<class Order>(Order) -> Handler {
    using enum isa::Comparison;
    if (test == eq || test == ne)
      return test == eq ? compare<Order, eq> : compare<Order, ne>;
    return test == lt ? compare<Order, lt> : compare<Order, le>;
  });
}

Handler selectExtreme(bool greatest, isa::DType type) {
  return forOrder(type, [=]<class Order>(Order) -> Handler {
    return greatest ? extreme<Order, true> : extreme<Order, false>;
  });
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(selectCompare);
HWY_EXPORT(selectExtreme);

Handler compareHandler(isa::Comparison test, isa::DType type) {
  return HWY_DYNAMIC_DISPATCH(selectCompare)(test, type);
}

Handler extremeHandler(bool greatest, isa::DType type) {
  return HWY_DYNAMIC_DISPATCH(selectExtreme)(greatest, type);
}

} // namespace tlasim::sim
#endif
