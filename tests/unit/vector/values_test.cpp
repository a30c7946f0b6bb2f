// Lane values on every Highway target, against the scalar instructions and number formats.

#include "bench.h"

#include "isa/number.h"
#include "isa/scalar.h"
#include "isa/type_rules.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tlasim::sim {
namespace {

using isa::DType;
using isa::Opcode;
using enum DType;
using Values = std::vector<uint64_t>;

constexpr std::array kTypes{i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32};

uint64_t lowBits(DType type, uint64_t bits) { return bits & ~0ULL >> (64 - isa::bitsOf(type)); }

/// Edge cases, then a mix of them, small numbers and random bits.
Values samples(DType type, size_t count, int seed) {
  uint64_t sign = 1ULL << (isa::bitsOf(type) - 1);
  Values edges{0, 1, 2, 7, 8, 16, 31, 32, 64, sign, sign - 1, sign + 1, lowBits(type, -1)};
  auto encode = [&](double value) {
    return isa::castElement(type, f32, std::bit_cast<uint32_t>(static_cast<float>(value)), {},
                            false);
  };
  for (double value : {1., .5, 2.5, 0x1p-14, 0x1p-126, 65504., 65520., 0x1p31, HUGE_VAL})
    edges.insert(edges.end(), {encode(value), encode(-value)});
  std::mt19937_64 random(seed);
  Values values(count);
  for (size_t i = 0; i < count; ++i) {
    uint64_t bits = random();
    // Each register of the second half has small numbers only, which some casts treat apart.
    uint64_t choice = i < count / 2 ? random() % 4 : 3;
    if (choice == 3)
      values[i] = encode(static_cast<double>(static_cast<int16_t>(bits)) / (4 << i % 8));
    else
      values[i] = choice == 0 ? edges[bits % edges.size()]
                              : lowBits(type, choice == 1 ? bits : bits & ~0ULL << (12 + i % 4));
  }
  return values;
}

/// All values of a type of up to 16 bits, else samples.
Values manyValues(DType type) {
  if (isa::bitsOf(type) > 16)
    return samples(type, 16384, 1);
  Values values(isa::bitsOf(type) == 16 ? 65536 : 256);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// Runs code that makes v2 from v0 and v1, over whole registers of values.
Values map(const std::string &code, int64_t width, const Values &a, const Values &b) {
  constexpr int64_t kChunk = 65536;
  int64_t bytes = std::min(kChunk, std::ssize(a) * width), count = bytes / width;
  Bench bench(fmt::format("for r3, 0, {}, 256\nvload v0, u8, norm, r3\nadd r4, i64, r3, {}\n"
                          "vload v1, u8, norm, r4\n{}\nvstore u8, norm, r3, v2\nend",
                          bytes, kChunk, code));
  Values results;
  for (int64_t first = 0; first < std::ssize(a); first += count) {
    for (int64_t i = 0; i < count; ++i) {
      bench.put(i * width, width, a[first + i]);
      bench.put(kChunk + i * width, width, b[first + i]);
    }
    bench.run();
    for (int64_t i = 0; i < count; ++i)
      results.push_back(bench.get(i * width, width));
  }
  return results;
}

void expectMap(const std::string &code, int64_t width, const Values &a, const Values &b,
               const Values &expected) {
  onEachTarget([&] {
    Values results = map(code, width, a, b);
    size_t i = std::ranges::mismatch(results, expected).in1 - results.begin();
    ASSERT_EQ(i, expected.size()) << fmt::format(
        "{}: element {}, {:#x} and {:#x} give {:#x}, not {:#x}", code, i, a[i], b[i], results[i],
        expected[i]);
  });
}

uint64_t flush(DType type, uint64_t bits) {
  double value = isa::decodeFloat(type, bits);
  return std::fabs(value) < (type == f16 ? 0x1p-14 : 0x1p-126) ? isa::encodeFloat(type, value * 0)
                                                               : bits;
}

uint64_t reference(std::string_view name, DType type, uint64_t a, uint64_t b) {
  Opcode opcode = *isa::findOpcode(name);
  bool flushes = isa::isFloat(type) && (opcode == Opcode::Div || opcode >= Opcode::Exp);
  auto treat = [&](uint64_t bits) { return flushes ? flush(type, bits) : bits; };
  std::array<int64_t, 3> inputs{static_cast<int64_t>(type), isa::toRegister(type, treat(a)),
                                isa::toRegister(type, treat(b))};
  return treat(lowBits(type, isa::evaluate(opcode, inputs.data()).value_or(-1)));
}

bool exists(const std::string &name, DType type) {
  return isa::supportsType(*isa::findOpcode(name), type);
}

TEST(Lanes, BinaryOperationsMatchTheScalarOnes) {
  for (std::string name :
       {"add", "sub", "mul", "div", "min", "max", "and", "or", "xor", "shl", "shr"})
    for (DType type : kTypes) {
      if (!exists(name, type))
        continue;
      Values a = samples(type, 16384, 1), b = samples(type, 16384, 2), expected;
      for (size_t i = 0; i < a.size(); ++i)
        expected.push_back(reference(name, type, a[i], b[i]));
      expectMap(fmt::format("v{} v2, {}, v0, v1", name, nameOf(type)), isa::bytesOf(type), a, b,
                expected);
    }
}

TEST(Lanes, ScalarFormsZeroTheLanesOutsideTheMask) {
  for (std::string name : {"add", "mul", "min", "max", "shl", "shr"})
    for (DType type : kTypes) {
      if (!exists(name, type))
        continue;
      Values a = samples(type, 512, 1), expected;
      uint64_t b = isa::isFloat(type) ? isa::encodeFloat(type, -1.5) : 3;
      for (size_t i = 0; i < a.size(); ++i)
        expected.push_back(i % isa::lanesOf(type) < 19 ? reference(name, type, a[i], b) : 0);
      expectMap(fmt::format("ptail p0, {1}, 19\nv{0}s v2, {1}, v0, {2}, p0", name, nameOf(type), b),
                isa::bytesOf(type), a, a, expected);
    }
  expectMap("mov r5, 257\nvshls v2, u8, v0, r5", 1, Values(256, 1), Values(256), Values(256, 0));
}

TEST(Lanes, UnaryOperationsMatchTheScalarOnes) {
  for (std::string name : {"neg", "abs", "not", "sqrt"})
    for (DType type : kTypes) {
      if (!exists(name, type))
        continue;
      Values a = manyValues(type), expected;
      for (uint64_t value : a)
        expected.push_back(reference(name, type, value, 0));
      expectMap(fmt::format("v{} v2, {}, v0", name, nameOf(type)), isa::bytesOf(type), a, a,
                expected);
    }
}

TEST(Lanes, ExpAndLogAreWithinOneUlpAndTheSameOnEveryTarget) {
  for (std::string name : {"exp", "log"})
    for (DType type : {f16, bf16, f32}) {
      std::string code = fmt::format("v{} v2, {}, v0", name, nameOf(type));
      Values a = manyValues(type);
      for (uint64_t i = 0; type == f32 && i < 16; ++i) { // where exp underflows and overflows
        a[i] = 0xC2AEAC48 + i;
        a[16 + i] = 0x42B17210 + i;
      }
      Values results = map(code, isa::bytesOf(type), a, a);
      expectMap(code, isa::bytesOf(type), a, a, results);
      for (size_t i = 0; i < a.size(); ++i) {
        double x = isa::decodeFloat(type, flush(type, a[i]));
        double exact = name == "exp" ? std::exp(x) : std::log(x);
        auto rounded = [&](isa::Rounding way) {
          return flush(type, isa::encodeFloat(type, exact, way));
        };
        bool isNear = std::isfinite(isa::decodeFloat(type, rounded(isa::Rounding::rint))) &&
                      (results[i] == rounded(isa::Rounding::floor) ||
                       results[i] == rounded(isa::Rounding::ceil));
        ASSERT_TRUE(isNear || results[i] == rounded(isa::Rounding::rint)) << code << " of " << x;
      }
    }
}

TEST(Lanes, ComparisonsOfNaNHoldOnlyForNotEqual) {
  using enum isa::Comparison;
  for (isa::Comparison test : {eq, ne, lt, le, gt, ge})
    for (DType type : kTypes) {
      Values a = samples(type, 8192, 1), b = samples(type, 8192, 2), expected;
      for (size_t i = 0; i < a.size(); ++i) {
        std::array<int64_t, 4> inputs{static_cast<int64_t>(type),
                                      static_cast<int64_t>(test == ne ? eq : test),
                                      isa::toRegister(type, a[i]), isa::toRegister(type, b[i])};
        bool holds = (*isa::evaluate(Opcode::Cmp, inputs.data()) != 0) != (test == ne);
        expected.push_back(holds && i % isa::lanesOf(type) % 3 == 0 ? lowBits(type, ~a[i]) : a[i]);
      }
      expectMap(fmt::format("pset p0, {0}, M3\nvcmp p0, {0}, {1}, v0, v1, p0\nvnot v2, {0}, v0\n"
                            "vselect v2, {0}, v2, v0, p0",
                            nameOf(type), nameOf(test)),
                isa::bytesOf(type), a, b, expected);
    }
}

void expectCast(DType to, DType from, isa::Rounding rounding, bool saturate, int slot) {
  int toBits = isa::bitsOf(to), fromBits = isa::bitsOf(from), wide = std::max(toBits, fromBits);
  int sourceShift = fromBits < wide ? slot * fromBits : 0;
  Values a = manyValues(from), expected;
  // The last lane is masked off on every second run.
  int64_t lanes = isa::kVectorBytes * 8 / wide, enabled = lanes - (saturate ? 1 : 0);
  for (int64_t i = 0; i < std::ssize(a); ++i) {
    uint64_t result =
        i % lanes < enabled ? isa::castElement(to, from, a[i], rounding, saturate) : 0;
    expected.push_back(result << (toBits < wide ? slot * toBits : 0));
    a[i] = a[i] << sourceShift | ~(lowBits(from, -1) << sourceShift);
  }
  expectMap(fmt::format("ptail p0, {1}, {5}\nvcast v2, {0}, {1}, v0, p0, {2}, {3:d}, {4}",
                        nameOf(to), nameOf(from), nameOf(rounding), saturate, slot,
                        enabled * wide / fromBits),
            wide / 8, a, a, expected);
}

TEST(Casts, GiveTheBitsOfTheScalarConversion) {
  for (auto from = i8; from <= f8e8m0; from = static_cast<DType>(static_cast<int>(from) + 1))
    for (auto to = i8; to <= f8e8m0; to = static_cast<DType>(static_cast<int>(to) + 1)) {
      bool rounds = from == f32 || (to == f32 && from == i32);
      for (int way = 0; isa::isNativeCast(to, from) && way < (rounds ? 12 : 2); ++way)
        expectCast(to, from, static_cast<isa::Rounding>(rounds ? way / 2 : 1), way % 2 != 0,
                   (way / 2 + way) % isa::castSlots(to, from));
    }
}

TEST(Casts, FourBitElementsMoveInPairs) {
  // 1.5 and -6 are 0x3FC0 and 0xC0C0 as bf16, and 0x3 and 0xF as e2m1.
  Values wide(64, 0xC0C03FC0), narrow(64, 0xF30000);
  expectMap("vcast dst=v2, to=f4e2m1, from=bf16, a=v0, slot=2", 4, wide, wide, narrow);
  expectMap("vcast dst=v2, to=bf16, from=f4e2m1, a=v0, slot=2", 4, narrow, narrow, wide);
}

/// Samples whose registers are by turns of all kinds and of small numbers.
Values reductionInputs(DType type) { return samples(type, 32 * isa::lanesOf(type), 3); }

TEST(Reductions, SumIsATreeOverAdjacentPairs) {
  for (DType type : kTypes) {
    Values a = reductionInputs(type), expected(a.size());
    DType total = type == i16 || type == u16 ? i32 : type;
    for (size_t first = 0, lanes = isa::lanesOf(type); first < a.size(); first += lanes) {
      Values level(lanes);
      for (size_t i = 0; i < lanes - 3; ++i)
        level[i] = isa::toRegister(type, a[first + i]);
      for (size_t pairs = lanes / 2; pairs > 0; pairs /= 2)
        for (size_t i = 0; i < pairs; ++i)
          level[i] = reference("add", total, level[2 * i], level[2 * i + 1]);
      expected[first] = lowBits(type, level[0]);
      expected[first + 1] = total == type ? 0 : level[0] >> 16;
    }
    expectMap(fmt::format("ptail p0, {0}, {1}\nvreduce_add v2, {0}, v0, p0", nameOf(type),
                          isa::lanesOf(type) - 3),
              isa::bytesOf(type), a, a, expected);
  }
}

TEST(Reductions, ExtremesComeWithTheirFirstIndex) {
  for (std::string name : {"max", "min"})
    for (DType type : kTypes) {
      Values a = reductionInputs(type), expected(a.size());
      for (size_t first = 0, lanes = isa::lanesOf(type); first < a.size(); first += lanes)
        for (size_t i = 1; i < lanes - 3; ++i) {
          uint64_t best =
              reference(name, type, i == 1 ? a[first + i] : expected[first], a[first + i]);
          if (i == 1 || best != expected[first])
            expected[first + 1] = i;
          expected[first] = best;
        }
      expectMap(fmt::format("ptail p0, {1}, {2}\npset p1, {1}, VL1\npxor p0, p0, p1\n"
                            "vreduce_{0} v2, {1}, v0, p0",
                            name, nameOf(type), isa::lanesOf(type) - 3),
                isa::bytesOf(type), a, a, expected);
    }
}

TEST(Reductions, NoLanesGiveAnInfinity) {
  Values ones(64, 0x3F800000), expected(64);
  expected[0] = 0xFF800000;
  expectMap("pset p0, f32, ALLF\nvreduce_max v2, f32, v0, p0", 4, ones, ones, expected);
}

TEST(Lanes, ArangeCountsFromTheBase) {
  for (DType type : kTypes) {
    int64_t lanes = isa::lanesOf(type);
    Values up, zeros(lanes);
    for (int64_t i = 0; i < lanes; ++i)
      up.push_back(isa::isFloat(type) ? isa::encodeFloat(type, static_cast<double>(i + 5))
                                      : lowBits(type, i + 5));
    std::string code = fmt::format("varange v2, {}, {}", nameOf(type), up[0]);
    expectMap(code + ", 0", isa::bytesOf(type), zeros, zeros, up);
    expectMap(code + ", 1", isa::bytesOf(type), zeros, zeros, {up.rbegin(), up.rend()});
  }
}

} // namespace
} // namespace tlasim::sim
