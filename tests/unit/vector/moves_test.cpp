// Loads, stores, shuffles and masks, for each lane width on every Highway target.

#include "bench.h"

namespace tlasim::sim {
namespace {

constexpr int64_t kOut = 4096;
constexpr int64_t kZero = -1, kUntouched = -2;

/// Runs code over random bytes, planned and at once. `sourceOf(i, lanes)` says which input element
/// must arrive as element i of the 1024 bytes at r0. T is the element type, v0 and v1 hold the
/// first two registers of the input, and p0 has every third of the first 20 lanes and lanes 20
/// to 29.
void expectMove(std::string_view code, const std::function<int64_t(int64_t, int64_t)> &sourceOf,
                const std::vector<int64_t> &widths = {1, 2, 4, 8}) {
  for (int64_t width : widths) {
    std::string body = fmt::format("vload v0, T, norm, 0\nvload v1, T, norm, 256\npset p0, T, M3\n"
                                   "ptail p1, T, 20\npnot p1, p1\nptail p2, T, 30\n"
                                   "por p0, p0, p1, p2\n{}",
                                   code);
    for (size_t at = body.find(" T,"); at != std::string::npos; at = body.find(" T,"))
      body.replace(at + 1, 1, fmt::format("u{}", 8 * width));
    SCOPED_TRACE(body);
    onEachTarget([&] {
      for (bool atOnce : {false, true}) {
        Bench bench(body);
        bench.scramble(2 * kOut);
        std::vector<uint64_t> expected, results;
        std::set<int64_t> written;
        for (int64_t i = 0; i < 1024 / width; ++i) {
          int64_t source = sourceOf(i, 256 / width);
          int64_t from = source == kUntouched ? kOut + i * width : source * width;
          expected.push_back(source == kZero ? 0 : bench.get(from, width));
          for (int64_t byte = 0; source != kUntouched && byte < width; ++byte)
            written.insert(kOut + i * width + byte);
        }
        Bench::Arguments arguments{kOut, kOut + 256};
        Bench::Call call = atOnce ? bench.runNow(arguments) : bench.run(arguments);
        for (int64_t i = 0; i < 1024 / width; ++i)
          results.push_back(bench.get(kOut + i * width, width));
        ASSERT_EQ(results, expected);
        ASSERT_EQ(bytesOf(call->footprint, AccessKind::Write), written);
      }
    });
  }
}

/// The same for code that leaves its results in v0, or in v0 and v1.
void expectRegisters(int64_t count, std::string code,
                     const std::function<int64_t(int64_t, int64_t)> &sourceOf,
                     const std::vector<int64_t> &widths = {1, 2, 4, 8}) {
  for (int64_t i = 0; i < count; ++i)
    code += fmt::format("\nvstore T, norm, r{0}, v{0}", i);
  expectMove(
      code, [&](int64_t i, int64_t n) { return i < count * n ? sourceOf(i, n) : kUntouched; },
      widths);
}

bool inP0(int64_t lane) { return lane < 30 && (lane >= 20 || lane % 3 == 0); }

#define SOURCE(expression) [](int64_t i, int64_t n) -> int64_t { return expression; }

TEST(Loads, Distributions) {
  expectRegisters(1, "vload v0, T, unaligned, 8", SOURCE(i + n / 32));
  expectRegisters(1, "vload v0, T, broadcast, 8", SOURCE(n / 32));
  expectRegisters(1, "vload v0, T, upsample, 0", SOURCE(i / 2));
  expectRegisters(1, "vload v0, T, unpack, 0", SOURCE(i % 2 == 0 ? i / 2 : kZero), {1, 2, 4});
  expectRegisters(1, "vload v0, T, element_to_block, 0", SOURCE(i / (n / 8)));
  expectRegisters(1, "vload v0, T, block, 32", SOURCE(n / 8 + i % (n / 8)));
  expectRegisters(1, "vload_blocks v0, 0, 96", SOURCE(i + i / (n / 8) * (n / 4)));
  expectRegisters(2, "vload_pair v0, v1, T, 0", SOURCE(i % n * 2 + i / n));
}

TEST(Loads, GatherReadsOnlyTheLanesOfTheMask) {
  expectRegisters(1, "varange v1, i32, 2, 1\nvgather v0, T, 0, v1, p0",
                  SOURCE(inP0(i) ? 65 - i : kZero));
}

TEST(Shuffles, ResultsMayOverwriteTheInputs) {
  expectRegisters(2, "vinterleave v0, v1, T, v0, v1", SOURCE(i / 2 + i % 2 * n));
  expectRegisters(2, "vdeinterleave v0, v1, T, v0, v1", SOURCE(i % n * 2 + i / n));
  expectRegisters(1, "vbroadcast v0, T, v0, p0", SOURCE(inP0(i) ? 0 : kZero));
  expectRegisters(1, "vselect v0, T, v0, v1, p0", SOURCE(inP0(i) ? i : n + i));
  expectRegisters(1, "vsqueeze v0, T, v0, p0", SOURCE(i < 7 ? 3 * i : (i < 17 ? i + 13 : kZero)));
}

TEST(Registers, StartAsZeroAndSurviveSpills) {
  expectRegisters(1, "vor v0, T, v9, v9", SOURCE(kZero));
  expectRegisters(1, "vspill 1, v1\nvmov v1, v0\nvreload v0, 1", SOURCE(n + i));
  expectMove("pspill 0, p0\npmov p0, p6\npreload p3, 0\nvstore T, norm, r0, v0, p3",
             SOURCE(inP0(i) ? i : kUntouched));
}

TEST(Stores, WriteExactlyTheLanesOfTheMask) {
  expectMove("vstore T, norm, r0, v0, p0", SOURCE(inP0(i) ? i : kUntouched));
  expectMove("vstore T, first_element, r0, v1, p6", SOURCE(i == 0 ? n : kUntouched));
  expectMove("ptail p3, u32, 37\nvstore T, pack_b32, r0, v0, p3",
             SOURCE(i < 37 ? 2 * i : kUntouched), {2});
  expectMove("pset p3, u16, M3\nvstore T, pack_b16, r0, v0, p3",
             SOURCE(i < 128 && i % 3 == 0 ? 2 * i : kUntouched), {1});
  auto blocks = [](bool (*enabled)(int64_t)) {
    return [=](int64_t i, int64_t n) {
      int64_t block = i / (n / 8), lane = block / 3 * (n / 8) + i % (n / 8);
      return block % 3 == 0 && lane < n && enabled(lane) ? lane : kUntouched;
    };
  };
  expectMove("vstore_blocks T, r0, 96, v0", blocks([](int64_t) { return true; }));
  expectMove("vstore_blocks T, r0, 96, v0, p0", blocks(inP0));
  expectMove("vstore_blocks T, r0, 96, v0, p2", blocks([](int64_t lane) { return lane < 30; }));
}

TEST(Masks, Patterns) {
  auto expectPattern = [](std::string_view name, bool (*enabled)(int64_t, int64_t)) {
    expectMove(fmt::format("pset p3, T, {}\nvstore T, norm, r0, v0, p3", name),
               [=](int64_t i, int64_t n) { return i < n && enabled(i, n) ? i : kUntouched; });
  };
  expectPattern("ALLF", [](int64_t, int64_t) { return false; });
  expectPattern("VL3", [](int64_t i, int64_t) { return i < 3; });
  expectPattern("VL8", [](int64_t i, int64_t) { return i < 8; });
  expectPattern("VL128", [](int64_t i, int64_t) { return i < 128; });
  expectPattern("M4", [](int64_t i, int64_t) { return i % 4 == 0; });
  expectPattern("H", [](int64_t i, int64_t n) { return i < n / 2; });
  expectPattern("Q", [](int64_t i, int64_t n) { return i < n / 4; });
  expectMove("pset p3, u32, ALL\nvstore T, norm, r0, v0, p3",
             SOURCE(i < n && i % 2 == 0 ? i : kUntouched), {2});
  expectMove("ptail p3, T, -4\nvstore T, norm, r0, v0, p3", SOURCE(kUntouched));
}

TEST(Masks, LogicOnLoadedBits) {
  onEachTarget([] {
    Bench bench("pload p0, 0\npload p1, 32\nptail p2, u16, 40\npnot p3, p0\npxor p2, p3, p1, p2\n"
                "pstore 64, p2\npand p0, p0, p1\npstore 96, p0");
    bench.scramble(64);
    bench.run();
    std::array<uint64_t, 4> tail{0x5555555555555555, 0x5555};
    for (int64_t i = 0; i < 4; ++i) {
      uint64_t a = bench.get(8 * i, 8), b = bench.get(32 + 8 * i, 8);
      EXPECT_EQ(bench.get(64 + 8 * i, 8), (~a ^ b) & tail[i]);
      EXPECT_EQ(bench.get(96 + 8 * i, 8), a & b);
    }
  });
}

} // namespace
} // namespace tlasim::sim
