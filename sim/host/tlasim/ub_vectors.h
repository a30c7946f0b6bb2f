// The Ascend 910B's vector unit, which goes from UB to UB. A call takes either repeats and strides
// in blocks, under the mask that was set, or a count of elements.
#pragma once

#include "tlasim/copies_910b.h"

namespace tlasim_host {

/// Where the instruction table has these in every row from UB to UB, or in those that have them.
enum UbOperand { kDst = 0, kRepeats = 2, kMaskLow, kMaskHigh, kA = 7, kOffsets, kB = 10 };

template <class T> constexpr int64_t kLanesOf = 256 / sizeof(T);

struct UbCall {
  /// How far an address moves with each repeat.
  struct Step {
    UbOperand operand;
    int64_t bytes;
  };

  int opcode;
  int64_t lanes;
  /// Without the mask.
  Operands operands;
  Step steps[3];

  void run(const Site &at) {
    if (ctrlBit(kCountsLanesBit))
      return runFor(at, uint32_t(modes().maskLow));
    operands.values[kMaskLow] = modes().maskLow;
    operands.values[kMaskHigh] = modes().maskHigh;
    issue(at, opcode, operands);
  }

  void runUnmasked(const Site &at) {
    require(!ctrlBit(kCountsLanesBit), at, "the model has no counter mode for this call");
    run(at);
  }

  /// The model's instructions count no lanes, so whole repeats go first and the rest under a mask.
  void runFor(const Site &at, int64_t count) {
    auto firstBits = [](int64_t bits) { return bits >= 64 ? -1 : int64_t((1ULL << bits) - 1); };
    while (count > 0) {
      int64_t active = count < lanes ? count : lanes;
      int64_t repeats = count / active < 255 ? count / active : 255;
      operands.values[kRepeats] = repeats;
      operands.values[kMaskLow] = firstBits(active);
      operands.values[kMaskHigh] = active > 64 ? firstBits(active - 64) : 0;
      issue(at, opcode, operands);
      for (const Step &step : steps)
        operands.values[step.operand] += repeats * step.bytes;
      count -= repeats * active;
    }
  }
};

/// Lasts for a call that takes a count. As on the chip, the count is left behind as the mask.
struct CounterMode {
  explicit CounterMode(uint32_t count) {
    setCtrlBit(kCountsLanesBit, true);
    modes().maskHigh = 0;
    modes().maskLow = count;
  }
  ~CounterMode() { setCtrlBit(kCountsLanesBit, false); }
};

#define TLASIM_ONE_SOURCE                                                                          \
  uint8_t repeats, uint16_t dstBlock, uint16_t aBlock, uint16_t dstRepeat, uint16_t aRepeat
#define TLASIM_TWO_SOURCES                                                                         \
  uint8_t repeats, uint8_t dstBlock, uint8_t aBlock, uint8_t bBlock, uint8_t dstRepeat,            \
      uint8_t aRepeat, uint8_t bRepeat

/// `more` are the operands after the source.
template <class T, class... More>
UbCall withOneSource(int opcode, Pointer dst, Pointer a, TLASIM_ONE_SOURCE, More... more) {
  return {opcode,
          kLanesOf<T>,
          {ub(dst), typeOf<T>, repeats, 0, 0, dstBlock * 32, dstRepeat * 32, ub(a), aBlock * 32,
           aRepeat * 32, more...},
          {{kDst, dstRepeat * 32}, {kA, aRepeat * 32}}};
}

template <class T>
UbCall withTwoSources(int opcode, Pointer dst, Pointer a, Pointer b, TLASIM_TWO_SOURCES,
                      int64_t last) {
  UbCall call = withOneSource<T>(opcode, dst, a, repeats, dstBlock, aBlock, dstRepeat, aRepeat,
                                 ub(b), bBlock * 32, bRepeat * 32, last);
  call.steps[2] = {kB, bRepeat * 32};
  return call;
}

struct UbUnary {
  int opcode;

  // ReLU's second operand is the zero that follows.
  template <class T> void operator()(T *dst, const T *a, TLASIM_ONE_SOURCE, TLASIM_AT) const {
    withOneSource<T>(opcode, dst, a, repeats, dstBlock, aBlock, dstRepeat, aRepeat).run(at);
  }
  template <class T> void operator()(T *dst, const T *a, uint32_t count, TLASIM_AT) const {
    CounterMode counting(count);
    (*this)(dst, a, 1, 1, 1, 8, 8, at);
  }
};

struct UbBinary {
  int opcode;

