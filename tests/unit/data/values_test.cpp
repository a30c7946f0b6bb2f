// Each instruction against a reference that moves one element at a time.

#include "bench.h"
#include "isa/type_rules.h"
#include "support/arithmetic.h"

#include <algorithm>
#include <cmath>

namespace tlasim::sim::test {
namespace {

using enum DType;
using enum Memory;
using isa::Atomic;
using isa::FixpipeFormat;
using isa::Hf32;
using isa::Quant;
using isa::UbTarget;

struct Values : testing::Test {
  Random random{1};
  Bench before{random};
  Bench after = before;
};

using Copies = Values;

TEST_F(Copies, PadRowsAsTheirRouteDoes) {
  for (int trial = 0; trial < 30; ++trial) {
    DType type = random.oneOf({i8, f16, f32, i64});
    int64_t rows = random.between(1, 9), columns = random.between(1, 70);
    int64_t bytes = bytesOf(type, columns), padded = roundUp(columns, elementsPerBlock(type));
    // Small strides make rows overlap, and then the later one stays.
    int64_t loose = random.between(0, 600), blocks = 32 * random.between(0, 20);
    auto check = [&](Opcode opcode, Memory to, Memory from, int64_t written, auto padding) {
      int64_t srcStride = from == gm ? loose : blocks, dstStride = to == gm ? loose : blocks;
      after = before;
      for (int64_t r = 0; r < rows; ++r) {
        auto source = [&](int64_t c) { return before.of(from).get(type, 64 + r * srcStride, c); };
        for (int64_t c = 0; c < written; ++c)
          after.of(to).set(type, 32 + r * dstStride, c,
                           c < columns ? source(c) : padding(source, c));
      }
      EXPECT_TRUE(before.gives(
          command(opcode, at(32), at(64), rows, bytes, srcStride, dstStride, type), after));
    };
    auto zeros = [](auto, int64_t) { return uint64_t{0}; };
    check(Opcode::CopyGmToUb, ub, gm, padded, [](auto source, int64_t) { return source(0); });
    check(Opcode::CopyUbToL1, l1, ub, padded, [](auto source, int64_t c) { return source(c); });
    check(Opcode::CopyGmToL1, l1, gm, padded, zeros);
    check(Opcode::CopyUbToGm, gm, ub, columns, zeros);
  }
}

TEST_F(Copies, AddAtomically) {
  constexpr int64_t kRows = 2, kColumns = 1 << 15 | 5, kStride = 32, kDstStride = 64;
  for (DType type : {i8, i16, i32, f16, bf16, f32}) {
    after = before;
    for (int64_t r = 0; r < kRows; ++r)
      for (int64_t c = 0; c < kColumns; ++c)
        after.of(gm).set(type, 3 + r * kDstStride, c,
                         sumOf(type, after.of(gm).get(type, 3 + r * kDstStride, c),
                               before.of(ub).get(type, r * kStride, c)));
    EXPECT_TRUE(
        before.gives(command(Opcode::CopyUbToGm, at(3), at(0), kRows, bytesOf(type, kColumns),
                             kStride, kDstStride, type, Atomic::add),
                     after));
  }
}

TEST_F(Copies, WidenEvery16BitFloatExactly) {
  for (DType type : {f16, bf16}) {
    for (int64_t bits = 0; bits < 1 << 16; ++bits) {
      before.of(ub).set(type, 0, bits, bits);
      before.of(gm).set(type, 0, bits, 0x8000);
    }
    after = before;
    for (int64_t bits = 0; bits < 1 << 16; ++bits)
      after.of(gm).set(type, 0, bits, std::isnan(decodeFloat(type, bits)) ? 0x7FFF : bits);
    EXPECT_TRUE(before.gives(
        command(Opcode::CopyUbToGm, at(0), at(0), 1, 2 << 16, 0, 0, type, Atomic::add), after));
  }
}

TEST_F(Copies, FillWholeBlocks) {
  for (int64_t r = 0; r < 3; ++r)
    for (int64_t i = 0; i < 16; ++i)
      after.of(l1).set(u32, 32 + r * 96, i, 0x01020304);
  EXPECT_TRUE(before.gives(command(Opcode::FillL1, at(32), 3, 40, 96, 0x01020304), after));
}

TEST_F(Copies, BuildFractalsFromRowsAndColumns) {
  for (int trial = 0; trial < 60; ++trial) {
    bool byColumns = trial % 2 == 1;
    DType type = random.oneOf({i8, f16, f32, byColumns ? u16 : f4e2m1});
    int64_t rows = random.between(1, 70),
            columns = random.between(1, 70) * (type == f4e2m1 ? 2 : 1);
    int64_t srcStride = random.between(0, 400), dstStride = 32 * (rows + random.between(0, 9));
    int64_t perBlock = elementsPerBlock(type);
    after = before;
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < roundUp(columns, perBlock); ++c) {
        auto [line, index] = byColumns ? std::pair(c, r) : std::pair(r, c);
        after.of(l1).set(type, 64 + c / perBlock * dstStride + r * 32, c % perBlock,
                         c < columns ? before.of(gm).get(type, 5 + line * srcStride, index) : 0);
      }
    }
    Opcode opcode = byColumns ? Opcode::CopyGmToL1Dn2Nz : Opcode::CopyGmToL1Nd2Nz;
    EXPECT_TRUE(before.gives(
        command(opcode, at(64), at(5), type, rows, columns, srcStride, dstStride), after));
  }
}

