// The Ascend 950's own copies, and its cube unit.
#pragma once

#include "tlasim/copies.h"

namespace tlasim_host {

/// A hint for L2, which the model ignores.
struct CacheHint {
  template <class T> CacheHint(T) {}
};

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

namespace api {

inline void asc_init() { modes() = {}; }
inline void asc_set_gm2l1_pad(uint32_t value) { modes().padValue = value; }
inline void asc_set_gm2l1_nz_para(uint64_t layout) { modes().nzLayout = layout; }
inline void asc_set_l0c2gm_nz2nd(uint64_t count, uint64_t, uint64_t) {
  modes().fixpipeMatrices = count;
}
inline void asc_set_l0c2gm_channel_para(uint64_t bits, TLASIM_AT) {
  require(bits >> 48 == 1, at, "the model drains only adjacent rows");
}

inline void asc_copy_gm2ub(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  issue(at, op_copy_gm2ub, {ub(dst), gm(src), 1, bytes, 0, 0, DType_u8});
}
inline void asc_copy_ub2gm(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  storeRows(at, dst, src, 1, bytes, 0, 0);
}
// On this chip the strides of these two are bytes, from start to start.
inline void asc_copy_gm2ub(void *dst, Pointer src, uint16_t rows, uint16_t bytes,
                           uint16_t srcStride, uint16_t dstStride, TLASIM_AT) {
  issue(at, op_copy_gm2ub, {ub(dst), gm(src), rows, bytes, srcStride, dstStride, DType_u8});
}
inline void asc_copy_ub2gm(void *dst, Pointer src, uint16_t rows, uint16_t bytes,
                           uint16_t dstStride, uint16_t srcStride, TLASIM_AT) {
  storeRows(at, dst, src, rows, bytes, srcStride, dstStride);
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

TLASIM_WAITING(asc_copy_gm2ub)
TLASIM_WAITING(asc_copy_ub2gm)
TLASIM_WAITING(asc_copy_gm2ub_align)
TLASIM_WAITING(asc_copy_ub2gm_align)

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
  require(!(nd || dn) || modes().fixpipeMatrices == 1, at, "the model drains one matrix");         \
  drain(at, op_copy_l0c2##to,                                                                      \
        {to(dst), l0c(src), typeOf<T>, sizeof(T), typeOf<U>, n, m, int64_t(dstStride * sizeof(T)), \
         srcStride, unitFlag, int64_t(quant), relu, split, nd, dn,                                 \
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
    require(noGemv || m != 1, at, "the model has no GEMV mode; set disable_gemv");                 \
    multiply(at, op_##name, c, a, b, m, k, n, unitFlag, fromBias, init, LeftLayout_zN);            \
  }
TLASIM_MMAD(mmad)
TLASIM_MMAD(mmad_mx)
#undef TLASIM_MMAD

} // namespace api
} // namespace tlasim_host
