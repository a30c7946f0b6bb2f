// The Ascend 910B's copies, and its cube unit. A gap runs from the end of one burst to the start
// of the next.
#pragma once

#include "tlasim/copies.h"

union asc_l13d_fmatrix_config {
  uint64_t config = 0;
  struct {
    uint16_t l1_height, l1_width;
    uint8_t padding_left_size, padding_right_size, padding_top_size, padding_bottom_size;
  };
};

namespace tlasim_host {

constexpr int64_t kMaxBursts = 4095, kMaxFractalStep = 16384;

constexpr int64_t unitsIn(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

inline uint16_t wholeBlocks(uint32_t bytes, const Site &at) {
  require(bytes % 32 == 0, at, "on this chip the size must be whole 32-byte blocks");
  return bytes / 32;
}

/// Makes all later work of a vector core follow the earlier work of one of its copy pipes.
inline void holdOthers(const Site &at, pipe_t own, pipe_t other, int id) {
  const pipe_t held[] = {other, PIPE_V};
  for (pipe_t pipe : held) {
    set_flag(own, pipe, id, at);
    wait_flag(own, pipe, id, at);
  }
  pipe_barrier(own, at);
}

/// The instructions that fill L0A, or L0B.
struct OperandSide {
  int memory, plain, transposing, ofWords;
};
constexpr OperandSide kLeft{Memory_l0a, op_load_l0a, op_load_l0a_trans, op_load_l0a_3d};
constexpr OperandSide kRight{Memory_l0b, op_load_l0b, op_load_l0b_trans, op_load_l0b_3d};

template <class T>
void transposeSquares(const Site &at, const OperandSide &side, T *dst, const T *src, int64_t first,
                      int64_t repeats, int64_t srcStride, int64_t dstGap, bool descends,
                      int64_t halfGap) {
  require(!descends, at, "the model loads only towards higher addresses");
  int64_t square = sizeof(T) == 2 ? 512 : 1024, dstStride = (dstGap + 1) * 512;
  int64_t to = tlasim_chip->addressOf(side.memory, dst), from = l1(src) + first * square;
  if (sizeof(T) < 4) {
    issue(at, side.transposing,
          {to, from, repeats, srcStride * square, dstStride, typeOf<T>, (halfGap + 1) * 512});
    return;
  }
  require(halfGap == 0, at, "the model keeps the two fractals of a 32-bit square together");
  for (int64_t i = 0; i < repeats; ++i)
    issue(at, side.ofWords, {to + i * dstStride, from + i * srcStride * square, 16, 16, 512});
}

/// A part of an image in L1. Under a filter of one point that is a zN matrix with a row for each
/// pixel and a column for each channel.
struct ImagePart {
  int64_t columns, rows, firstColumn, firstRow, channels;
  bool isPointwise, usesSecondImage;
};

template <class T>
void loadImage(const Site &at, const OperandSide &side, T *dst, const T *src, const ImagePart &part,
               bool transposes) {
  constexpr int64_t kPerBlock = 32 / sizeof(T);
  asc_l13d_fmatrix_config image{modes().images[part.usesSecondImage]};
  int64_t pixels = int64_t{image.l1_height} * image.l1_width, pitch = pixels * 32;
  require(pixels > 0, at, "asc_set_l13d_fmatrix must come first");
  require(part.isPointwise && image.config >> 32 == 0 && part.channels % kPerBlock == 0, at,
          "the model has no convolution: only a filter of one point, in steps of 1, without "
          "padding, over whole blocks of channels");
  require(part.firstColumn % kPerBlock == 0 && part.firstColumn + part.columns <= part.channels, at,
          "the channels to load must start a block, and end within channel_size");
  require(sizeof(T) > 1 || !transposes, at, "this form of the load does not transpose bytes");
  int64_t to = tlasim_chip->addressOf(side.memory, dst);
  int64_t from = l1(src) + part.firstColumn / kPerBlock * pitch + part.firstRow * 32;
  int64_t down = unitsIn(part.rows, 16), across = unitsIn(part.columns, kPerBlock);
  if (transposes && sizeof(T) == 4)
    issue(at, side.ofWords, {to, from, part.rows, part.columns, pitch});
  else if (transposes && side.memory == Memory_l0a)
    for (int64_t i = 0; i < across; ++i)
      issue(at, side.transposing,
            {to + i * down * 512, from + i * pitch, down, 512, 512, typeOf<T>});
  else
    for (int64_t i = 0; i < down; ++i)
      issue(at, transposes ? side.transposing : side.plain,
            {to + i * across * 512, from + i * 512, across, pitch, 512, typeOf<T>});
}

/// Rows are elements apart, and fractals blocks.
template <class T, class U>
void drainMatrices(const Site &at, int opcode, int64_t dst, const U *src, int64_t n, int64_t m,
                   int64_t dstStride, int64_t srcStride, int64_t unitFlag, int64_t quant,
                   int64_t relu, bool split, bool nd, int64_t atomic) {
  constexpr int64_t kBytes = sizeof(T);
  require(!split || (typeOf<T> == DType_f32 && !nd), at,
          "the channel split is only for fractals of float");
  for (int64_t i = 0; i < int64_t(nd ? modes().fixpipeMatrices : 1); ++i)
    drain(at, opcode,
          {dst + i * modes().fixpipeDstStep * kBytes, l0c(src) + i * modes().fixpipeSrcStep * 1024,
           typeOf<T>, kBytes, typeOf<U>, n, m, dstStride * (nd ? kBytes : 32), srcStride, unitFlag,
           quant, relu, split, nd},
          atomic);
}

namespace api {

inline void asc_sync_mte2(int id, TLASIM_AT) { holdOthers(at, PIPE_MTE2, PIPE_MTE3, id); }
inline void asc_sync_mte3(int id, TLASIM_AT) { holdOthers(at, PIPE_MTE3, PIPE_MTE2, id); }

// Between global memory and UB

inline void asc_copy_gm2ub(void *dst, Pointer src, uint16_t bursts, uint16_t blocks,
                           uint16_t srcGap, uint16_t dstGap, TLASIM_AT) {
  issue(at, op_copy_gm2ub,
        {ub(dst), gm(src), bursts, blocks * 32, (blocks + srcGap) * 32, (blocks + dstGap) * 32,
         DType_u8});
}
inline void asc_copy_ub2gm(void *dst, Pointer src, uint16_t bursts, uint16_t blocks,
                           uint16_t srcGap, uint16_t dstGap, TLASIM_AT) {
  storeRows(at, dst, src, bursts, blocks * 32, (blocks + srcGap) * 32, (blocks + dstGap) * 32);
}
inline void asc_copy_gm2ub(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  asc_copy_gm2ub(dst, src, 1, wholeBlocks(bytes, at), 0, 0, at);
}
inline void asc_copy_ub2gm(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  asc_copy_ub2gm(dst, src, 1, wholeBlocks(bytes, at), 0, 0, at);
}

// A gap is bytes in global memory, and in UB blocks after the burst's last one.
template <class T>
void asc_copy_gm2ub_align(T *dst, const T *src, uint16_t bursts, uint32_t bytes, uint8_t leftPad,
                          uint8_t rightPad, uint32_t srcGap, uint32_t dstGap, TLASIM_AT) {
  require(leftPad + rightPad == 0, at,
          "the model pads a row only with its first element, up to 32 bytes");
  issue(at, op_copy_gm2ub,
        {ub(dst), gm(src), bursts, bytes, int64_t{bytes} + srcGap,
         (unitsIn(bytes, 32) + dstGap) * 32, typeOf<T>});
}
template <class T>
void asc_copy_ub2gm_align(T *dst, const T *src, uint16_t bursts, uint32_t bytes, uint8_t leftPad,
                          uint8_t rightPad, uint32_t srcGap, uint32_t dstGap, TLASIM_AT) {
  require(leftPad + rightPad == 0, at, "the model skips no padding in a copy out");
  storeRows(at, dst, src, bursts, bytes, (unitsIn(bytes, 32) + srcGap) * 32,
            int64_t{bytes} + dstGap);
}

// Into L1

inline void asc_copy_gm2l1(void *dst, Pointer src, uint16_t bursts, uint16_t blocks,
                           uint16_t srcGap, uint16_t dstGap, TLASIM_AT) {
  require(bursts <= kMaxBursts, at, "a copy takes at most 4095 bursts");
  issue(at, op_copy_gm2l1,
        {l1(dst), gm(src), bursts, blocks * 32, (blocks + srcGap) * 32, (blocks + dstGap) * 32});
}
inline void asc_copy_gm2l1(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  asc_copy_gm2l1(dst, src, 1, wholeBlocks(bytes, at), 0, 0, at);
}
// With pointers of these types, the same number of arguments means fractals.
#define TLASIM_FRACTALS(T)                                                                         \
  inline void asc_copy_gm2l1(T *dst, const T *src, uint16_t first, uint8_t repeats,                \
                             uint16_t srcStride, uint16_t dstGap, TLASIM_AT) {                     \
    issue(at, op_copy_gm2l1,                                                                       \
          {l1(dst), gm(src) + first * 512, repeats, 512, srcStride * 512, (dstGap + 1) * 512});    \
  }
// clang-format off
TLASIM_FRACTALS(int8_t) TLASIM_FRACTALS(uint8_t) TLASIM_FRACTALS(half) TLASIM_FRACTALS(bfloat16_t)
TLASIM_FRACTALS(int32_t) TLASIM_FRACTALS(uint32_t) TLASIM_FRACTALS(float)
// clang-format on
#undef TLASIM_FRACTALS

    /// Steps in the source and between matrices are elements, and the others blocks.
    template <class T>
    void asc_copy_gm2l1_nd2nz(T *dst, const T *src, uint16_t matrices, uint16_t rows,
                              uint16_t columns, uint16_t srcMatrixStep, uint16_t srcRowStep,
                              uint16_t dstBlockStep, uint16_t dstRowStep, uint16_t dstMatrixStep,
                              TLASIM_AT) {
  constexpr int64_t kBytes = sizeof(T);
  require(matrices <= kMaxBursts, at, "a copy takes at most 4095 matrices");
  require(srcRowStep >= 1, at, "src_d_value must be at least 1");
  require(dstBlockStep >= 1 && dstBlockStep <= kMaxFractalStep && dstRowStep >= 1 &&
              dstRowStep <= kMaxFractalStep,
          at, "dst_nz_c0_stride and dst_nz_n_stride must be from 1 to 16384");
  int64_t bytes = columns * kBytes, pitch = srcRowStep * kBytes;
  for (int64_t i = 0; i < matrices; ++i) {
    int64_t to = l1(dst) + i * dstMatrixStep * kBytes, from = gm(src) + i * srcMatrixStep * kBytes;
    if (dstBlockStep == 1)
      issue(at, op_copy_gm2l1, {to, from, rows, bytes, pitch, dstRowStep * 32});
    else if (dstRowStep == 1)
      issue(at, op_copy_gm2l1_nd2nz,
            {to, from, typeOf<T>, rows, columns, pitch, dstBlockStep * 32});
    else
      for (int64_t done = 0; done < bytes; done += 32)
        issue(at, op_copy_gm2l1,
              {to + done * dstBlockStep, from + done, rows, bytes - done < 32 ? bytes - done : 32,
               pitch, dstRowStep * 32});
  }
}

// Into L0A and L0B

inline void asc_set_l13d_fmatrix(asc_l13d_fmatrix_config &image) {
  modes().images[0] = image.config;
}
inline void asc_set_l13d_fmatrix_b(asc_l13d_fmatrix_config &image) {
  modes().images[1] = image.config;
}

// On its way to L0B an image is always transposed.
#define TLASIM_SIDE(name, side)                                                                    \
  template <class T>                                                                               \
  void asc_copy_l12##name(T *dst, const T *src, uint16_t first, uint8_t repeats,                   \
                          uint16_t srcStride, uint16_t dstGap, TLASIM_AT) {                        \
    issue(at, side.plain,                                                                          \
          {name(dst), l1(src) + first * 512, repeats, srcStride * 512, (dstGap + 1) * 512});       \
  }                                                                                                \
  template <class T>                                                                               \
  void asc_copy_l12##name##_trans(T *dst, const T *src, uint16_t first, uint8_t repeats,           \
                                  uint16_t srcStride, uint16_t dstGap, bool descends,              \
                                  uint16_t halfGap, TLASIM_AT) {                                   \
    transposeSquares(at, side, dst, src, first, repeats, srcStride, dstGap, descends, halfGap);    \
  }                                                                                                \
  template <class T>                                                                               \
  void asc_copy_l12##name(T *dst, const T *src, uint16_t columns, uint16_t rows,                   \
                          uint16_t firstColumn, uint16_t firstRow, uint8_t stepW, uint8_t stepH,   \
                          uint8_t filterW, uint8_t filterH, uint8_t, uint8_t, bool wide,           \
                          bool high, bool transposes, bool usesSecondImage, uint16_t channels,     \
                          TLASIM_AT) {                                                             \
    bool isPointwise = stepW * stepH * filterW * filterH == 1 && !wide && !high;                   \
    loadImage(at, side, dst, src,                                                                  \
              {columns, rows, firstColumn, firstRow, channels, isPointwise, usesSecondImage},      \
              transposes || side.memory == Memory_l0b);                                            \
  }
