// The Ascend 950's copies and its cube unit. Parameters have the vendor's widths, so that a number
// that does not fit is cut as on the chip.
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

/// A hint for L2, which the model ignores.
struct CacheHint {
  template <class T> CacheHint(T) {}
};

constexpr int kHf32Bit = 46, kHf32TiesAwayBit = 47, kColumnsFirstBit = 51;

inline void setCtrlBit(int bit, bool on) {
  modes().ctrl = on ? sbitset1(modes().ctrl, bit) : sbitset0(modes().ctrl, bit);
}
inline int64_t ctrlBit(int bit) { return modes().ctrl >> bit & 1; }

inline int64_t atomicFor(int64_t type, const Site &at) {
  require(!modes().addsAtomically || modes().atomicType == type, at,
          "the copy's type is not that of asc_set_atomic_add_*");
  return modes().addsAtomically ? Atomic_add : Atomic_none;
}

inline void toFractals(const Site &at, int opcode, int64_t type, Pointer dst, Pointer src,
                       int64_t stride, int64_t rows, int64_t columns, int64_t matrixStride,
                       bool smallBlocks) {
  auto field = [](int index) { return int64_t(modes().nzLayout >> 16 * index & 0xFFFF); };
  require(field(0) > 0, at, "asc_set_gm2l1_nz_para must come first");
  require(field(1) == 1 && !smallBlocks, at, "the model has only rows of whole, adjacent blocks");
  for (int64_t i = 0; i < field(0); ++i)
    issue(at, opcode,
          {l1(dst) + i * field(3) * 32, gm(src) + i * matrixStride, type, rows, columns, stride,
           field(2) * 32});
}

struct Drain {
  int64_t dst, src, to, toBytes, from, n, m, dstStride, srcStride, unitFlag, quant, relu;
  bool split, nd, dn, hasOtherModes;
};

inline void drain(const Site &at, int opcode, const Drain &d, int64_t last) {
  bool scaled = d.quant != NoQuant && d.quant != F322F16 && d.quant != F322BF16;
  require(
      !d.hasOtherModes && d.relu <= 1, at,
      "the model has no clipping, leaky ReLU, post-processing, padding or broadcast in fixpipe");
  require(d.quant != VREQ8 && d.quant != VDEQF16 && d.quant != VQF322B8_PRE, at,
          "the model has no fixpipe buffer, so no scale per column");
  require((d.quant == NoQuant) == (d.to == d.from) || d.quant == QF322F32_PRE, at,
          "the quantisation mode does not fit the types");
  require(!scaled || (modes().prequant >> 37 & 0x1FF) == 0, at,
          "the model has no offset in a scale");
  require(d.nd || d.dn ? modes().fixpipeMatrices == 1 : d.split == (d.toBytes == 4), at,
          "the model drains one matrix, and 32-bit fractals only with the channel split");
  issue(at, opcode,
        {d.dst, d.src, d.to, d.from, d.m, d.n, d.srcStride * 64, d.dstStride * d.toBytes,
         d.nd   ? FixpipeFormat_nd
         : d.dn ? FixpipeFormat_dn
                : FixpipeFormat_nz,
         d.unitFlag, d.relu, scaled ? Quant_tensor : Quant_none,
         scaled ? int64_t(modes().prequant & 0xFFFFFFFF) : 0, last});
}

inline void multiply(const Site &at, int opcode, Pointer c, Pointer a, Pointer b, int64_t aType,
                     int64_t bType, int64_t m, int64_t k, int64_t n, int64_t unitFlag, bool noGemv,
                     bool fromBias, bool init) {
  require(!fromBias, at, "the model has no bias table");
  require(noGemv || m != 1, at, "the model has no GEMV mode; set disable_gemv");
  int64_t hf32 = aType != DType_f32 || !ctrlBit(kHf32Bit) ? Hf32_off
                 : ctrlBit(kHf32TiesAwayBit)              ? Hf32_ties_away
                                                          : Hf32_ties_even;
  issue(at, opcode,
        {l0c(c), l0a(a), l0b(b), aType, bType, m, k, n, init, unitFlag, ctrlBit(kColumnsFirstBit),
         hf32});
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
inline void asc_set_gm2l1_pad(uint32_t value) { modes().padValue = value; }
inline void asc_set_gm2l1_nz_para(uint64_t layout) { modes().nzLayout = layout; }
inline void asc_set_l0c_copy_prequant(uint64_t scale) { modes().prequant = scale; }
inline void asc_set_l0c2gm_nz2nd(uint64_t count, uint64_t, uint64_t) {
  modes().fixpipeMatrices = count;
}
inline void asc_set_l0c2gm_channel_para(uint64_t bits, TLASIM_AT) {
  require(bits >> 48 == 1, at, "the model drains only adjacent rows");
}
inline void asc_enable_hf32() { setCtrlBit(kHf32Bit, true); }
inline void asc_set_fp32_mode() { setCtrlBit(kHf32Bit, false); }
inline void asc_enable_hf32_trans(uint32_t mode) { setCtrlBit(kHf32TiesAwayBit, mode != 0); }
inline void asc_set_mmad_direction_n() { setCtrlBit(kColumnsFirstBit, true); }
inline void asc_set_mmad_direction_m() { setCtrlBit(kColumnsFirstBit, false); }

inline void asc_copy_gm2ub(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  issue(at, op_copy_gm2ub, {ub(dst), gm(src), 1, bytes, 0, 0, DType_u8});
}
inline void asc_copy_ub2gm(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  int64_t type = modes().addsAtomically ? modes().atomicType : DType_u8;
  issue(at, op_copy_ub2gm, {gm(dst), ub(src), 1, bytes, 0, 0, type, atomicFor(type, at)});
}
template <class T> void asc_copy_gm2ub_align(T *dst, const T *src, uint32_t bytes, TLASIM_AT) {
  issue(at, op_copy_gm2ub, {ub(dst), gm(src), 1, bytes, 0, 0, typeOf<T>});
}
template <class T> void asc_copy_ub2gm_align(T *dst, const T *src, uint32_t bytes, TLASIM_AT) {
  asc_copy_ub2gm(dst, src, bytes, at);
}
#define TLASIM_WAITING(name)                                                                       \
  template <class T, class U> void name##_sync(T *dst, U *src, uint32_t bytes, TLASIM_AT) {        \
    name(dst, src, bytes, at);                                                                     \
    asc_sync(at);                                                                                  \
  }
