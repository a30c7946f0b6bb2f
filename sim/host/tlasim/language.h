// The keywords and types that the vendor's compiler has built in.
#pragma once

#include "sim/host_abi.h"
#include "tlasim/isa.h" // written from the instruction table: op_* and each enumeration's values

// These outlive the preprocessor, and are rewritten before the compiler sees them.
#define __ubuf__ __ubuf__
#define __cbuf__ __cbuf__
#define __ca__ __ca__
#define __cb__ __cb__
#define __cc__ __cc__
#define __simd_vf__ __simd_vf__

#define __gm__
#define __aicore__
#define __global__
#define __cube__
#define __vector__
#define __mix__(cube, vector)
#define __schedmode__(mode)
#define __simd_callee__
#define __simt_vf__
#define __simt_callee__
#define __launch_bounds__(threads)
#define GM_ADDR uint8_t *

#if defined(__DAV_CUBE__)
#define ASCEND_IS_AIC constexpr(true)
#define ASCEND_IS_AIV constexpr(false)
#else
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_AIV constexpr(true)
#endif
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_AIV ASCEND_IS_AIV

#define TLASIM_AT ::tlasim_host::Site at = ::tlasim_host::Site::here()

#if defined(__aarch64__)
using half = __fp16;
#else
using half = _Float16;
#endif

struct bfloat16_t {
  uint16_t bits;

  bfloat16_t() = default;
  bfloat16_t(float value) {
    uint32_t wide;
    __builtin_memcpy(&wide, &value, sizeof wide);
    bits = value != value ? 0x7FFF : (wide + 0x7FFF + (wide >> 16 & 1)) >> 16;
  }
  operator float() const {
    uint32_t wide = uint32_t{bits} << 16;
    float value;
    __builtin_memcpy(&value, &wide, sizeof value);
    return value;
  }
};

extern "C" __attribute__((visibility("default"))) tlasim_host::Chip *tlasim_chip;

namespace tlasim_host {

template <int Code> struct Byte {
  uint8_t bits;
};

template <class T> constexpr int64_t typeOf = T::isNoElementType;
template <class T> constexpr int64_t typeOf<const T> = typeOf<T>;
template <int Code> constexpr int64_t typeOf<Byte<Code>> = Code;

/// Keeps a parameter out of deduction.
template <class T> struct Given {
  using Type = T;
};
template <class T> using Same = typename Given<T>::Type;

template <class T> struct Register {
  int64_t value = kUnsetValue;
};

/// As a scalar register holds it.
template <class T> int64_t bitsOf(T value) {
  if constexpr (typeOf<T> < DType_f16) {
    return value;
  } else {
    int64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
  }
}

inline int64_t issue(const Site &at, int opcode, const Operands &operands) {
  return tlasim_chip->issue(at, opcode, operands);
}
inline Modes &modes() { return tlasim_chip->place->modes; }

inline int64_t ctrlBit(int bit) { return modes().ctrl >> bit & 1; }
inline void setCtrlBit(int bit, bool on) {
  modes().ctrl = (modes().ctrl & ~(1ULL << bit)) | uint64_t{on} << bit;
}

inline void require(bool holds, const Site &at, const char *otherwise) {
  if (!holds)
    tlasim_chip->refuse(at, otherwise);
}

using Pointer = const volatile void *;
inline int64_t gm(Pointer pointer) { return tlasim_chip->addressOf(Memory_gm, pointer); }
inline int64_t ub(Pointer pointer) { return tlasim_chip->addressOf(Memory_ub, pointer); }
inline int64_t l1(Pointer pointer) { return tlasim_chip->addressOf(Memory_l1, pointer); }
inline int64_t l0a(Pointer pointer) { return tlasim_chip->addressOf(Memory_l0a, pointer); }
inline int64_t l0b(Pointer pointer) { return tlasim_chip->addressOf(Memory_l0b, pointer); }
inline int64_t l0c(Pointer pointer) { return tlasim_chip->addressOf(Memory_l0c, pointer); }

inline int memoryOf(Pointer pointer) {
  uintptr_t window = (reinterpret_cast<uintptr_t>(pointer) + (1U << 31) - windowOf(0)) >> 32;
  return window <= Memory_ub ? window : Memory_gm;
}

/// Stands between a cast to an on-chip pointer and its operand.
template <int Memory> struct OnChip {
  uintptr_t bits;

  template <class T> OnChip(T address) : bits(windowOf(Memory) + (int32_t)(uintptr_t)address) {}
  template <class T> operator T *() const { return reinterpret_cast<T *>(bits); }
};

template <int Memory, class P, class T> P castOnChip(T address) { return OnChip<Memory>(address); }

template <class A> A &array(int allocation) {
  return *static_cast<A *>(tlasim_chip->arrayOf(allocation, sizeof(A)));
}

template <class F> void callVector(const Site &at, const Extent *threads, F body) {
  static_assert(__is_trivially_copyable(F), "a vector function takes only plain values");
  tlasim_chip->callVector(
      at, [](void *closure) { (*static_cast<F *>(closure))(); }, &body, sizeof body, threads);
}

} // namespace tlasim_host

using fp8_e4m3fn_t = tlasim_host::Byte<tlasim_host::DType_f8e4m3fn>;
using fp8_e5m2_t = tlasim_host::Byte<tlasim_host::DType_f8e5m2>;
using fp8_e8m0_t = tlasim_host::Byte<tlasim_host::DType_f8e8m0>;
using fp4x2_e2m1_t = tlasim_host::Byte<tlasim_host::DType_f4e2m1>;
using fp4x2_e1m2_t = tlasim_host::Byte<tlasim_host::DType_f4e1m2>;

#define TLASIM_TYPE(T, name)                                                                       \
  template <> inline constexpr int64_t tlasim_host::typeOf<T> = tlasim_host::DType_##name;         \
  using vector_##T = tlasim_host::Register<T>;
TLASIM_TYPE(int8_t, i8)
TLASIM_TYPE(int16_t, i16)
TLASIM_TYPE(int32_t, i32)
TLASIM_TYPE(int64_t, i64)
TLASIM_TYPE(uint8_t, u8)
TLASIM_TYPE(uint16_t, u16)
TLASIM_TYPE(uint32_t, u32)
TLASIM_TYPE(uint64_t, u64)
TLASIM_TYPE(half, f16)
TLASIM_TYPE(bfloat16_t, bf16)
TLASIM_TYPE(float, f32)
TLASIM_TYPE(fp8_e4m3fn_t, f8e4m3fn)
TLASIM_TYPE(fp8_e5m2_t, f8e5m2)
TLASIM_TYPE(fp8_e8m0_t, f8e8m0)
TLASIM_TYPE(fp4x2_e2m1_t, f4e2m1)
TLASIM_TYPE(fp4x2_e1m2_t, f4e1m2)
#undef TLASIM_TYPE

struct vector_bool {
  int64_t value = tlasim_host::kUnsetValue;
};