TLASIM_SIDE(l0a, kLeft)
TLASIM_SIDE(l0b, kRight)
#undef TLASIM_SIDE

// The cube, and out of L0C

template <class C, class A>
void asc_mmad(C *c, const A *a, const A *b, uint16_t m, uint16_t k, uint16_t n, uint8_t unitFlag,
              bool alignsK, bool fromBias, bool init, TLASIM_AT) {
  multiply(at, op_mmad, c, a, b, m, k, n, unitFlag, fromBias, init,
           alignsK ? LeftLayout_zZ_k16 : LeftLayout_zZ);
}

/// The source's step is fractals of 1024 bytes, and the destination's elements.
inline void asc_set_l0c_copy_params(uint16_t matrices, uint16_t srcStep, uint16_t dstStep) {
  modes().fixpipeMatrices = matrices;
  modes().fixpipeSrcStep = srcStep;
  modes().fixpipeDstStep = dstStep;
}

template <class T, class U>
void asc_copy_l0c2gm(T *dst, const U *src, uint16_t n, uint16_t m, uint32_t dstStride,
                     uint16_t srcStride, uint8_t unitFlag, uint64_t quant, uint8_t relu, bool split,
                     bool nd, TLASIM_AT) {
  require(nd || n % (split ? 8 : 16) == 0, at,
          "fractals need a multiple of 16 columns, or of 8 with the channel split");
  drainMatrices<T>(at, op_copy_l0c2gm, gm(dst), src, n, m, dstStride, srcStride, unitFlag, quant,
                   relu, split, nd, atomicFor(typeOf<T>, at));
}
template <class T, class U>
void asc_copy_l0c2l1(T *dst, const U *src, uint16_t n, uint16_t m, uint32_t dstStride,
                     uint16_t srcStride, uint8_t unitFlag, uint64_t quant, uint8_t relu, bool split,
                     bool nd, TLASIM_AT) {
  static_assert(sizeof(T) < 4, "this chip writes only 8-bit and 16-bit results to L1");
  drainMatrices<T>(at, op_copy_l0c2l1, l1(dst), src, n, m, dstStride, srcStride, unitFlag, quant,
                   relu, split, nd, 0);
}

// clang-format off
TLASIM_WAITING(asc_copy_gm2ub) TLASIM_WAITING(asc_copy_gm2ub_align)
TLASIM_WAITING(asc_copy_ub2gm) TLASIM_WAITING(asc_copy_ub2gm_align)
TLASIM_WAITING(asc_copy_gm2l1) TLASIM_WAITING(asc_copy_gm2l1_nd2nz) TLASIM_WAITING(asc_fill_l1)
TLASIM_WAITING(asc_copy_l12l0a) TLASIM_WAITING(asc_copy_l12l0a_trans)
TLASIM_WAITING(asc_copy_l12l0b) TLASIM_WAITING(asc_copy_l12l0b_trans)
TLASIM_WAITING(asc_mmad) TLASIM_WAITING(asc_copy_l0c2gm) TLASIM_WAITING(asc_copy_l0c2l1)
// clang-format on

} // namespace api
} // namespace tlasim_host