TLASIM_WAITING(asc_copy_gm2ub)
TLASIM_WAITING(asc_copy_ub2gm)
TLASIM_WAITING(asc_copy_gm2ub_align)
TLASIM_WAITING(asc_copy_ub2gm_align)
#undef TLASIM_WAITING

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

#if __NPU_ARCH__ == 3510

// On this chip the strides of these two are bytes, from start to start.
inline void asc_copy_gm2ub(void *dst, Pointer src, uint16_t rows, uint16_t bytes,
                           uint16_t srcStride, uint16_t dstStride, TLASIM_AT) {
  issue(at, op_copy_gm2ub, {ub(dst), gm(src), rows, bytes, srcStride, dstStride, DType_u8});
}
inline void asc_copy_ub2gm(void *dst, Pointer src, uint16_t rows, uint16_t bytes,
                           uint16_t dstStride, uint16_t srcStride, TLASIM_AT) {
  int64_t type = modes().addsAtomically ? modes().atomicType : DType_u8;
  issue(at, op_copy_ub2gm,
        {gm(dst), ub(src), rows, bytes, srcStride, dstStride, type, atomicFor(type, at)});
}

template <class T>
void asc_copy_gm2ub_align(T *dst, const T *src, uint16_t rows, uint32_t bytes, uint8_t leftPad,
                          uint8_t rightPad, bool constantPad, CacheHint, uint64_t srcStride,
                          uint32_t dstStride, TLASIM_AT) {
  require(leftPad + rightPad == 0 && !(constantPad && modes().hasPadValue && bytes % 32 != 0), at,
          "the model pads a row only with its first element, up to 32 bytes");
  issue(at, op_copy_gm2ub,
        {ub(dst), gm(src), rows, bytes, int64_t(srcStride), dstStride, typeOf<T>});
}
template <class T>
void asc_copy_ub2gm_align(T *dst, const T *src, uint16_t rows, uint32_t bytes, CacheHint,
                          uint64_t dstStride, uint32_t srcStride, TLASIM_AT) {
  issue(at, op_copy_ub2gm,
        {gm(dst), ub(src), rows, bytes, srcStride, int64_t(dstStride), typeOf<T>,
         atomicFor(typeOf<T>, at)});
}

inline void asc_copy_ub2l1(void *dst, Pointer src, uint16_t rows, uint16_t blocks, uint16_t srcGap,
                           uint16_t dstGap, TLASIM_AT) {
  issue(at, op_copy_ub2l1,
        {l1(dst), ub(src), rows, blocks * 32, (blocks + srcGap) * 32, (blocks + dstGap) * 32});
}
inline void asc_copy_ub2l1(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  asc_copy_ub2l1(dst, src, 1, bytes / 32, 0, 0, at);
}

template <class T>
void asc_copy_gm2l1_align(T *dst, const T *src, uint32_t rows, uint32_t bytes, uint8_t leftPad,
                          uint8_t rightPad, bool constantPad, CacheHint, uint64_t srcStride,
                          uint32_t dstStride, TLASIM_AT) {
  require(leftPad + rightPad == 0 && (bytes % 32 == 0 || (constantPad && modes().padValue == 0)),
          at, "the model pads a row in L1 only with zeros, up to 32 bytes");
  issue(at, op_copy_gm2l1, {l1(dst), gm(src), rows, bytes, int64_t(srcStride), dstStride});
}

#define TLASIM_TO_FRACTALS(name)                                                                   \
  template <class T>                                                                               \
  void asc_##name(T *dst, const T *src, uint64_t stride, CacheHint, uint16_t rows,                 \
                  uint32_t columns, uint64_t matrixStride, bool smallBlocks, TLASIM_AT) {          \
    toFractals(at, op_##name, typeOf<T>, dst, src, stride, rows, columns, matrixStride,            \
               smallBlocks);                                                                       \
  }
