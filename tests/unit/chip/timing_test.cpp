// Routes, shared rates and L2, against closed formulas from the chip file.
#include "bench.h"

#include <fmt/core.h>

#include <cmath>

namespace tlasim::sim {
namespace {

using models::Route;
using traces::L2State;

constexpr int64_t kMib = 1 << 20;

/// The default part's own routes and memory, without its launch cost.
struct TimingBench : Bench {
  explicit TimingBench(const std::string &text, int64_t blocks = 1, int64_t bytes = kMib,
                       L2State l2 = L2State::warm)
      : Bench(text, blocks, bytes / 4) {
    chip.routes = models::defaultChip(chip.arch).routes;
    chip.hbm = models::defaultChip(chip.arch).hbm;
    launch.l2 = l2;
    options = {.timingOnly = true, .check = false};
  }
  double cycles() { return static_cast<double>(runCleanly().cycles - kFirstCycle); }
};

const models::Chip &chip = models::defaultChip(isa::Arch::dav3510);

std::string repeated(const std::string &line, int times) {
  return fmt::format("for r9, 0, {}, 1\n{}\nend\n", times, line);
}

/// Each block moves its own `bytes` of a tensor, in copies of 64 KiB.
std::string sweep(int64_t bytes, bool writes = false) {
  return fmt::format("mul r3, i64, r2, {0}\nadd r3, i64, r3, {1}\nfor r5, 0, {0}, 65536\n"
                     "add r6, i64, r3, r5\n{2}, 1, 65536, type=i32\nend\n",
                     bytes, writes ? "r1" : "r0", writes ? "copy_ub2gm r6, 0" : "copy_gm2ub 0, r6");
}

double cyclesAt(double gbPerSecond, double bytes) { return chip.cyclesOfNs(bytes / gbPerSecond); }

TEST(Route, EachHasTheLatencyAndPeakRateOfTheChipFile) {
  struct Case {
    Route route;
    std::string program, copy;
    double bytes = 4096;
  };
  const Case cases[] = {
      {Route::gm_to_l1, kCube, "copy_gm2l1 0, r0, 1, 4096"},
      {Route::gm_to_ub, kVector, "copy_gm2ub 0, r0, 1, 4096, type=i32"},
      {Route::ub_to_gm, kVector, "copy_ub2gm r1, 0, 1, 4096, type=i32"},
      {Route::l0c_to_gm, kCube, "copy_l0c2gm r1, 0, i32, i32, 32, 32, 2048, 128, nd"},
      {Route::l1_to_l0, kCube, "copy_l12l0a 0, 0, f16, 8, 1, 4096, 4096"},
      {Route::l1_to_scales, kCube, "copy_l12l0a_mx 0, 0, 4, 8, 256", 1024},
      {Route::l0c_to_l1, kCube, "copy_l0c2l1 0, 0, f16, f32, 32, 64, 2048, 1024, nz"},
      {Route::l0c_to_ub, kCube, "copy_l0c2ub 0, 0, f32, f32, 32, 32, 2048, 128, nd"},
      {Route::ub_to_l1, kVector, "copy_ub2l1 0, 0, 1, 4096"},
      {Route::fill_l1, kCube, "fill_l1 0, 1, 4096"},
  };
  static_assert(std::size(cases) == models::kRouteCount);
  for (const auto &[route, program, copy, bytes] : cases) {
    const models::RouteTiming &timing = chip.route(route);
    double hold = timing.startCycles + std::ceil(bytes / timing.bytesPerCycle);
    EXPECT_EQ(TimingBench(program + copy).cycles(), hold + timing.latencyCycles) << copy;
    EXPECT_EQ(TimingBench(program + repeated(copy, 100)).cycles(),
              1 + 100 * hold + timing.latencyCycles)
        << copy;
  }
}

TEST(Dma, AMissAddsTheLatencyOfHbm) {
  std::string text = kVector + "copy_gm2ub 0, r0, 1, 4096, type=i32";
  EXPECT_EQ(TimingBench(text, 1, kMib, L2State::cold).cycles() - TimingBench(text).cycles(),
            chip.hbm.latencyCycles);
}

TEST(Dma, ShortRowsCostWholeSectorsAndARoundTripForEachRequest) {
  TimingBench bench(kVector + "copy_gm2ub 0, r0, 512, 32, 1024, 32, type=i32");
  const models::RouteTiming &route = chip.route(Route::gm_to_ub);
  double fixed = route.startCycles + route.latencyCycles;
  bench.chip.dma.requestsInFlight = 1e6;
  EXPECT_NEAR(bench.cycles(), fixed + 512 * chip.l2.sectorBytes / route.bytesPerCycle, 4);
  bench.chip.dma.requestsInFlight = 8;
  EXPECT_EQ(bench.cycles(), fixed + 512.0 / 8 * route.latencyCycles);
  models::overrideValues(bench.chip, {"dma.requests_run_ahead=1"});
  EXPECT_EQ(bench.cycles(), 512.0 / 8 * route.latencyCycles);
}

TEST(Dma, RequestsWaitOnlyOnceThePlacesAreTaken) {
  auto cycles = [](int copies) {
    TimingBench bench(kVector + repeated("copy_gm2ub 0, r0, 8, 128, 1024, 128, type=i32", copies));
    models::overrideValues(bench.chip, {"dma.requests_in_flight=32", "dma.requests_run_ahead=1"});
    bench.chip.routes[static_cast<int>(Route::gm_to_ub)] = {128, 2, 1000};
    return bench.cycles();
  };
  EXPECT_EQ(cycles(2) - cycles(1), 2 + 8);
  EXPECT_EQ(cycles(80) - cycles(40), 40 * 8 / 32 * 1000);
}

TEST(Dma, RowsThatAreCutFromTheirStartNeedMoreRequestsWhenUnaligned) {
  struct Case {
    bool toFractals;
    int start, rowBytes, pitch;
    /// For 8 rows: when cut at lines, and when cut from the row's start.
    int atLines, fromStart;
  };
  const Case cases[] = {
      {false, 0, 2048, 4096, 8 * 4, 8 * 4},
      {false, 32, 2048, 4096, 8 * 5, 8 * 8},
      {false, 128, 128, 4096, 8, 8},
      {false, 448, 128, 4096, 8 * 2, 8 * 2},
      {true, 0, 512, 4096, 8, 8},
      {true, 256, 512, 4096, 8 * 2, 8 * 2},
      {true, 128, 512, 4096, 8 * 2, 8 * 4},
      {true, 2, 512, 4096, 8 * 2, 8 * 8},
      {true, 0, 512, 640, 2 + 6 * 2, 8 * 4},
      {true, 0, 128, 128, 2, 2},
      {true, 0, 384, 384, 6, 8 * 3},
  };
  for (const auto &[toFractals, start, rowBytes, pitch, atLines, fromStart] : cases) {
    std::string copy =
        toFractals ? fmt::format("copy_gm2l1_nd2nz 0, r0, f16, 8, {}, {}, 512", rowBytes / 2, pitch)
                   : fmt::format("copy_gm2l1 0, r0, 8, {0}, {1}, {0}", rowBytes, pitch);
    TimingBench bench(fmt::format("{}add r0, i64, r0, {}\n{}", kCube, start, copy));
    // With one place, each request takes a round trip of its own.
    models::overrideValues(bench.chip, {"dma.requests_in_flight=1", "dma.requests_run_ahead=1",
                                        "route.gm_to_l1.latency_cycles=1000"});
    EXPECT_EQ(bench.cycles(), 1 + 1000 * atLines) << copy << " from " << start;
    models::overrideValues(bench.chip, {"dma.cuts_from_row_start=1"});
    EXPECT_EQ(bench.cycles(), 1 + 1000 * fromStart) << copy << " from " << start;
  }
}

TEST(L2, ServesAPieceThatStraddlesTwoLinesTwice) {
  TimingBench bench(kVector + "add r0, i64, r0, 32\n" + sweep(kMib / 2), 64, 33 * kMib);
  models::overrideValues(bench.chip, {"dma.cuts_from_row_start=1", "dma.requests_in_flight=1e6"});
  double twice = cyclesAt(chip.l2.gbPerSecond, 2 * 32 * kMib);
  EXPECT_NEAR(bench.cycles(), twice, 0.02 * twice);
}

TEST(L2, AMissFillsItsSectorOrItsWholeLine) {
  auto cycles = [](const std::string &text, int fillsLines, const std::string &setting) {
    TimingBench bench(kVector + text, 1, kMib, L2State::cold);
    models::overrideValues(bench.chip, {fmt::format("l2.fills_whole_lines={}", fillsLines),
                                        "hbm.row_bytes=0", "dma.requests_in_flight=1e6", setting});
    return bench.cycles();
  };
  std::string column = "copy_gm2ub 0, r0, 64, 128, 512, 128, type=i32\npipe_barrier ALL\n";
  std::string two = column + "add r0, i64, r0, 128\n" + column;
  for (auto [fillsLines, misses, rowBytes] : {std::array{0, 2, 128}, std::array{1, 1, 512}}) {
    EXPECT_EQ(cycles(two, fillsLines, "hbm.latency_cycles=1100") -
                  cycles(two, fillsLines, "hbm.latency_cycles=1000"),
              100 * misses);
    double fromHbm = cyclesAt(1, 64 * rowBytes);
    EXPECT_NEAR(cycles(column, fillsLines, "hbm.gb_per_s=1"), fromHbm, 0.05 * fromHbm);
  }
}

TEST(Dma, OnlySoManyCopiesAreInFlight) {
  auto cycles = [](int copies) {
    TimingBench bench(kVector + repeated("copy_gm2ub 0, r0, 1, 128, type=i32", copies));
    bench.chip.dma.copiesInFlight = 2;
    bench.chip.dma.requestsInFlight = 1e6;
    bench.chip.routes[static_cast<int>(Route::gm_to_ub)] = {128, 9, 1000};
    return bench.cycles();
  };
  EXPECT_EQ(cycles(40) - cycles(20), 10 * (9 + 1 + 1000));
}

TEST(Dma, AnUnalignedRowSlowsFixpipe) {
  // Rows of 1 KiB that start 64 bytes into a sector touch 9 sectors.
  TimingBench bench(kCube + "add r1, i64, r1, 64\n"
                            "copy_l0c2gm r1, 0, i32, i32, 64, 256, 4096, 2048, nd");
  const models::RouteTiming &route = chip.route(Route::l0c_to_gm);
  EXPECT_NEAR(bench.cycles() - route.startCycles - route.latencyCycles,
              64 * 9 * 128 / route.bytesPerCycle * route.unalignedFactor, 6);
}

TEST(Sharing, TwoVectorCoresShareAPort) {
  EXPECT_NEAR(TimingBench(kVector + sweep(4 * kMib), 2, 8 * kMib).cycles(),
              8 * kMib / chip.dma.pairBytesPerCycle, 700);
}

TEST(Sharing, AllCoresShareHbmAndL2) {
  TimingBench bench(kVector + sweep(kMib), 64, 64 * kMib, L2State::cold);
  double cold = cyclesAt(chip.hbm.gbPerSecond, 64 * kMib);
  EXPECT_NEAR(bench.cycles(), cold, 0.02 * cold);
  bench.launch.l2 = L2State::warm;
  double warm = cyclesAt(chip.l2.gbPerSecond, 64 * kMib);
  EXPECT_NEAR(bench.cycles(), warm, 0.02 * warm);
}

TEST(Sharing, HitsAndMissesTakeTurns) {
  // Even blocks read, and miss. Odd ones write, which needs nothing from HBM.
  TimingBench bench(kVector + "rem r4, i64, r2, 2\nfor r7, 0, r4, 1\n" + sweep(3 * kMib, true) +
                        "end\nfor r7, r4, 1, 1\n" + sweep(kMib) + "end",
                    64, 192 * kMib, L2State::cold);
  bench.chip.dma.pairBytesPerCycle = 1e6;
  double sum = cyclesAt(chip.hbm.gbPerSecond, 32 * kMib) + cyclesAt(chip.l2.gbPerSecond, 96 * kMib);
  EXPECT_NEAR(bench.cycles(), sum, 0.03 * sum);
}

TEST(L2, ATileThatIsStillOnItsWayIsNoQuickerThanAMiss) {
  // Block 1 asks second, and then has work of its own.
  std::string text = kCube + "copy_gm2l1 0, r0, 1, 4096\npipe_barrier ALL\n"
                             "for r4, 0, r2, 1\nfill_l1 0, 1, 4096\nend";
  TimingBench cold(text, 2, kMib, L2State::cold), warm(text, 2);
  cold.chip.hbm.latencyCycles = 1000;
  cold.chip.dma.requestsInFlight = 1e6;
  EXPECT_EQ(cold.cycles() - warm.cycles(), 1000);
}

TEST(L2, HitsOnlyWhatFits) {
  auto missedOnSecondPass = [](int64_t bytes) {
    TimingBench bench(kVector + repeated(sweep(bytes), 2), 1, bytes, L2State::cold);
    bench.chip.l2.mib = 4;
    Result result = bench.runCleanly();
    EXPECT_EQ(result.l2HitBytes + result.l2MissBytes, 2 * bytes);
    return result.l2MissBytes - bytes;
  };
  EXPECT_EQ(missedOnSecondPass(4 * kMib), 0);
  EXPECT_EQ(missedOnSecondPass(5 * kMib), 5 * kMib);
}

TEST(L2, KeepsWhatIsUsedOftenForAnyLengthOfRun) {
  // Each copy starts a generation, so their numbers run out on the way.
  TimingBench bench(kVector + R"(
    for r4, 0, 40000, 1
      copy_gm2ub 0, r1, 1, 2048, type=i32
      rem r5, i64, r4, 1024
      mul r5, i64, r5, 2048
      add r5, i64, r5, r0
      copy_gm2ub 0, r5, 1, 2048, type=i32
    end)",
                    1, 2 * kMib, L2State::cold);
  bench.chip.l2.mib = 1;
  EXPECT_EQ(bench.runCleanly().l2HitBytes, 39999 * 2048);
}

TEST(L2, WritesBackOnlyWhatItEvicts) {
  TimingBench bench(kVector + sweep(kMib, true), 16, 16 * kMib, L2State::cold);
  double unlimited = bench.cycles();
  bench.chip.hbm.gbPerSecond = 10;
  EXPECT_EQ(bench.cycles(), unlimited);
  bench.chip.l2.mib = 4;
  double expected = cyclesAt(10, 12 * kMib * chip.hbm.writeFactor);
  EXPECT_NEAR(bench.cycles(), expected, 0.01 * expected);
}

TEST(L2, IsSharedByAliasesAndIgnoresHostAlignment) {
  TimingBench bench(kVector + "copy_gm2ub 0, r0, 1, 4096, type=i32\n"
                              "copy_gm2ub 4096, r1, 1, 4096, type=i32",
                    1, kMib, L2State::cold);
  std::span<std::byte> x = bench.launch.arguments[0].data;
  for (size_t shift : {0, 4, 100}) {
    bench.launch.arguments[0].data = x.subspan(shift, 8192);
    bench.launch.arguments[1].data = x.subspan(shift + 1024, 8192);
    EXPECT_EQ(bench.runCleanly().l2MissBytes, 4096 + 1024);
  }
}

TEST(L2, StartsFromWhatWasKept) {
  TimingBench bench(kVector + sweep(kMib), 1, kMib, L2State::keep);
  bench.chip.l2.mib = 2;
  std::vector<traces::CachedRun> before{{.offset = 7, .bytes = kMib / 2, .recency = 0},
                                        {.offset = 8, .bytes = kMib, .recency = 1},
                                        {.argument = 0, .bytes = kMib / 4, .recency = 2}};
  bench.launch.l2Contents = before;
  Result first = bench.runCleanly();
  EXPECT_EQ(first.l2HitBytes, kMib / 4);
  EXPECT_EQ(std::ranges::count(first.l2Contents, 7, &traces::CachedRun::offset), 0);
  EXPECT_EQ(std::ranges::count(first.l2Contents, 8, &traces::CachedRun::offset), 1);
  bench.launch.l2Contents = first.l2Contents;
  EXPECT_EQ(bench.runCleanly().l2MissBytes, 0);
}

TEST(Launch, CostsByKindAndBlock) {
  auto cycles = [](const std::string &text) {
    TimingBench bench(text, 8);
    bench.chip.vectorLaunch = {1000, 20};
    bench.chip.cubeLaunch = {2000, 100};
    bench.chip.mixedLaunch = {3000, 200};
    return bench.cycles();
  };
  EXPECT_EQ(cycles(kVector), chip.cyclesOfNs(1000 + 7 * 20));
  EXPECT_EQ(cycles(kCube), chip.cyclesOfNs(2000 + 7 * 100));
  EXPECT_EQ(cycles(kCube + kVector), chip.cyclesOfNs(3000 + 7 * 200));
}

TEST(Launch, BlocksShareOneColdStart) {
  auto cycles = [](int blocks, L2State l2) {
    TimingBench bench(kCube, blocks, kMib, l2);
    bench.chip.cubeLaunch = {1000, 100};
    bench.chip.coldStartNs = 2000;
    return bench.cycles();
  };
  EXPECT_EQ(cycles(2, L2State::warm), chip.cyclesOfNs(1000 + 100));
  EXPECT_EQ(cycles(2, L2State::cold), chip.cyclesOfNs(1000 + 2000));
  EXPECT_EQ(cycles(2, L2State::keep), chip.cyclesOfNs(1000 + 2000));
  EXPECT_EQ(cycles(31, L2State::cold), chip.cyclesOfNs(1000 + 30 * 100));

  Bench empty(".function c kind=cube\nblock_idx r0");
  int64_t launchOnly = empty.runCleanly().cycles;
  empty.chip.coldStartNs = 2000;
  EXPECT_EQ(empty.runCleanly().cycles, launchOnly);
}

} // namespace
} // namespace tlasim::sim
