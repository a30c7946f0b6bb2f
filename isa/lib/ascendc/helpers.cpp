#include "ascendc/helpers.h"

#include <iterator>

namespace tlasim::isa::ascendc {
namespace {

struct Helper {
  std::string_view name;
  /// `@` stands for the qualifier. A helper may use those above it.
  std::string_view text;
};

constexpr Helper kHelpers[] = {
    {"tla_as", R"(template <class T> @ T tla_as(uint64_t bits) {
  union { uint64_t bits; T value; } both = {bits};
  return both.value;
})"},
    {"tla_from_f32", "@ float tla_from_f32(uint64_t bits) { return tla_as<float>(bits); }"},
    {"tla_to_f32", R"(@ uint64_t tla_to_f32(float value) {
  union { float value; uint32_t bits; } both = {value};
  return value != value ? 0x7FFFFFFF : both.bits;
})"},
    {"tla_widen",
     R"(// From a float with E bits of exponent and M of mantissa. Only e4m3 has no infinity.
template <int E, int M> @ float tla_widen(uint64_t bits) {
  uint32_t sign = (bits >> (E + M) & 1) << 31, rest = bits & ((1 << (E + M)) - 1);
  if (E == 4 ? rest == 0x7F : rest >> M == (1 << E) - 1)
    return tla_from_f32(sign | 0x7F800000 | rest << (23 - M));
  return tla_from_f32(sign | rest << (23 - M)) * tla_from_f32((255ULL - (1 << (E - 1))) << 23);
})"},
    {"tla_narrow", R"(// To such a float, with ties to even.
template <int E, int M> @ uint64_t tla_narrow(float value) {
  const uint64_t nan = (1 << (E + M)) - 1, overflow = E == 4 ? nan : nan >> M << M;
  uint64_t bits = tla_to_f32(value), sign = bits >> 31 << (E + M), rest = bits & 0x7FFFFFFF;
  int64_t exponent = (int64_t)(rest >> 23) - 128 + (1 << (E - 1)), dropped = 23 - M;
  if (exponent > 0 || E == 8) {
    rest = (uint64_t)exponent << 23 | (rest & 0x7FFFFF);
  } else {
    rest = (rest & 0x7FFFFF) | 0x800000;
    dropped += exponent < -24 ? 25 : 1 - exponent;
  }
  rest = (rest + (1ULL << (dropped - 1)) - 1 + (rest >> dropped & 1)) >> dropped;
  return value != value ? nan : sign | (rest < overflow ? rest : overflow);
})"},
    {"tla_from_f16", "@ float tla_from_f16(uint64_t bits) { return tla_widen<5, 10>(bits); }"},
    {"tla_from_bf16", "@ float tla_from_bf16(uint64_t bits) { return tla_from_f32(bits << 16); }"},
    {"tla_from_f8e4m3fn",
     "@ float tla_from_f8e4m3fn(uint64_t bits) { return tla_widen<4, 3>(bits); }"},
    {"tla_from_f8e5m2", "@ float tla_from_f8e5m2(uint64_t bits) { return tla_widen<5, 2>(bits); }"},
    {"tla_from_f8e8m0", R"(@ float tla_from_f8e8m0(uint64_t bits) {
  return tla_from_f32(bits == 0 ? 0x400000 : bits == 0xFF ? 0x7FFFFFFF : bits << 23);
})"},
    {"tla_to_f16", "@ uint64_t tla_to_f16(float value) { return tla_narrow<5, 10>(value); }"},
    {"tla_to_bf16", "@ uint64_t tla_to_bf16(float value) { return tla_narrow<8, 7>(value); }"},
    {"tla_to_f8e4m3fn",
     "@ uint64_t tla_to_f8e4m3fn(float value) { return tla_narrow<4, 3>(value); }"},
    {"tla_to_f8e5m2", "@ uint64_t tla_to_f8e5m2(float value) { return tla_narrow<5, 2>(value); }"},
    {"tla_from_u64", R"(// A core converts only signed integers.
@ float tla_from_u64(uint64_t value) {
  return value >> 63 ? 2.0f * (float)(int64_t)(value >> 1 | (value & 1)) : (float)(int64_t)value;
})"},
    {"tla_sticky", R"(// An integer as a float that can be rounded again.
template <class T> @ float tla_sticky(T value) {
  uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value, low = 0;
  while ((size & ~low) >> 22 > low)
    low = 2 * low + 1;
  float kept = tla_from_u64((size & ~low) | ((size & low) != 0 ? low + 1 : 0));
  return value < 0 ? -kept : kept;
})"},
    {"tla_truncate", R"(template <class T> @ uint64_t tla_truncate(float value) {
  const bool isSigned = (T)-1 < 0;
  const uint64_t most = ~0ULL >> (64 - 8 * sizeof(T) + isSigned), least = isSigned ? ~most : 0;
  if (value != value)
    return 0;
  const float limit = 4.0f * (float)(int64_t)(most / 4 + 1), top = 9223372036854775808.0f;
  if (value >= limit || value <= (float)(int64_t)least)
    return value > 0 ? most : least;
  return value >= top ? (uint64_t)(int64_t)(value - top) | 1ULL << 63 : (uint64_t)(int64_t)value;
})"},
    {"tla_div", R"(template <class T> @ T tla_div(T a, T b) {
  return (T)-1 < 0 && b == (T)-1 ? (T)(0 - (uint64_t)a) : a / b;
})"},
    {"tla_rem",
     "template <class T> @ T tla_rem(T a, T b) { return (T)-1 < 0 && b == (T)-1 ? 0 : a % b; }"},
    {"tla_shl", "@ uint64_t tla_shl(uint64_t a, uint64_t b) { return b > 63 ? 0 : a << b; }"},
    {"tla_shr", R"(template <class T> @ T tla_shr(T a, uint64_t b) {
  return b >= 8 * sizeof(T) ? (a < 0 ? -1 : 0) : a >> b;
})"},
    {"tla_fmin", R"(@ float tla_fmin(float a, float b) {
  return a != a || a < b || (a == b && tla_to_f32(a) >> 31) ? a : b;
})"},
    {"tla_fmax", R"(@ float tla_fmax(float a, float b) {
  return a != a || a > b || (a == b && tla_to_f32(b) >> 31) ? a : b;
})"},
    {"tla_count", "@ int64_t tla_count(int64_t count) { return count < 0 ? 0 : count; }"},
    {"tla_lanes",
     "@ uint32_t tla_lanes(int64_t count) { return count < 0 ? 0 : count > 256 ? 256 : count; }"},
    {"tla_shift", "@ int16_t tla_shift(uint64_t count) { return count > 64 ? 64 : count; }"},
    {"tla_trips", R"(@ uint64_t tla_trips(int64_t start, int64_t stop, int64_t step) {
  return step > 0 ? (stop > start ? ((uint64_t)stop - start - 1) / step + 1 : 0)
                  : (stop < start ? ((uint64_t)start - stop - 1) / -(uint64_t)step + 1 : 0);
})"},
    {"tla_lap", "@ uint16_t tla_lap(uint64_t trips) { return trips < 65535 ? trips : 65535; }"},
    {"tla_address", R"(// Becomes the pointer or the integer that a hand-written function takes.
struct tla_address {
  uint64_t bits;
  template <class T> @ operator T() const { return (T)bits; }
};)"},
    {"tla_describe", R"(// Writes PyPTO's record of a tensor, and gives its address.
@ int64_t tla_describe(__gm__ uint8_t *record, __gm__ uint8_t *data, int dtype, int bits, int rank,
                       const int64_t *shape, const int64_t *stride, int64_t offset) {
  auto words = (__gm__ uint32_t *)record;
  auto longs = (__gm__ uint64_t *)record;
  int64_t extent = 1, dense = 1;
  bool contiguous = true;
  for (int i = 0; i < 32; ++i)
    words[i] = 0;
  for (int axis = rank - 1; axis >= 0; --axis) {
    words[11 + axis] = shape[axis];
    words[18 + axis] = stride[axis];
    extent += (shape[axis] - 1) * stride[axis];
    contiguous = contiguous && (shape[axis] == 1 || stride[axis] == dense);
    dense *= shape[axis];
  }
  longs[0] = (uint64_t)data;
  longs[8] = dense == 0 ? 0 : extent;
  longs[1] = ((offset + longs[8]) * bits + 7) / 8;
  longs[2] = ~0ULL;
  longs[3] = offset;
  words[9] = rank;
  words[10] = dtype | contiguous << 16;
  return (int64_t)record;
})"},
};

} // namespace

std::string helpersFor(std::string_view code, FunctionKind kind) {
  std::string_view qualifier = kind == FunctionKind::simd   ? "__simd_callee__ inline"
                               : kind == FunctionKind::simt ? "__simt_callee__ inline"
                                                            : "__aicore__ inline";
  std::string definitions;
  for (size_t i = std::size(kHelpers); i-- > 0;) {
    const Helper &helper = kHelpers[i];
    if (code.find(helper.name) == std::string_view::npos &&
        definitions.find(helper.name) == std::string::npos)
      continue;
    std::string text(helper.text);
    definitions.insert(0, text.replace(text.find('@'), 1, qualifier) + "\n\n");
  }
  return definitions;
}

} // namespace tlasim::isa::ascendc