TLASIM_TO_FRACTALS(copy_gm2l1_nd2nz)
TLASIM_TO_FRACTALS(copy_gm2l1_dn2nz)
#undef TLASIM_TO_FRACTALS

#define TLASIM_TO_L0(side, suffix, transposes)                                                     \
  template <class T>                                                                               \
  void asc_copy_l12##side##suffix(T *dst, const T *src, uint16_t mStart, uint16_t kStart,          \
                                  uint8_t mStep, uint8_t kStep, int16_t srcStride,                 \
                                  uint16_t dstStride, TLASIM_AT) {                                 \
    issue(at, op_copy_l12##side,                                                                   \
          {side(dst), l1(src) + (int64_t{kStart} * srcStride + mStart) * 512, typeOf<T>, mStep,    \
           kStep, srcStride * 512, dstStride * 512, transposes});                                  \
  }
#define TLASIM_SIDE(side)                                                                          \
  TLASIM_TO_L0(side, , 0)                                                                          \
  TLASIM_TO_L0(side, _transpose, 1)                                                                \
  inline void asc_copy_l12##side##_mx(uint64_t dst, const fp8_e8m0_t *src, uint16_t xStart,        \
                                      uint16_t yStart, uint8_t xStep, uint8_t yStep,               \
                                      uint16_t srcStride, uint16_t dstStride, TLASIM_AT) {         \
    require(dstStride == yStep || xStep <= 1, at, "the model packs scales without gaps");          \
    issue(at, op_copy_l12##side##_mx,                                                              \
          {side(reinterpret_cast<Pointer>(dst * 16)),                                              \
           l1(src) + (int64_t{xStart} * srcStride + yStart) * 32, xStep, yStep, srcStride * 32});  \
  }
TLASIM_SIDE(l0a)
TLASIM_SIDE(l0b)
#undef TLASIM_SIDE
#undef TLASIM_TO_L0

#define TLASIM_DRAIN_SHAPE                                                                         \
  T *dst, const U *src, uint16_t n, uint16_t m, uint32_t dstStride, uint16_t srcStride
#define TLASIM_DRAIN_MODES                                                                         \
  uint8_t clip, uint8_t unitFlag, uint64_t quant, uint8_t relu, bool split, bool nd,               \
      uint64_t quantAfter, uint8_t reluAfter, bool clipAfter, uint8_t elementwise, bool antiquant, \
      bool pads, bool broadcasts, bool dn, TLASIM_AT
#define TLASIM_DRAIN(to, last)                                                                     \
  drain(at, op_copy_l0c2##to,                                                                      \
        {to(dst), l0c(src), typeOf<T>, sizeof(T), typeOf<U>, n, m, dstStride, srcStride, unitFlag, \
         int64_t(quant), relu, split, nd, dn,                                                      \
         clip || quantAfter || reluAfter || clipAfter || elementwise || antiquant || pads ||       \
             broadcasts},                                                                          \
        last)
template <class T, class U>
void asc_copy_l0c2gm(TLASIM_DRAIN_SHAPE, CacheHint, TLASIM_DRAIN_MODES) {
  TLASIM_DRAIN(gm, atomicFor(typeOf<T>, at));
}
template <class T, class U>
void asc_copy_l0c2l1(TLASIM_DRAIN_SHAPE, CacheHint, TLASIM_DRAIN_MODES) {
  TLASIM_DRAIN(l1, 0);
}
template <class T, class U>
void asc_copy_l0c2ub(TLASIM_DRAIN_SHAPE, uint8_t dual, bool subBlock, TLASIM_DRAIN_MODES) {
  TLASIM_DRAIN(ub, dual == 1   ? UbTarget_split_m
                   : dual == 2 ? UbTarget_split_n
                   : subBlock  ? UbTarget_aiv1
                               : UbTarget_aiv0);
}
#undef TLASIM_DRAIN_SHAPE
#undef TLASIM_DRAIN_MODES
#undef TLASIM_DRAIN

#define TLASIM_MMAD(name)                                                                          \
  template <class C, class A, class B>                                                             \
  void asc_##name(C *c, const A *a, const B *b, uint16_t m, uint16_t k, uint16_t n,                \
                  uint8_t unitFlag, bool noGemv, bool fromBias, bool init, TLASIM_AT) {            \
    static_assert(typeOf<C> == (typeOf<A> == DType_i8 ? DType_i32 : DType_f32),                    \
                  "int8_t sums in int32_t, and every float type in float");                        \
    multiply(at, op_##name, c, a, b, typeOf<A>, typeOf<B>, m, k, n, unitFlag, noGemv, fromBias,    \
             init);                                                                                \
  }
TLASIM_MMAD(mmad)
TLASIM_MMAD(mmad_mx)
#undef TLASIM_MMAD

#endif

} // namespace api
} // namespace tlasim_host
