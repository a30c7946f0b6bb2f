// What a `__simd_vf__` function can call.
#pragma once

#include "tlasim/scalar.h"

// clang-format off
enum MaskPattern {
  PAT_ALL, PAT_ALLF, PAT_VL1, PAT_VL2, PAT_VL3, PAT_VL4, PAT_VL8, PAT_VL16, PAT_VL32, PAT_VL64, PAT_VL128,
  PAT_M3, PAT_M4, PAT_H, PAT_Q
};
static_assert(int{PAT_Q} == tlasim_host::MaskPattern_Q);

#define TLASIM_BARRIER(name, earlier, later) \
  name = tlasim_host::AccessClass_##earlier * 16 + tlasim_host::AccessClass_##later
enum MEM_TYPE {
  TLASIM_BARRIER(VV_ALL, vec_all, vec_all),        TLASIM_BARRIER(VST_VLD, vec_store, vec_load),
  TLASIM_BARRIER(VLD_VST, vec_load, vec_store),    TLASIM_BARRIER(VST_VST, vec_store, vec_store),
  TLASIM_BARRIER(VS_ALL, vec_all, scalar_all),     TLASIM_BARRIER(VST_LD, vec_store, scalar_load),
  TLASIM_BARRIER(VLD_ST, vec_load, scalar_store),  TLASIM_BARRIER(VST_ST, vec_store, scalar_store),
  TLASIM_BARRIER(SV_ALL, scalar_all, vec_all),     TLASIM_BARRIER(ST_VLD, scalar_store, vec_load),
  TLASIM_BARRIER(LD_VST, scalar_load, vec_store),  TLASIM_BARRIER(ST_VST, scalar_store, vec_store),
};
#undef TLASIM_BARRIER
// clang-format on