  template <class T>
  void operator()(T *dst, const T *a, const T *b, TLASIM_TWO_SOURCES, TLASIM_AT) const {
    require(opcode != op_ub_select || modes().selectBits != kNoAddress, at,
            "asc_set_cmp_mask must come first, after the comparison that writes its bits");
    withTwoSources<T>(opcode, dst, a, b, repeats, dstBlock, aBlock, bBlock, dstRepeat, aRepeat,
                      bRepeat, modes().selectBits)
        .run(at);
  }
  template <class T>
  void operator()(T *dst, const T *a, const T *b, uint32_t count, TLASIM_AT) const {
    CounterMode counting(count);
    (*this)(dst, a, b, 1, 1, 1, 1, 8, 8, 8, at);
  }
};

struct UbWithScalar {
  int opcode;
  bool negates = false;

  template <class T>
  void operator()(T *dst, const T *a, Same<T> b, TLASIM_ONE_SOURCE, TLASIM_AT) const {
    withOneSource<T>(opcode, dst, a, repeats, dstBlock, aBlock, dstRepeat, aRepeat,
                     bitsOf<T>(negates ? T(0 - b) : b))
        .run(at);
  }
  template <class T>
  void operator()(T *dst, const T *a, Same<T> b, uint32_t count, TLASIM_AT) const {
    CounterMode counting(count);
    (*this)(dst, a, b, 1, 1, 1, 8, 8, at);
  }
};

struct UbShift {
  int opcode;

  template <class T>
  void operator()(T *dst, const T *a, uint32_t by, TLASIM_ONE_SOURCE, TLASIM_AT) const {
    require(by <= 8 * sizeof(T), at, "the distance must be from 0 to the width of the type");
    withOneSource<T>(opcode, dst, a, repeats, dstBlock, aBlock, dstRepeat, aRepeat, by).run(at);
  }
  template <class T>
  void operator()(T *dst, const T *a, uint32_t by, uint32_t count, TLASIM_AT) const {
    CounterMode counting(count);
    (*this)(dst, a, by, 1, 1, 1, 8, 8, at);
  }
};

template <class To, class From> struct UbCast {
  static constexpr int64_t kLanes = sizeof(To) > sizeof(From) ? kLanesOf<To> : kLanesOf<From>;
  int64_t rounding;

  void operator()(To *dst, const From *a, TLASIM_ONE_SOURCE, TLASIM_AT) const {
    bool saturates = typeOf<To> < DType_f16 ? !ctrlBit(kWrapsIntegersBit)
                                            : sizeof(To) == 2 && !ctrlBit(kKeepsInfBit);
    UbCall call = withOneSource<To>(op_ub_cast, dst, a, repeats, dstBlock, aBlock, dstRepeat,
                                    aRepeat, typeOf<From>, rounding, saturates);
    call.lanes = kLanes;
    call.run(at);
  }
  void operator()(To *dst, const From *a, uint32_t count, TLASIM_AT) const {
    CounterMode counting(count);
    (*this)(dst, a, 1, 1, 1, kLanes * sizeof(To) / 32, kLanes * sizeof(From) / 32, at);
  }
};

/// The destination's stride counts the results of a repeat, each of so many elements.
struct UbReduction {
  int opcode, elements;

  template <class T>
  void operator()(T *dst, const T *a, uint8_t repeats, uint16_t dstRepeat, uint16_t aBlock,
                  uint16_t aRepeat, TLASIM_AT) const {
    int64_t stride = dstRepeat * elements * sizeof(T);
    UbCall{opcode,
           kLanesOf<T>,
           {ub(dst), typeOf<T>, repeats, 0, 0, 32, stride, ub(a), aBlock * 32, aRepeat * 32},
           {{kDst, stride}, {kA, aRepeat * 32}}}
        .run(at);
  }
  template <class T> void operator()(T *dst, const T *a, uint32_t count, TLASIM_AT) const {
    CounterMode counting(count);
    (*this)(dst, a, 1, 1, 1, 8, at);
  }
};

/// The chip keeps a copy of a select's bits, and the model only their address.
inline void compare(const Site &at, UbCall call) {
  int64_t into = modes().selectBits - call.operands.values[kDst];
  if (into >= 0 && into < call.operands.values[kRepeats] * call.lanes / 8)
    modes().selectBits = kNoAddress;
  call.runUnmasked(at);
}

struct UbComparison {
  int64_t test;

  template <class T>
  void operator()(uint8_t *dst, const T *a, const T *b, TLASIM_TWO_SOURCES, TLASIM_AT) const {
    compare(at, withTwoSources<T>(op_ub_cmp, dst, a, b, repeats, dstBlock, aBlock, bBlock,
                                  dstRepeat, aRepeat, bRepeat, test));
  }
};

struct UbScalarComparison {
  int64_t test;

