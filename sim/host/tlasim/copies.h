// What the copies and the cube units of both chips share. Here and in each chip's own file,
// parameters have the vendor's widths, so that a number that does not fit is cut as on the chip.
#pragma once

#include "tlasim/scalar.h"

// clang-format off
enum class asc_load_l2_cache_mode : uint8_t {
  NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP
};
enum class asc_store_l2_cache_mode : uint8_t {
  NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4
};
enum QuantMode_t {
  NoQuant = 0, F322F16 = 1, VREQ8 = 2, REQ8 = 3, VDEQF16 = 4, DEQF16 = 5, F322BF16 = 16, VQF322B8_PRE = 23,
  QF322B8_PRE = 24, QF322FP8_PRE = 26, QF322F32_PRE = 27, QF322F16_PRE = 32, QF322BF16_PRE = 34, QS322BF16_PRE = 35
};
// clang-format on
enum class QuantMode_post { NoConv };

union asc_fill_value_config {
  uint64_t config = 0;
  struct {
    uint64_t repeat : 15, : 1, blk_num : 15, : 1, dst_gap : 15;
  };
};

namespace tlasim_host {

constexpr int kHf32Bit = 46, kHf32TiesAwayBit = 47, kColumnsFirstBit = 51;
/// Of the scale that asc_set_l0c_copy_prequant takes.
constexpr int kSignedBytesBit = 46;

inline int64_t atomicFor(int64_t type, const Site &at) {
  require(!modes().addsAtomically || modes().atomicType == type, at,
          "the copy's type is not that of asc_set_atomic_add_*");
  return modes().addsAtomically ? Atomic_add : Atomic_none;
}

/// `dstStride` is in bytes.
struct Drain {
  int64_t dst, src, to, toBytes, from, n, m, dstStride, srcStride, unitFlag, quant, relu;
  bool split, nd, dn, hasOtherModes;
};

/// The mode decides what the chip writes, whatever the pointers' types.
inline bool quantFits(const Drain &d) {
  bool toByte = d.to == DType_i8 || d.to == DType_u8, fromFloat = d.from == DType_f32;
  // clang-format off
  switch (d.quant) {
  case NoQuant: return d.to == d.from;
  case F322F16: case QF322F16_PRE: return fromFloat && d.to == DType_f16;
  case F322BF16: case QF322BF16_PRE: return fromFloat && d.to == DType_bf16;
  case QF322F32_PRE: return fromFloat && d.to == DType_f32;
  case QF322FP8_PRE: return fromFloat && d.to == DType_f8e4m3fn;
  case QF322B8_PRE: return fromFloat && toByte;
  case DEQF16: return !fromFloat && d.to == DType_f16;
  case QS322BF16_PRE: return !fromFloat && d.to == DType_bf16;
  case REQ8: return !fromFloat && toByte;
  default: return false;
  }
  // clang-format on
}

inline void drain(const Site &at, int opcode, const Drain &d, int64_t last) {
  bool scaled = d.quant != NoQuant && d.quant != F322F16 && d.quant != F322BF16;
  require(
      !d.hasOtherModes && d.relu <= 1, at,
      "the model has no clipping, leaky ReLU, post-processing, padding or broadcast in fixpipe");
  require(d.quant != VREQ8 && d.quant != VDEQF16 && d.quant != VQF322B8_PRE, at,
          "the model has no fixpipe buffer, so no scale per column");
  require(quantFits(d), at, "the quantisation mode does not fit the types");
  require(!scaled || (modes().prequant >> 37 & 0x1FF) == 0, at,
          "the model has no offset in a scale");
  require(d.nd || d.dn || d.split == (d.toBytes == 4), at,
          "the model drains 32-bit fractals only with the channel split, and no others with it");
  int64_t to = d.quant != REQ8 && d.quant != QF322B8_PRE ? d.to
               : modes().prequant >> kSignedBytesBit & 1 ? DType_i8
                                                         : DType_u8;
  issue(at, opcode,
        {d.dst, d.src, to, d.from, d.m, d.n, d.srcStride * 64, d.dstStride,
         d.nd   ? FixpipeFormat_nd
         : d.dn ? FixpipeFormat_dn
                : FixpipeFormat_nz,
         d.unitFlag, d.relu, scaled ? Quant_tensor : Quant_none,
         scaled ? int64_t(modes().prequant & 0xFFFFFFFF) : 0, last});
}

template <class C, class A, class B>
void multiply(const Site &at, int opcode, C *c, const A *a, const B *b, int64_t m, int64_t k,
              int64_t n, int64_t unitFlag, bool fromBias, bool init, int64_t aLayout) {
  static_assert(typeOf<C> == (typeOf<A> == DType_i8 ? DType_i32 : DType_f32),
                "int8_t sums in int32_t, and every float type in float");
  require(init || !fromBias, at, "the model has no bias table");
  int64_t hf32 = typeOf<A> != DType_f32 || !ctrlBit(kHf32Bit) ? Hf32_off
                 : ctrlBit(kHf32TiesAwayBit)                  ? Hf32_ties_away
                                                              : Hf32_ties_even;
  issue(at, opcode,
        {l0c(c), l0a(a), l0b(b), typeOf<A>, typeOf<B>, m, k, n, init, unitFlag,
         ctrlBit(kColumnsFirstBit), hf32, aLayout});
}

/// A copy out that knows no type adds in the one that was set.
inline void storeRows(const Site &at, Pointer dst, Pointer src, int64_t rows, int64_t bytes,
                      int64_t srcStride, int64_t dstStride) {
  int64_t type = modes().addsAtomically ? modes().atomicType : DType_u8;
  issue(at, op_copy_ub2gm,
        {gm(dst), ub(src), rows, bytes, srcStride, dstStride, type, atomicFor(type, at)});
}

namespace api {

#define TLASIM_ATOMIC(name, type)                                                                  \
  inline void asc_set_atomic_add_##name() {                                                        \
    modes().addsAtomically = true;                                                                 \
    modes().atomicType = DType_##type;                                                             \
  }
TLASIM_ATOMIC(float, f32)
TLASIM_ATOMIC(float16, f16)
TLASIM_ATOMIC(bfloat, bf16)
TLASIM_ATOMIC(int, i32)
TLASIM_ATOMIC(int16, i16)
TLASIM_ATOMIC(int8, i8)
#undef TLASIM_ATOMIC
inline void asc_set_atomic_none() { modes().addsAtomically = false; }

template <class T> void asc_set_copy_pad_val(T) { modes().hasPadValue = true; }
inline void asc_set_l0c_copy_prequant(uint64_t scale) { modes().prequant = scale; }
inline void asc_enable_hf32() { setCtrlBit(kHf32Bit, true); }
inline void asc_set_fp32_mode() { setCtrlBit(kHf32Bit, false); }
inline void asc_enable_hf32_trans(uint32_t mode) { setCtrlBit(kHf32TiesAwayBit, mode != 0); }
inline void asc_set_mmad_direction_n() { setCtrlBit(kColumnsFirstBit, true); }
inline void asc_set_mmad_direction_m() { setCtrlBit(kColumnsFirstBit, false); }

template <class T> void asc_copy_gm2ub_align(T *dst, const T *src, uint32_t bytes, TLASIM_AT) {
  issue(at, op_copy_gm2ub, {ub(dst), gm(src), 1, bytes, 0, 0, typeOf<T>});
}
template <class T> void asc_copy_ub2gm_align(T *dst, const T *src, uint32_t bytes, TLASIM_AT) {
  storeRows(at, dst, src, 1, bytes, 0, 0);
}

inline void asc_fill_l1(uint32_t *dst, uint32_t value, const asc_fill_value_config &fill,
                        TLASIM_AT) {
  issue(at, op_fill_l1,
        {l1(dst), fill.repeat, fill.blk_num * 32, (fill.blk_num + fill.dst_gap) * 32, value});
}
template <class T>
void asc_fill_l1(T *dst, uint32_t value, const asc_fill_value_config &fill, TLASIM_AT) {
  require(sizeof(T) == 4 || value == 0, at, "the model fills 16-bit elements only with zero");
  asc_fill_l1(reinterpret_cast<uint32_t *>(dst), value, fill, at);
}

} // namespace api
} // namespace tlasim_host