TEST_F(Copies, LoadOperandsPlainAndTransposed) {
  for (int trial = 0; trial < 60; ++trial) {
    DType type = random.oneOf({f4e2m1, i8, f16, f32});
    bool transpose = trial % 3 != 0, left = trial % 2 == 0;
    int64_t perBlock = elementsPerBlock(type), side = std::max<int64_t>(perBlock, 16);
    int64_t rows = side * random.between(1, 3), columns = side * random.between(1, 3);
    int64_t srcStride = 32 * rows + 512 * random.between(0, 2);
    int64_t dstStride = transpose ? 512 * random.between(1, columns / 16 + 1) : 32 * rows + 512;
    after = before;
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c) {
        auto [row, column] = transpose ? std::pair(c, r) : std::pair(r, c);
        if (row * 32 < dstStride)
          after.of(left ? l0a : l0b)
              .set(type, 512 + column / perBlock * dstStride + row * 32, column % perBlock,
                   before.of(l1).get(type, 32 + c / perBlock * srcStride + r * 32, c % perBlock));
      }
    }
    EXPECT_TRUE(
        before.gives(command(left ? Opcode::CopyL1ToL0A : Opcode::CopyL1ToL0B, at(512), at(32),
                             type, rows / 16, columns / perBlock, srcStride, dstStride, transpose),
                     after));
  }
}

TEST_F(Copies, PackScalesAtASixteenthOfTheOperandsAddress) {
  for (auto [opcode, memory] :
       {std::pair(Opcode::CopyL1ToL0AMx, l0a_mx), std::pair(Opcode::CopyL1ToL0BMx, l0b_mx)}) {
    after = before;
    for (int64_t x = 0; x < 3; ++x)
      for (int64_t i = 0; i < 64; ++i)
        after.of(memory)[128 + x * 64 + i] = before.of(l1)[32 + x * 160 + i];
    EXPECT_TRUE(before.gives(command(opcode, at(2048), at(32), 3, 2, 160), after));
  }
}

struct Product {
  DType a, b;
  bool scaled = false;
  Hf32 hf32 = Hf32::off;
  int64_t m = 0, k = 0, n = 0;
  bool init = false;
};

struct Cube : Values {
  static constexpr int64_t kStart = 1024;

  /// Random bytes would make nearly every sum a NaN, so most elements become moderate.
  void tame(Memory memory, DType type, int64_t count) {
    for (int64_t i = 0; i < count && isFloat(type); ++i) {
      double value = static_cast<double>(random.between(-(1 << 20), 1 << 20)) / (1 << 18);
      if (random.between(0, 999) != 0)
        before.of(memory).set(type, kStart, i, encodeFloat(type, value));
    }
  }