  template <class T>
  void operator()(uint8_t *dst, const T *a, Same<T> b, TLASIM_ONE_SOURCE, TLASIM_AT) const {
    compare(at, withOneSource<T>(op_ub_cmps, dst, a, repeats, dstBlock, aBlock, dstRepeat, aRepeat,
                                 bitsOf(b), test));
  }
};

#undef TLASIM_ONE_SOURCE
#undef TLASIM_TWO_SOURCES

namespace api {

inline void asc_set_mask_norm() { setCtrlBit(kCountsLanesBit, false); }
inline void asc_set_mask_count() { setCtrlBit(kCountsLanesBit, true); }
inline void asc_set_vector_mask(uint64_t high, uint64_t low) {
  modes().maskHigh = high;
  modes().maskLow = low;
}
#define set_mask_norm asc_set_mask_norm
#define set_mask_count asc_set_mask_count
#define set_vector_mask asc_set_vector_mask
inline void asc_set_cmp_mask(Pointer bits) { modes().selectBits = ub(bits); }

inline void asc_init() {
  modes().addsAtomically = false;
  asc_set_mask_norm();
  asc_set_vector_mask(-1, -1);
}

template <class T>
void asc_duplicate(T *dst, Same<T> value, uint8_t repeats, uint16_t dstBlock, uint16_t dstRepeat,
                   TLASIM_AT) {
  UbCall{op_ub_dup,
         kLanesOf<T>,
         {ub(dst), typeOf<T>, repeats, 0, 0, dstBlock * 32, dstRepeat * 32, bitsOf(value)},
         {{kDst, dstRepeat * 32}}}
      .run(at);
}
template <class T> void asc_duplicate(T *dst, Same<T> value, uint32_t count, TLASIM_AT) {
  CounterMode counting(count);
  asc_duplicate(dst, value, 1, 1, 8, at);
}

template <class T>
void asc_brcb(T *dst, const T *a, uint16_t dstBlock, uint16_t dstRepeat, uint8_t repeats,
              TLASIM_AT) {
  withOneSource<T>(op_ub_brcb, dst, a, repeats, dstBlock, 0, dstRepeat, 0).runUnmasked(at);
}

template <class T>
void asc_gather(T *dst, const T *a, const uint32_t *offsets, uint16_t dstRepeat, uint8_t repeats,
                TLASIM_AT) {
  UbCall{op_ub_gather,
         kLanesOf<T>,
         {ub(dst), typeOf<T>, repeats, 0, 0, 32, dstRepeat * 32, ub(a), ub(offsets)},
         {{kDst, dstRepeat * 32}, {kOffsets, kLanesOf<T> * 4}}}
      .run(at);
}
template <class T>
void asc_gather(T *dst, const T *a, const uint32_t *offsets, uint32_t count, TLASIM_AT) {
  CounterMode counting(count);
  asc_gather(dst, a, offsets, 8, 1, at);
}

template <class T>
void asc_reduce(T *dst, const T *a, const Same<T> *bits, uint16_t repeats, uint8_t aBlock,
                uint8_t pattern, uint16_t aRepeat, uint8_t bitsRepeat, TLASIM_AT) {
  constexpr int64_t kKept[] = {KeptLanes_bits,    KeptLanes_even,    KeptLanes_odd,
                               KeptLanes_fourth0, KeptLanes_fourth1, KeptLanes_fourth2,
                               KeptLanes_fourth3};
  require(pattern <= 6, at, "the model has the patterns 0 to 6");
  require(pattern != 0 || repeats <= 1 || bitsRepeat == 0, at,
          "in the model all repeats use the same bits");
  UbCall call =
      withOneSource<T>(op_ub_compress, dst, a, 0, 1, aBlock, 8, aRepeat, kKept[pattern], ub(bits));
  call.operands.values[kRepeats] = repeats;
  call.runUnmasked(at);
}

/// It neither reads nor changes the mask.
inline void asc_copy_ub2ub(void *dst, Pointer src, uint16_t bursts, uint16_t blocks,
                           uint16_t srcGap, uint16_t dstGap, TLASIM_AT) {
  for (int64_t i = 0; i < bursts; ++i) {
    UbCall call = withOneSource<uint16_t>(op_ub_copy, dst, src, 1, 1, 1, 8, 8);
    call.operands.values[kDst] += i * (blocks + dstGap) * 32;
    call.operands.values[kA] += i * (blocks + srcGap) * 32;
    call.runFor(at, blocks * 16);
  }
}
inline void asc_copy_ub2ub(void *dst, Pointer src, uint32_t bytes, TLASIM_AT) {
  asc_copy_ub2ub(dst, src, 1, wholeBlocks(bytes, at), 0, 0, at);
}

// clang-format off
TLASIM_WAITING(asc_duplicate) TLASIM_WAITING(asc_brcb) TLASIM_WAITING(asc_gather)
TLASIM_WAITING(asc_copy_ub2ub)

#define TLASIM_CALL(name, ...) constexpr auto asc_##name = __VA_ARGS__; TLASIM_WAITING(asc_##name)
#define TLASIM_UNARY(name) TLASIM_CALL(name, UbUnary{op_ub_##name})
#define TLASIM_BINARY(name) TLASIM_CALL(name, UbBinary{op_ub_##name})
#define TLASIM_ARITHMETIC(name) TLASIM_BINARY(name) TLASIM_CALL(name##_scalar, UbWithScalar{op_ub_##name##s})
#define TLASIM_TEST(name) \
  TLASIM_CALL(name, UbComparison{Comparison_##name}) TLASIM_CALL(name##_scalar, UbScalarComparison{Comparison_##name})

TLASIM_ARITHMETIC(add) TLASIM_ARITHMETIC(mul) TLASIM_ARITHMETIC(min) TLASIM_ARITHMETIC(max)
TLASIM_BINARY(sub) TLASIM_BINARY(div) TLASIM_BINARY(and) TLASIM_BINARY(or) TLASIM_BINARY(select)
TLASIM_UNARY(abs) TLASIM_UNARY(not) TLASIM_UNARY(exp) TLASIM_UNARY(log) TLASIM_UNARY(sqrt) TLASIM_UNARY(copy)
TLASIM_TEST(eq) TLASIM_TEST(ne) TLASIM_TEST(lt) TLASIM_TEST(le) TLASIM_TEST(gt) TLASIM_TEST(ge)
TLASIM_CALL(sub_scalar, UbWithScalar{op_ub_adds, true})
TLASIM_CALL(relu, UbUnary{op_ub_maxs})
TLASIM_CALL(shiftleft, UbShift{op_ub_shls})
TLASIM_CALL(shiftright, UbShift{op_ub_shrs})
TLASIM_CALL(repeat_reduce_sum, UbReduction{op_ub_reduce_add, 1})
TLASIM_CALL(repeat_reduce_max_value_index, UbReduction{op_ub_reduce_max, 2})
TLASIM_CALL(repeat_reduce_min_value_index, UbReduction{op_ub_reduce_min, 2})

// Casts: asc_FROM2TO, then the rounding. One without it rounds to nearest even.
#define TLASIM_CAST(name, From, To, rounding) TLASIM_CALL(name, UbCast<To, From>{Rounding_##rounding})
#define TLASIM_PLAIN(name, From, To) TLASIM_CAST(name, From, To, rint)
#define TLASIM_ROUNDS(name, From, To) \
  TLASIM_CAST(name##_rn, From, To, rint) TLASIM_CAST(name##_rna, From, To, round) TLASIM_CAST(name##_rd, From, To, floor) \
  TLASIM_CAST(name##_ru, From, To, ceil) TLASIM_CAST(name##_rz, From, To, trunc)
#define TLASIM_BOTH(name, From, To) TLASIM_PLAIN(name, From, To) TLASIM_ROUNDS(name, From, To)

TLASIM_BOTH(float2half, float, half)              TLASIM_CAST(float2half_ro, float, half, odd)
TLASIM_BOTH(half2int8, half, int8_t)              TLASIM_BOTH(half2uint8, half, uint8_t)
TLASIM_BOTH(int162half, int16_t, half)            TLASIM_BOTH(int322float, int32_t, float)
TLASIM_ROUNDS(float2bfloat16, float, bfloat16_t)  TLASIM_ROUNDS(float2int16, float, int16_t)
TLASIM_ROUNDS(float2int32, float, int32_t)        TLASIM_ROUNDS(float2int64, float, int64_t)
TLASIM_ROUNDS(half2int16, half, int16_t)          TLASIM_ROUNDS(half2int32, half, int32_t)
TLASIM_ROUNDS(int642float, int64_t, float)        TLASIM_ROUNDS(bfloat162int32, bfloat16_t, int32_t)
TLASIM_PLAIN(half2float, half, float)             TLASIM_PLAIN(bfloat162float, bfloat16_t, float)
TLASIM_PLAIN(int82half, int8_t, half)             TLASIM_PLAIN(uint82half, uint8_t, half)
TLASIM_PLAIN(int162float, int16_t, float)         TLASIM_PLAIN(int322int16, int32_t, int16_t)
TLASIM_PLAIN(int322int64, int32_t, int64_t)       TLASIM_PLAIN(int642int32, int64_t, int32_t)
// clang-format on

} // namespace api
} // namespace tlasim_host
