#include "data/elements.h"

#include "isa/number.h"

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/elements.cpp"
#include <hwy/foreach_target.h>

#include "data/float_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

using isa::DType;
using Floats = hn::CappedTag<float, isa::kFractalRows>;
using Ints = hn::RebindToSigned<Floats>;
using Halves = hn::Rebind<uint16_t, Floats>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());

/// Global memory has no alignment, so vectors move as bytes.
template <class D> HWY_INLINE hn::Vec<D> load(D d, const std::byte *src) {
  return hn::BitCast(
      d, hn::LoadU(hn::Repartition<uint8_t, D>(), reinterpret_cast<const uint8_t *>(src)));
}

template <class V> HWY_INLINE void store(V v, std::byte *dst) {
  const hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, v), bytes, reinterpret_cast<uint8_t *>(dst));
}

template <DType kType, class V> HWY_INLINE V sum(V a, V b) {
  const Floats df;
  if constexpr (kType == DType::f16)
    return narrowToF16(df, hn::Add(widenF16(df, a), widenF16(df, b)));
  else if constexpr (kType == DType::bf16)
    return narrowToBf16(df, hn::Add(widenBf16(df, a), widenBf16(df, b)));
  else if constexpr (kType == DType::f32)
    return canonicalizeNaN(df, hn::Add(a, b));
  else
    return hn::Add(a, b);
}

template <DType kType, class D>
void addAll(D d, std::byte *dst, const std::byte *src, int64_t bytes) {
  constexpr int64_t kStep = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>);
  for (; bytes >= kStep; bytes -= kStep, dst += kStep, src += kStep)
    store(sum<kType>(load(d, dst), load(d, src)), dst);
  if (bytes == 0)
    return;
  std::byte a[kStep]{}, b[kStep]{};
  std::memcpy(a, dst, bytes);
  std::memcpy(b, src, bytes);
  store(sum<kType>(load(d, a), load(d, b)), a);
  std::memcpy(dst, a, bytes);
}

void addByType(DType type, std::byte *dst, const std::byte *src, int64_t bytes) {
  switch (type) {
  case DType::f16:
    return addAll<DType::f16>(Halves(), dst, src, bytes);
  case DType::bf16:
    return addAll<DType::bf16>(Halves(), dst, src, bytes);
  case DType::f32:
    return addAll<DType::f32>(Floats(), dst, src, bytes);
  case DType::i8:
    return addAll<DType::u8>(hn::Repartition<uint8_t, Floats>(), dst, src, bytes);
  case DType::i16:
    return addAll<DType::u16>(hn::Repartition<uint16_t, Floats>(), dst, src, bytes);
  default:
    return addAll<DType::u32>(hn::Repartition<uint32_t, Floats>(), dst, src, bytes);
  }
}

/// Rounds to nearest even and clamps. A NaN gives zero.
template <class Byte> HWY_INLINE auto quantize(hn::Vec<Floats> v) {
  const Floats df;
  v = hn::IfThenElseZero(hn::Eq(v, v), v);
  v = hn::Min(hn::Max(v, hn::Set(df, -256.0F)), hn::Set(df, 256.0F));
  // From this magnitude on floats are whole numbers, so the addition rounds.
  auto whole = hn::Set(df, 0x1.8p23F);
  auto rounded = hn::ConvertTo(Ints(), hn::Sub(hn::Add(v, whole), whole));
  return hn::DemoteTo(hn::Rebind<Byte, Floats>(), rounded);
}

void encodeSingly(DType type, hn::Vec<Floats> v, std::byte *dst) {
  HWY_ALIGN uint32_t lanes[kLanes];
  store(v, reinterpret_cast<std::byte *>(lanes));
  int64_t size = bytesOf(type);
  for (int64_t i = 0; i < kLanes; ++i) {
    uint64_t bits = castElement(type, DType::f32, lanes[i], isa::Rounding::rint, !isFloat(type));
    std::memcpy(dst + i * size, &bits, size);
  }
}

HWY_INLINE void encode(DType type, hn::Vec<Floats> v, std::byte *dst) {
  const Floats df;
  switch (type) {
  case DType::f32:
    return store(canonicalizeNaN(df, v), dst);
  case DType::f16:
    return store(narrowToF16(df, v), dst);
  case DType::bf16:
    return store(narrowToBf16(df, v), dst);
  case DType::i8:
    return store(quantize<int8_t>(v), dst);
  case DType::u8:
    return store(quantize<uint8_t>(v), dst);
  default:
    return encodeSingly(type, v, dst);
  }
}

HWY_INLINE void convertLanes(const Conversion &how, int64_t column, std::byte *dst,
                             const std::byte *src) {
  const Floats df;
  const Ints di;
  if (how.to == DType::i32 && how.from == DType::i32 && how.scales == nullptr)
    return store(how.relu ? hn::Max(load(di, src), hn::Zero(di)) : load(di, src), dst);
  auto v = how.from == DType::i32 ? hn::ConvertTo(df, load(di, src)) : load(df, src);
  if (how.relu)
    v = hn::IfThenZeroElse(hn::Le(v, hn::Zero(df)), v);
  if (how.scales != nullptr)
    v = hn::Mul(v, hn::LoadU(df, how.scales + column));
  encode(how.to, v, dst);
}

void convertRows(const Conversion &conversion, std::byte *dst, int64_t dstPitch,
                 const std::byte *src, int64_t rows) {
  // A copy, which stores of bytes cannot alias.
  const Conversion how = conversion;
  int64_t size = bytesOf(how.to);
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < isa::kFractalRows; column += kLanes)
      convertLanes(how, column, dst + row * dstPitch + column * size,
                   src + (row * isa::kFractalRows + column) * sizeof(float));
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(addByType);
HWY_EXPORT(convertRows);

void addElements(isa::DType type, std::byte *dst, const std::byte *src, int64_t bytes) {
  HWY_DYNAMIC_DISPATCH(addByType)(type, dst, src, bytes);
}

void convertAccumulators(const Conversion &conversion, std::byte *dst, int64_t dstPitch,
                         const std::byte *src, int64_t rows) {
  HWY_DYNAMIC_DISPATCH(convertRows)(conversion, dst, dstPitch, src, rows);
}

} // namespace tlasim::sim
#endif