  std::vector<float> operand(const Product &p, Memory memory, DType type, int64_t rows) {
    int64_t perBlock = elementsPerBlock(type), height = roundUp(rows, 16);
    tame(memory, type, height * roundUp(p.k, perBlock));
    Bytes &scales = before.of(memory == l0a ? l0a_mx : l0b_mx);
    for (int64_t i = 0; i < 4096; ++i)
      scales.set(u8, 0, i, i == 77 ? 0xFF : random.between(120, 134));
    std::vector<float> values;
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t k = 0; k < p.k; ++k) {
        uint64_t bits =
            before.of(memory).get(type, kStart + (k / perBlock * height + r) * 32, k % perBlock);
        double value = type == i8 ? static_cast<int8_t>(bits) : decodeFloat(type, bits);
        int64_t scale = kStart / 16 + (r / 16 * ceilDiv(p.k, 64) + k / 64) * 32 + r % 16 * 2;
        if (p.scaled)
          value *= decodeFloat(f8e8m0, scales.get(u8, scale, k / 32 % 2));
        values.push_back(static_cast<float>(toHf32(value, p.hf32)));
      }
    }
    return values;
  }

  static double toHf32(double value, Hf32 mode) {
    if (mode == Hf32::off || !std::isfinite(value) || value == 0)
      return value;
    double unit = std::ldexp(1.0, std::max(std::ilogb(value), -126) - 10);
    return (mode == Hf32::ties_away ? std::round(value / unit) : std::rint(value / unit)) * unit;
  }

  static uint64_t dot(const Product &p, const float *a, const float *b, uint64_t old) {
    float sum = asFloat(old);
    int64_t whole = static_cast<int32_t>(old);
    for (int64_t k = 0; k < p.k; ++k) {
      if (p.a == i8)
        whole += static_cast<int64_t>(a[k] * b[k]);
      else
        sum = std::fma(a[k], b[k], sum);
      if (k % 64 == 63 || k == p.k - 1)
        whole = std::clamp<int64_t>(whole, INT32_MIN, INT32_MAX);
    }
    return p.a == i8 ? whole : encodeFloat(f32, sum);
  }

  void check(const Product &p) {
    std::vector<float> a = operand(p, l0a, p.a, p.m), b = operand(p, l0b, p.b, p.n);
    int64_t count = roundUp(p.m, 16) * roundUp(p.n, 16);
    tame(l0c, f32, count);
    for (int64_t i = 0; p.a == i8 && i < count; i += 3)
      before.of(l0c).set(i32, kStart, i, i % 2 == 0 ? INT32_MAX - i : INT32_MIN + i);
    after = before;
    for (int64_t r = 0; r < p.m; ++r) {
      for (int64_t c = 0; c < p.n; ++c) {
        int64_t index = (c / 16 * roundUp(p.m, 16) + r) * 16 + c % 16;
        uint64_t old = p.init ? 0 : before.of(l0c).get(u32, kStart, index);
        after.of(l0c).set(u32, kStart, index, dot(p, &a[r * p.k], &b[c * p.k], old));
      }
    }
    EXPECT_TRUE(
        before.gives(command(p.scaled ? Opcode::MmadMx : Opcode::Mmad, at(kStart), at(kStart),
                             at(kStart), p.a, p.b, p.m, p.k, p.n, p.init, 0, 0, p.hf32),
                     after));
  }
};

TEST_F(Cube, AccumulatesEveryTypeInAscendingK) {
  for (Product p : {Product{f16, f16},
                    {bf16, bf16},
                    {f32, f32},
                    {i8, i8},
                    {f32, f32, false, Hf32::ties_away},
                    {f32, f32, false, Hf32::ties_even},
                    {f8e4m3fn, f8e5m2},
                    {f8e5m2, f8e4m3fn, true},
                    {f4e2m1, f4e1m2, true}}) {
    for (int trial = 0; trial < 8; ++trial) {
      p.m = random.between(1, 40);
      p.k = random.between(1, 140);
      p.n = random.between(1, 130);
      p.init = trial % 2 == 0;
      check(p);
    }
  }
}

TEST_F(Cube, TakesWholeTallAndWideTiles) {
  check({.a = f16, .b = f16, .m = 128, .k = 128, .n = 128});
  check({.a = f8e4m3fn, .b = f8e4m3fn, .scaled = true, .m = 300, .k = 128, .n = 20});
  check({.a = i8, .b = i8, .m = 270, .k = 33, .n = 70});
  check({.a = f32, .b = f32, .m = 1, .k = 5, .n = 1000, .init = true});
}

struct Drain {
  Opcode opcode;
  DType to, from;
  int64_t m, n;
  FixpipeFormat format = FixpipeFormat::nd;
  bool relu = false;
  Quant quant = Quant::none;
  Atomic atomic = Atomic::none;
  UbTarget target = UbTarget::aiv0;
};

struct Fixpipe : Values {
  static constexpr int64_t kScales = 200 * 1024;
  static constexpr uint32_t kTensorScale = 0x3E9A7FFF;

  uint64_t convert(const Drain &d, uint64_t bits, int64_t column) {
    auto whole = static_cast<int32_t>(bits);
    if (d.to == i32)
      return d.relu ? std::max(whole, 0) : whole;
    float value = d.from == i32 ? static_cast<float>(whole) : asFloat(bits);
    if (d.relu && value <= 0)
      value = 0;
    uint64_t scale = before.of(d.quant == Quant::channel_l1 ? l1 : gm).get(u32, kScales, column);
    if (d.quant != Quant::none)
      value *= asFloat((d.quant == Quant::tensor ? kTensorScale : scale) >> 13 << 13);
    if (isFloat(d.to))
      return encodeFloat(d.to, value);
    float least = d.to == i8 ? -128 : 0;
    return std::isnan(value) ? 0 : std::lrint(std::clamp(value, least, least + 255));
  }