namespace tlasim_host {

template <class To, class From> struct Cast {
  int64_t rounding, saturates, slot;

  void operator()(Register<To> &dst, Register<From> a, vector_bool mask, TLASIM_AT) const {
    dst.value =
        issue(at, op_vcast,
              {0, typeOf<To>, typeOf<From>, a.value, mask.value, rounding, saturates, slot});
  }
};

namespace api {

#define TLASIM_UNARY(name, op)                                                                     \
  template <class T>                                                                               \
  void asc_##name(Register<T> &dst, Register<T> a, vector_bool mask, TLASIM_AT) {                  \
    dst.value = issue(at, op_##op, {0, typeOf<T>, a.value, mask.value});                           \
  }
#define TLASIM_BINARY(name, op, B)                                                                 \
  template <class T, class U>                                                                      \
  void asc_##name(Register<T> &dst, Register<T> a, Register<U> b, vector_bool mask, TLASIM_AT) {   \
    static_assert(B, "the registers differ in type");                                              \
    dst.value = issue(at, op_##op, {0, typeOf<T>, a.value, b.value, mask.value});                  \
  }
#define TLASIM_WITH_SCALAR(name, op, B)                                                            \
  template <class T>                                                                               \
  void asc_##name##_scalar(Register<T> &dst, Register<T> a, B b, vector_bool mask, TLASIM_AT) {    \
    dst.value = issue(at, op_##op##s, {0, typeOf<T>, a.value, bitsOf(b), mask.value});             \
  }
#define TLASIM_ALIKE(name) TLASIM_BINARY(name, v##name, typeOf<T> == typeOf<U>)
#define TLASIM_ARITHMETIC(name) TLASIM_ALIKE(name) TLASIM_WITH_SCALAR(name, v##name, Same<T>)
#define TLASIM_SHIFT(name, op)                                                                     \
  TLASIM_BINARY(name, op, sizeof(T) == sizeof(U)) TLASIM_WITH_SCALAR(name, op, int16_t)
#define TLASIM_LOGIC(function, onLanes, onMasks)                                                   \
  template <class T>                                                                               \
  void function(Register<T> &dst, Register<T> a, Register<T> b, vector_bool mask, TLASIM_AT) {     \
    dst.value = issue(at, onLanes, {0, typeOf<T>, a.value, b.value, mask.value});                  \
  }                                                                                                \
  inline void function(vector_bool &dst, vector_bool a, vector_bool b, vector_bool mask,           \
                       TLASIM_AT) {                                                                \
    dst.value = issue(at, onMasks, {0, a.value, b.value, mask.value});                             \
  }
#define TLASIM_COMPARE(test)                                                                       \
  template <class T>                                                                               \
  void asc_##test(vector_bool &dst, Register<T> a, Register<T> b, vector_bool mask, TLASIM_AT) {   \
    dst.value =                                                                                    \
        issue(at, op_vcmp, {0, typeOf<T>, Comparison_##test, a.value, b.value, mask.value});       \
  }                                                                                                \
  template <class T>                                                                               \
  void asc_##test##_scalar(vector_bool &dst, Register<T> a, Same<T> b, vector_bool mask,           \
                           TLASIM_AT) {                                                            \
    dst.value =                                                                                    \
        issue(at, op_vcmps, {0, typeOf<T>, Comparison_##test, a.value, bitsOf(b), mask.value});    \
  }
#define TLASIM_PAIR(name, op)                                                                      \
  template <class T>                                                                               \
  void asc_##name(Register<T> &first, Register<T> &second, Register<T> a, Register<T> b,           \
                  TLASIM_AT) {                                                                     \
    first.value = issue(at, op_##op, {0, 0, typeOf<T>, a.value, b.value});                         \
    second.value = first.value + 1;                                                                \
  }
#define TLASIM_MASKS(bits)                                                                         \
  inline vector_bool asc_create_mask_b##bits(MaskPattern pattern, TLASIM_AT) {                     \
    return {bits == 8 && pattern == PAT_ALL ? kAllLanes                                            \
                                            : issue(at, op_pset, {0, DType_u##bits, pattern})};    \
  }                                                                                                \
  inline vector_bool asc_update_mask_b##bits(uint32_t &left, TLASIM_AT) {                          \
    int64_t count = left;                                                                          \
    left -= left < 2048 / bits ? left : 2048 / bits;                                               \
    return {issue(at, op_ptail, {0, DType_u##bits, count})};                                       \
  }
#define TLASIM_LOAD(name, dist)                                                                    \
  template <class T>                                                                               \
  void asc_##name(Register<T> &dst, const T *src, int32_t offset = 0, TLASIM_AT) {                 \
    dst.value = issue(at, op_vload, {0, typeOf<T>, LoadDist_##dist, ub(src + offset)});            \
  }
#define TLASIM_STORE(name, dist)                                                                   \
  template <class T>                                                                               \
  void asc_##name(T *dst, Register<T> value, int32_t offset, vector_bool mask, TLASIM_AT) {        \
    static_assert(dist >= 0, "the model packs only lanes of 16 or 32 bits");                       \
    issue(at, op_vstore, {typeOf<T>, dist, ub(dst + offset), value.value, mask.value});            \
  }                                                                                                \
  template <class T> void asc_##name(T *dst, Register<T> value, vector_bool mask, TLASIM_AT) {     \
    asc_##name(dst, value, 0, mask, at);                                                           \
  }

// clang-format off
TLASIM_ARITHMETIC(add) TLASIM_ARITHMETIC(mul) TLASIM_ARITHMETIC(min) TLASIM_ARITHMETIC(max)
TLASIM_ALIKE(sub) TLASIM_ALIKE(div) TLASIM_SHIFT(shiftleft, vshl) TLASIM_SHIFT(shiftright, vshr)
TLASIM_LOGIC(asc_and, op_vand, op_pand) TLASIM_LOGIC(asc_or, op_vor, op_por) TLASIM_LOGIC(asc_xor, op_vxor, op_pxor)
TLASIM_UNARY(neg, vneg) TLASIM_UNARY(abs, vabs) TLASIM_UNARY(exp, vexp) TLASIM_UNARY(ln, vlog)
TLASIM_UNARY(sqrt, vsqrt) TLASIM_UNARY(duplicate, vbroadcast) TLASIM_UNARY(squeeze, vsqueeze)
TLASIM_UNARY(reduce_max, vreduce_max) TLASIM_UNARY(reduce_min, vreduce_min)
TLASIM_COMPARE(eq) TLASIM_COMPARE(ne) TLASIM_COMPARE(lt) TLASIM_COMPARE(le) TLASIM_COMPARE(gt) TLASIM_COMPARE(ge)
TLASIM_PAIR(intlv, vinterleave) TLASIM_PAIR(deintlv, vdeinterleave)
TLASIM_MASKS(8) TLASIM_MASKS(16) TLASIM_MASKS(32)
TLASIM_LOAD(loadalign, norm) TLASIM_LOAD(load, unaligned) TLASIM_LOAD(loadalign_brc, broadcast)
TLASIM_LOAD(loadalign_brc_elem, broadcast) TLASIM_LOAD(loadalign_upsample, upsample)
TLASIM_LOAD(loadalign_unpack, unpack) TLASIM_LOAD(loadalign_brc_datablock, block)
TLASIM_LOAD(loadalign_brc_elem2datablock, element_to_block)
TLASIM_STORE(storealign, StoreDist_norm)
TLASIM_STORE(storealign_pack, (sizeof(T) == 2 ? StoreDist_pack_b16 : sizeof(T) == 4 ? StoreDist_pack_b32 : -1))

template <class T> void asc_not(Register<T> &dst, Register<T> a, vector_bool mask, TLASIM_AT) {
  dst.value = issue(at, op_vnot, {0, typeOf<T>, a.value, mask.value});
}
// clang-format on
inline void asc_not(vector_bool &dst, vector_bool a, vector_bool mask, TLASIM_AT) {
  dst.value = issue(at, op_pnot, {0, a.value, mask.value});
}
template <class T> void asc_relu(Register<T> &dst, Register<T> a, vector_bool mask, TLASIM_AT) {
  asc_max_scalar(dst, a, T(0), mask, at);
}
template <class T, class U>
void asc_reduce_sum(Register<T> &dst, Register<U> a, vector_bool mask, TLASIM_AT) {
  dst.value = issue(at, op_vreduce_add, {0, typeOf<U>, a.value, mask.value});
}
template <class T>
void asc_duplicate_scalar(Register<T> &dst, Same<T> value, vector_bool mask = {kAllLanes},
                          TLASIM_AT) {
  dst.value = issue(at, op_vdup, {0, typeOf<T>, bitsOf(value), mask.value});
}
template <class T> void asc_arange(Register<T> &dst, Same<T> base, TLASIM_AT) {
  dst.value = issue(at, op_varange, {0, typeOf<T>, bitsOf(base), 0});
}
template <class T> void asc_arange_descend(Register<T> &dst, Same<T> base, TLASIM_AT) {
  dst.value = issue(at, op_varange, {0, typeOf<T>, bitsOf(base), 1});
}
template <class T>
void asc_select(Register<T> &dst, Register<T> a, Register<T> b, vector_bool mask, TLASIM_AT) {
  dst.value = issue(at, op_vselect, {0, typeOf<T>, a.value, b.value, mask.value});
}
template <class T> void asc_copy(Register<T> &dst, Register<T> a, vector_bool mask, TLASIM_AT) {
  asc_select(dst, a, dst, mask, at);
}

template <class T>
void asc_loadalign_deintlv(Register<T> &even, Register<T> &odd, const T *src, int32_t offset = 0,
                           TLASIM_AT) {
  even.value = issue(at, op_vload_pair, {0, 0, typeOf<T>, ub(src + offset)});
  odd.value = even.value + 1;
}
template <class T>
void asc_loadalign(Register<T> &dst, const T *src, uint16_t stride, uint16_t skipped,
                   vector_bool mask, TLASIM_AT) {
  dst.value = issue(at, op_vload_blocks, {0, ub(src) + skipped * 32, stride * 32});
  if (mask.value != kAllLanes)
    asc_or(dst, dst, dst, mask, at);
}
template <class T>
void asc_storealign(T *dst, Register<T> value, uint16_t stride, uint16_t skipped, vector_bool mask,
                    TLASIM_AT) {
  issue(at, op_vstore_blocks,
        {typeOf<T>, ub(dst) + skipped * 32, stride * 32, value.value, mask.value});
}
template <class T>
void asc_storealign_1st(T *dst, Register<T> value, int32_t offset = 0, TLASIM_AT) {
  issue(at, op_vstore,
        {typeOf<T>, StoreDist_first_element, ub(dst + offset), value.value, kAllLanes});
}
template <class T>
void asc_store(T *dst, Register<T> value, uint32_t count = 256 / sizeof(T), TLASIM_AT) {
  int64_t mask = count >= 256 / sizeof(T) ? kAllLanes : issue(at, op_ptail, {0, typeOf<T>, count});
  issue(at, op_vstore, {typeOf<T>, StoreDist_unaligned, ub(dst), value.value, mask});
}
inline void asc_loadalign(vector_bool &dst, const uint32_t *src, TLASIM_AT) {
  dst.value = issue(at, op_pload, {0, ub(src)});
}
inline void asc_storealign(void *dst, vector_bool value, TLASIM_AT) {
  issue(at, op_pstore, {ub(dst), value.value});
}
inline void asc_mem_bar(MEM_TYPE kind, TLASIM_AT) { issue(at, op_mem_bar, {kind / 16, kind % 16}); }

template <class T>
void asc_gather(Register<T> &dst, const T *src, vector_uint32_t indices, vector_bool mask,
                TLASIM_AT) {
  static_assert(sizeof(T) == 4, "the model gathers 16-bit elements only by 16-bit indices");
  dst.value = issue(at, op_vgather, {0, typeOf<T>, ub(src), indices.value, mask.value});
}
/// The model's indices have 32 bits, so the even and the odd lanes go apart.
template <class T>
void asc_gather(Register<T> &dst, const T *src, vector_uint16_t indices, vector_bool mask,
                TLASIM_AT) {
  static_assert(sizeof(T) == 2, "16-bit indices gather 16-bit elements");
  asc_or(indices, indices, indices, mask, at);
  int64_t raised = issue(at, op_vshls, {0, DType_u32, indices.value, 16, kAllLanes});
  auto gatherHighHalves = [&](int64_t pairs) {
    int64_t wide = issue(at, op_vshrs, {0, DType_u32, pairs, 16, kAllLanes});
    return Register<T>{issue(at, op_vgather, {0, typeOf<T>, ub(src), wide, kAllLanes})};
  };
  Register<T> even = gatherHighHalves(raised), odd = gatherHighHalves(indices.value);
  asc_intlv(dst, odd, even, odd, at);
  asc_or(dst, dst, dst, mask, at);
}

// Casts: asc_FROM2TO, then the rounding, _sat and the slot, as far as the pair has them.
// clang-format off
#define TLASIM_SLOTS_1(name, To, From, r, s) constexpr Cast<To, From> name{r, s, 0};
#define TLASIM_SLOTS_2(name, To, From, r, s) TLASIM_SLOTS_1(name, To, From, r, s) constexpr Cast<To, From> name##_v2{r, s, 1};
#define TLASIM_SLOTS_4(name, To, From, r, s) \
  TLASIM_SLOTS_2(name, To, From, r, s) constexpr Cast<To, From> name##_v3{r, s, 2}, name##_v4{r, s, 3};
#define TLASIM_EXACT(name, From, To, n, r) TLASIM_SLOTS_##n(asc_##name, To, From, r, 0)
#define TLASIM_CLAMPS(name, From, To, n, r) TLASIM_EXACT(name, From, To, n, r) TLASIM_SLOTS_##n(asc_##name##_sat, To, From, r, 1)
#define TLASIM_ROUNDS(EACH, name, From, To, n) \
  EACH(name##_rn, From, To, n, Rounding_rint) EACH(name##_rna, From, To, n, Rounding_round) \
  EACH(name##_rd, From, To, n, Rounding_floor) EACH(name##_ru, From, To, n, Rounding_ceil) \
  EACH(name##_rz, From, To, n, Rounding_trunc)

TLASIM_ROUNDS(TLASIM_CLAMPS, float2half, float, half, 2)
TLASIM_ROUNDS(TLASIM_CLAMPS, float2bfloat16, float, bfloat16_t, 2)
TLASIM_ROUNDS(TLASIM_CLAMPS, float2int16, float, int16_t, 2)
TLASIM_ROUNDS(TLASIM_CLAMPS, float2int32, float, int32_t, 1)
TLASIM_ROUNDS(TLASIM_CLAMPS, float2int64, float, int64_t, 2)
TLASIM_ROUNDS(TLASIM_CLAMPS, half2int8, half, int8_t, 2)
TLASIM_ROUNDS(TLASIM_CLAMPS, half2uint8, half, uint8_t, 2)
TLASIM_ROUNDS(TLASIM_CLAMPS, half2int16, half, int16_t, 1)
TLASIM_ROUNDS(TLASIM_CLAMPS, bfloat162half, bfloat16_t, half, 1)
TLASIM_ROUNDS(TLASIM_CLAMPS, bfloat162int32, bfloat16_t, int32_t, 2)
TLASIM_ROUNDS(TLASIM_EXACT, half2int32, half, int32_t, 2)
TLASIM_ROUNDS(TLASIM_EXACT, half2bfloat16, half, bfloat16_t, 1)
TLASIM_ROUNDS(TLASIM_EXACT, bfloat162e2m1x2, bfloat16_t, fp4x2_e2m1_t, 4)
TLASIM_ROUNDS(TLASIM_EXACT, bfloat162e1m2x2, bfloat16_t, fp4x2_e1m2_t, 4)
TLASIM_ROUNDS(TLASIM_EXACT, int162half, int16_t, half, 1)
TLASIM_ROUNDS(TLASIM_EXACT, int322float, int32_t, float, 1)
TLASIM_ROUNDS(TLASIM_EXACT, int642float, int64_t, float, 2)
TLASIM_CLAMPS(float2half_ro, float, half, 2, Rounding_odd)
TLASIM_CLAMPS(float2e4m3_rn, float, fp8_e4m3fn_t, 4, 0)     TLASIM_CLAMPS(float2e5m2_rn, float, fp8_e5m2_t, 4, 0)
TLASIM_CLAMPS(int162uint8, int16_t, uint8_t, 2, 0)          TLASIM_CLAMPS(uint162uint8, uint16_t, uint8_t, 2, 0)
TLASIM_CLAMPS(int322uint8, int32_t, uint8_t, 4, 0)          TLASIM_CLAMPS(uint322uint8, uint32_t, uint8_t, 4, 0)
TLASIM_CLAMPS(int322int16, int32_t, int16_t, 2, 0)          TLASIM_CLAMPS(uint322int16, uint32_t, int16_t, 2, 0)
TLASIM_CLAMPS(int322uint16, int32_t, uint16_t, 2, 0)        TLASIM_CLAMPS(uint322uint16, uint32_t, uint16_t, 2, 0)
TLASIM_CLAMPS(int642int32, int64_t, int32_t, 2, 0)          TLASIM_EXACT(int322int64, int32_t, int64_t, 2, 0)
TLASIM_EXACT(half2float, half, float, 2, 0)                 TLASIM_EXACT(bfloat162float, bfloat16_t, float, 2, 0)
TLASIM_EXACT(e4m32float, fp8_e4m3fn_t, float, 4, 0)         TLASIM_EXACT(e5m22float, fp8_e5m2_t, float, 4, 0)
TLASIM_EXACT(e2m1x22bfloat16, fp4x2_e2m1_t, bfloat16_t, 4, 0) TLASIM_EXACT(e1m2x22bfloat16, fp4x2_e1m2_t, bfloat16_t, 4, 0)
TLASIM_EXACT(int82half, int8_t, half, 2, 0)                 TLASIM_EXACT(uint82half, uint8_t, half, 2, 0)
TLASIM_EXACT(int82int16, int8_t, int16_t, 2, 0)             TLASIM_EXACT(uint82uint16, uint8_t, uint16_t, 2, 0)
TLASIM_EXACT(int82int32, int8_t, int32_t, 4, 0)             TLASIM_EXACT(uint82uint32, uint8_t, uint32_t, 4, 0)
TLASIM_EXACT(int162int32, int16_t, int32_t, 2, 0)           TLASIM_EXACT(uint162uint32, uint16_t, uint32_t, 2, 0)
TLASIM_EXACT(int162uint32, int16_t, uint32_t, 2, 0)         TLASIM_EXACT(int162float, int16_t, float, 2, 0)
// clang-format on

} // namespace api
} // namespace tlasim_host
