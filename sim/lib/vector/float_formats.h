// The float formats of registers, each read and written as host vectors of f32.

// Compiled once per target, hence Highway's toggle in place of `#pragma once`.
#if defined(TLASIM_FLOAT_FORMATS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TLASIM_FLOAT_FORMATS_H
#undef TLASIM_FLOAT_FORMATS_H
#else
#define TLASIM_FLOAT_FORMATS_H
#endif

#include "data/float_lanes.h"
#include "vector/step.h"

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {

using FloatTag = hn::CappedTag<float, 16>;
using Floats = hn::Vec<FloatTag>;
using Halves = HalfBits<FloatTag>;

constexpr FloatTag kFloats;
constexpr hn::RebindToSigned<FloatTag> kInts;
constexpr hn::RebindToUnsigned<FloatTag> kWords;
constexpr hn::Rebind<uint16_t, FloatTag> kHalves;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats floats(float value) { return hn::Set(kFloats, value); }

/// The lanes from `index` on.
template <class D> HWY_INLINE hn::Vec<D> loadLanes(D tag, const std::byte *bytes, size_t index) {
  return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<D> *>(bytes) + index);
}

template <class D>
HWY_INLINE void storeLanes(hn::Vec<D> values, D tag, std::byte *bytes, size_t index) {
  hn::StoreU(values, tag, reinterpret_cast<hn::TFromD<D> *>(bytes) + index);
}

// Magnitudes below kUnderflow round to a subnormal or to zero.

struct F32Format {
  static constexpr size_t kCount = kLanes<float>;
  static constexpr float kUnderflow = 0x1p-126F;

  HWY_INLINE static Floats load(const std::byte *bytes, size_t index) {
    return loadLanes(kFloats, bytes, index);
  }
  HWY_INLINE static void store(Floats values, std::byte *bytes, size_t index) {
    storeLanes(canonicalizeNaN(kFloats, values), kFloats, bytes, index);
  }
  HWY_INLINE static Floats round(Floats values) { return values; }
};

template <class Format> struct HalfFormat {
  static constexpr size_t kCount = kLanes<uint16_t>;

  HWY_INLINE static Floats load(const std::byte *bytes, size_t index) {
    return Format::widen(loadLanes(kHalves, bytes, index));
  }
  HWY_INLINE static void store(Floats values, std::byte *bytes, size_t index) {
    storeLanes(Format::narrow(values), kHalves, bytes, index);
  }
  HWY_INLINE static Floats round(Floats values) { return Format::widen(Format::narrow(values)); }

private:
  friend Format;
  HalfFormat() = default;
};

struct F16Format : HalfFormat<F16Format> {
  static constexpr float kUnderflow = 0x1p-14F - 0x1p-25F;
  static constexpr float kLargest = 0x1.FFCp15F;

  HWY_INLINE static Floats widen(Halves bits) {
    Floats values = widenF16(kFloats, bits);
#if TLASIM_NATIVE_FLOAT_LANES && HWY_ARCH_X86
    // Clang would move comparisons back to f16, which x86 does one lane at a time.
    asm("" : "+v"(values.raw));
#endif
    return values;
  }
  HWY_INLINE static Halves narrow(Floats values) { return narrowToF16(kFloats, values); }
};

struct Bf16Format : HalfFormat<Bf16Format> {
  static constexpr float kUnderflow = 0x1p-126F - 0x1p-134F;
  static constexpr float kLargest = 0x1.FEp127F;

  HWY_INLINE static Floats widen(Halves bits) { return widenBf16(kFloats, bits); }
  HWY_INLINE static Halves narrow(Floats values) { return narrowToBf16(kFloats, values); }
};

} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