  void check(const Drain &d) {
    Memory memory = d.opcode == Opcode::CopyL0CToGm   ? gm
                    : d.opcode == Opcode::CopyL0CToL1 ? l1
                                                      : ub;
    int64_t rows = d.target == UbTarget::split_m ? d.m / 2 : d.m;
    int64_t columns = d.target == UbTarget::split_n ? d.n / 2 : d.n;
    int64_t size = bytesOf(d.to), srcStride = 64 * (d.m + 1);
    int64_t line = std::array{columns * size, rows * size, rows * 32}[static_cast<int>(d.format)];
    int64_t stride = roundUp(line, 32) + (memory == gm ? 1 : 32);
    after = before;
    for (int64_t r = 0; r < d.m; ++r) {
      for (int64_t c = 0; c < d.n; ++c) {
        int64_t i = r % rows, j = c % columns;
        int64_t offset = 32 + std::array{i * stride + j * size, j * stride + i * size,
                                         j * size / 32 * stride + i * 32 +
                                             j * size % 32}[static_cast<int>(d.format)];
        Bytes &dst = after.of(memory, d.target == UbTarget::aiv1 || r >= rows || c >= columns);
        uint64_t value =
            convert(d, before.of(l0c).get(u32, c / 16 * srcStride + r * 64, c % 16), c);
        dst.set(d.to, offset, 0,
                d.atomic == Atomic::add ? sumOf(d.to, dst.get(d.to, offset), value) : value);
      }
    }
    EXPECT_TRUE(before.gives(command(d.opcode, at(32), at(0), d.to, d.from, d.m, d.n, srcStride,
                                     stride, d.format, 0, d.relu, d.quant,
                                     d.quant == Quant::tensor ? kTensorScale : at(kScales).bits(),
                                     memory == gm ? toOperand(d.atomic) : toOperand(d.target)),
                             after));
  }

  Drain randomDrain() {
    Drain d{random.oneOf({Opcode::CopyL0CToGm, Opcode::CopyL0CToL1, Opcode::CopyL0CToUb}),
            random.oneOf({i8, u8, i32, f16, bf16, f32, f8e4m3fn}),
            random.oneOf({f32, i32}),
            random.between(1, 40),
            random.between(1, random.oneOf({40, 300})),
            static_cast<FixpipeFormat>(random.between(0, 2)),
            random.between(0, 1) == 1,
            random.oneOf(
                {Quant::none, Quant::none, Quant::tensor, Quant::channel_l1, Quant::channel_gm})};
    if (d.opcode == Opcode::CopyL0CToGm && supportsAtomicAdd(d.to))
      d.atomic = random.oneOf({Atomic::none, Atomic::add});
    if (d.opcode == Opcode::CopyL0CToUb)
      d.target = static_cast<UbTarget>(random.between(0, 3));
    d.m = roundUp(d.m, d.target == UbTarget::split_m ? 2 : 1);
    d.n = roundUp(d.n, d.target == UbTarget::split_n ? 32 : 1);
    return d;
  }
};

TEST_F(Fixpipe, ConvertsAndLaysOut) {
  for (int64_t i = 0; i < 512; ++i)
    for (Memory memory : {gm, l1})
      before.of(memory).set(f32, kScales, i,
                            i % 2 == 0 ? 0x3F000000 : random.between(0xBE000000, 0xC0000000));
  for (int64_t i = 0; i < 1 << 14; ++i) {
    int64_t small = random.between(-600, 600);
    if (i % 3 != 0)
      before.of(l0c).set(f32, 0, i, i % 3 == 1 ? small : encodeFloat(f32, double(small)));
  }
  for (int trial = 0; trial < 300; ++trial)
    if (Drain d = randomDrain(); fixpipeConverts(d.to, d.from, d.quant != Quant::none))
      check(d);
}

TEST_F(Fixpipe, RoundsAroundEveryTieOfA16BitFloat) {
  constexpr int64_t kRows = 2048, kColumns = 16;
  for (DType type : {f16, bf16}) {
    for (int64_t nudge : {-1, 0, 1}) {
      for (int64_t bits = 0; bits < kRows * kColumns; ++bits) {
        double low = decodeFloat(type, bits), high = decodeFloat(type, bits + 1);
        double step = std::isinf(high) ? low - decodeFloat(type, bits - 1) : high - low;
        double tie = std::isinf(low) ? low : low + step / 2;
        before.of(l0c).set(f32, 0, bits, encodeFloat(f32, bits % 3 == 0 ? -tie : tie) + nudge);
      }
      check({Opcode::CopyL0CToGm, type, f32, kRows, kColumns});
    }
  }
}

} // namespace
} // namespace tlasim::sim::test
