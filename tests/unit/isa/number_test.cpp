#include "isa/address.h"
#include "isa/layout.h"
#include "isa/number.h"
#include "isa/scalar.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace tlasim::isa {
namespace {

using enum DType;

TEST(Floats, DecodeTheirLandmarks) {
  EXPECT_EQ(decodeFloat(f16, 0x7BFF), 65504);
  EXPECT_EQ(decodeFloat(f16, 0x0001), 0x1p-24);
  EXPECT_EQ(decodeFloat(f16, 0xFC00), -HUGE_VAL);
  EXPECT_EQ(decodeFloat(f8e4m3fn, 0x7E), 448);
  EXPECT_TRUE(std::isnan(decodeFloat(f8e4m3fn, 0x7F)));
  EXPECT_EQ(decodeFloat(f8e5m2, 0x7B), 57344);
  EXPECT_EQ(decodeFloat(f8e8m0, 0), 0x1p-127);
  EXPECT_EQ(decodeFloat(f4e2m1, 0xF), -6);
  EXPECT_EQ(decodeFloat(f4e1m2, 0x7), 1.75);
  for (uint32_t bits = 0; bits < 0x7F80; ++bits)
    ASSERT_EQ(decodeFloat(bf16, bits), std::bit_cast<float>(bits << 16));
}

/// Between any two neighbours, each mode must pick the side that its definition names.
TEST(Floats, RoundEveryGapAsEachModeSays) {
  using enum Rounding;
  for (DType type : {f16, bf16, f8e4m3fn, f8e5m2, f4e2m1, f4e1m2}) {
    uint64_t sign = 1U << (bitsOf(type) - 1);
    for (uint64_t low = 0; low + 1 < sign && std::isfinite(decodeFloat(type, low + 1)); ++low) {
      double below = decodeFloat(type, low);
      double gap = decodeFloat(type, low + 1) - below;
      uint64_t even = low + (low & 1);
      ASSERT_EQ(encodeFloat(type, below, ceil), low);
      ASSERT_EQ(encodeFloat(type, below + gap / 2, rint), even);
      ASSERT_EQ(encodeFloat(type, below + gap / 2, round), low + 1);
      ASSERT_EQ(encodeFloat(type, below + gap / 4, round), low);
      ASSERT_EQ(encodeFloat(type, below + gap * 3 / 4, rint), low + 1);
      ASSERT_EQ(encodeFloat(type, below + gap * 3 / 4, trunc), low);
      ASSERT_EQ(encodeFloat(type, below + gap / 4, odd), low | 1);
      ASSERT_EQ(encodeFloat(type, -below - gap / 4, floor), sign | (low + 1));
      ASSERT_EQ(encodeFloat(type, -below - gap / 4, ceil), sign | low);
    }
  }
}

TEST(Floats, OverflowAndSaturate) {
  EXPECT_EQ(encodeFloat(f16, 65520), 0x7C00U);
  EXPECT_EQ(encodeFloat(f16, 65519), 0x7BFFU);
  EXPECT_EQ(encodeFloat(f16, 1e30, Rounding::trunc), 0x7BFFU);
  EXPECT_EQ(encodeFloat(f16, -HUGE_VAL, Rounding::rint, true), 0xFBFFU);
  EXPECT_EQ(encodeFloat(f16, NAN, Rounding::rint, true), 0U);
  EXPECT_EQ(encodeFloat(f8e4m3fn, 1000), 0x7FU);
  EXPECT_EQ(encodeFloat(f4e2m1, 1000), 0x7U);
}

TEST(Casts, ToIntegersClampOrKeepTheLowBits) {
  auto fromF32 = [](DType to, float value, bool saturate) {
    return castElement(to, f32, std::bit_cast<uint32_t>(value), Rounding::round, saturate);
  };
  EXPECT_EQ(fromF32(u8, 257, false), 1U);
  EXPECT_EQ(fromF32(u8, 257, true), 255U);
  EXPECT_EQ(fromF32(i8, -2.5, false), 0xFDU);
  EXPECT_EQ(fromF32(i16, -HUGE_VALF, false), 0x8000U);
  EXPECT_EQ(fromF32(i32, NAN, false), 0U);
  EXPECT_EQ(castElement(u32, i16, 0xFFFF, Rounding::rint, false), 0U);
  // Through a double, 2^60 + 2^36 + 1 would round twice and come out as 2^60.
  EXPECT_EQ(castElement(f32, i64, (1ULL << 60) + (1ULL << 36) + 1, Rounding::rint, false),
            std::bit_cast<uint32_t>(0x1.000002p60F));
}

TEST(Scalars, FollowTheChipNotTheHost) {
  auto run = [](Opcode opcode, DType type, int64_t a, int64_t b) {
    std::array inputs{static_cast<int64_t>(type), a, b};
    return evaluate(opcode, inputs.data());
  };
  EXPECT_EQ(run(Opcode::Div, i32, -7, 2), -3);
  EXPECT_EQ(run(Opcode::Rem, i32, -7, 2), -1);
  EXPECT_EQ(run(Opcode::Div, i64, INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(run(Opcode::Div, i32, 1, 0), std::nullopt);
  EXPECT_EQ(run(Opcode::Add, i32, INT32_MAX, 1), INT32_MIN);
  EXPECT_EQ(run(Opcode::Shr, i8, -128, 100), -1);
  EXPECT_EQ(run(Opcode::Shl, u32, 1, 32), 0);
  EXPECT_EQ(run(Opcode::Max, u64, -1, 1), -1);
  EXPECT_EQ(run(Opcode::Max, f16, 0x8000, 0), 0);
  EXPECT_EQ(run(Opcode::Min, f16, 0x3C00, 0x7E00), 0x7FFF);
}

TEST(Layouts, PlaceElementsByTheirClosedFormulas) {
  const int64_t rows = 35;
  const int64_t columns = 70;
  for (DType type : {f32, f16, i8}) {
    int64_t c0 = elementsPerBlock(type);
    int64_t r16 = roundUp(rows, 16);
    auto offset = [&](LayoutTag tag, int64_t r, int64_t c) {
      return elementOffset(packedLayout<int64_t>(tag, type, {rows, columns}), type, {r, c});
    };
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c) {
        using enum LayoutTag;
        ASSERT_EQ(offset(ColumnMajor, r, c), c * rows + r);
        ASSERT_EQ(offset(zN, r, c), c / c0 * r16 * c0 + r * c0 + c % c0);
        ASSERT_EQ(offset(zNUnAlign, r, c), c / c0 * rows * c0 + r * c0 + c % c0);
        ASSERT_EQ(offset(nZ, r, c), r / c0 * roundUp(columns, 16) * c0 + c * c0 + r % c0);
        ASSERT_EQ(offset(zZ, r, c),
                  r / 16 * 16 * roundUp(columns, c0) + c / c0 * 16 * c0 + r % 16 * c0 + c % c0);
        ASSERT_EQ(offset(L0Clayout, r, c), c / 16 * r16 * 16 + r * 16 + c % 16);
        ASSERT_EQ(offset(RowMajorMxScaleA, r, c), r * columns + c);
        ASSERT_EQ(offset(RowMajorMxScaleB, r, c), r / 2 * 2 * columns + c * 2 + r % 2);
      }
    }
  }
}

TEST(Addresses, KeepTheirOwnerBelowItsStart) {
  Address before = Address::of(7, 16) + -48;
  EXPECT_EQ(before.owner(), 7);
  EXPECT_EQ(before.offset(), -32);
  EXPECT_EQ(Address(4096).owner(), Address::kNoOwner);
}

} // namespace
} // namespace tlasim::isa
