// Planning, footprints, cycles, faults and SIMT.

#include "bench.h"

#include "models/cost.h"

#include <cmath>

namespace tlasim::sim {
namespace {

constexpr const char *kScaleRows = R"(for r3, 0, r0, 1
  mul r4, i64, r3, 4096
  for r5, 0, 1000, 64
    sub r6, i32, 1000, r5
    ptail p0, i32, r6
    vload v0, i32, norm, r4
    vmuls v0, i32, v0, r1, p0
    vstore i32, norm, r4, v0, p0
    add r4, i64, r4, 256
  end
end)";

TEST(Plan, MergesEachInstructionsBytesIntoOneBox) {
  Bench bench(kScaleRows);
  Footprint footprint = bench.plan({5})->footprint;
  ASSERT_EQ(footprint.size(), 2U);
  EXPECT_TRUE(footprint[0].overReads);
  EXPECT_EQ(footprint[0].box.bytes, 5 * 4096);
  EXPECT_EQ(bench.lineOf(footprint[0].location), 6);
  EXPECT_FALSE(footprint[1].overReads);
  EXPECT_EQ(footprint[1].box.bytes, 4000);
  EXPECT_EQ(footprint[1].box.axes[0].count, 5);
  EXPECT_EQ(footprint[1].box.axes[0].stride, 4096);
  EXPECT_EQ(bench.lineOf(footprint[1].location), 8);
}

TEST(Plan, IsKeptAndServesAnyLaneScalar) {
  Bench bench(kScaleRows);
  bench.put(0, 4, 7);
  Bench::Call twice = bench.plan({1, 2});
  EXPECT_EQ(bench.plan({1, 2}), twice);
  bench.plan({1, 5})->run(bench.memory);
  twice->run(bench.memory);
  EXPECT_EQ(bench.get(0, 4), 70U);
}

TEST(Plan, FixesAnArgumentThatAlsoFeedsAnAddress) {
  Bench bench("vdup v0, i32, r0\nvstore i32, norm, r0, v0");
  bench.run({256});
  bench.run({512});
  EXPECT_EQ(bench.get(256, 4), 256U);
  EXPECT_EQ(bench.get(512, 4), 512U);
}

TEST(Plan, HoldsScalarStoresAndPrints) {
  Bench bench("store i16, ub, 6, r0\nprint \"{i32}\", r0");
  Bench::Call call = bench.plan({-2});
  call->run(bench.memory);
  EXPECT_EQ(bench.get(4, 8), 0xFFFE0000U);
  EXPECT_EQ(call->prints, (std::vector<std::vector<int64_t>>{{0, -2}}));
}

TEST(RunNow, StoresUnderAMaskThatDependsOnData) {
  Bench bench("vload v0, i32, norm, 0\nvcmps p0, i32, gt, v0, r0\nvstore i32, norm, 256, v0, p0");
  bench.put(8, 4, 9);
  bench.put(12, 4, 3);
  EXPECT_EQ(bench.plan({5}), nullptr);
  Bench::Call call = bench.runNow({5});
  EXPECT_EQ(bench.get(264, 8), 9U);
  EXPECT_EQ(bytesOf(call->footprint, AccessKind::Write), (std::set<int64_t>{264, 265, 266, 267}));
}

TEST(RunNow, KnowsWhetherDataSteers) {
  auto steered = [](const std::string &body) { return Bench(body).runNow()->steeredByData; };
  EXPECT_FALSE(steered("load r3, i32, ub, 0\nvdup v0, i32, r3\nvstore i32, norm, 0, v0"));
  EXPECT_FALSE(steered("load r3, i32, ub, 0\nmov r3, 0\nif r3\nend"));
  EXPECT_FALSE(steered("vload v0, i32, norm, 0\nvarange v0, i32, 0, 0\nvgather v0, i32, 0, v0"));
  EXPECT_TRUE(steered("load r3, i32, ub, 0\nadd r4, i64, r3, 32\nvload v0, i32, norm, r4"));
  EXPECT_TRUE(steered("load r3, i32, ub, 0\nif r0\nmov r3, 0\nend\nif r3\nend"));
  EXPECT_TRUE(steered("for r4, 0, 2, 1\nif r3\nend\nload r3, i32, ub, 0\nend"));
  EXPECT_TRUE(
      steered("vload v0, i32, norm, 0\nvspill 0, v0\nvreload v1, 0\nvgather v0, i32, 0, v1"));
}

TEST(Cycles, AreTheSameOnBothPaths) {
  Bench bench(kScaleRows);
  EXPECT_EQ(bench.plan({9})->cycles, bench.runNow({9})->cycles);
}

/// What one more trip of a long loop costs.
double cyclesPerTrip(const std::string &body, const std::vector<std::string> &settings = {}) {
  Bench bench("for r3, 0, r0, 1\n" + body + "\nend");
  models::overrideValues(bench.chip, settings);
  return static_cast<double>(bench.plan({2000})->cycles - bench.plan({1000})->cycles) / 1000;
}

const models::VectorTiming &kTiming = models::defaultChip(isa::Arch::dav3510).vector;
const models::VectorTiming::Class &timingOf(models::VectorClass kind) {
  return kTiming.classes[static_cast<size_t>(kind)];
}

TEST(Cycles, FollowIssueRateOrLatency) {
  using enum models::VectorClass;
  EXPECT_NEAR(cyclesPerTrip("vexp v1, f32, v0"), timingOf(exp).issueCycles, 0.01);
  EXPECT_NEAR(cyclesPerTrip("vexp v0, f32, v0"), timingOf(exp).forwardCycles, 0.01);
  EXPECT_NEAR(cyclesPerTrip("vadd v0, f32, v0, v0"), timingOf(add).forwardCycles, 0.01);
  EXPECT_NEAR(cyclesPerTrip("vadd v1, f32, v0, v0", {"vector.in_flight=100"}), 0.5, 0.01);
  EXPECT_NEAR(cyclesPerTrip("vadd v1, f32, v0, v0", {"vector.in_flight=2"}),
              timingOf(add).latencyCycles / 2, 0.01);
  EXPECT_EQ(Bench("vadd v1, f32, v0, v0").plan()->cycles,
            kTiming.entryCycles + timingOf(add).latencyCycles + kTiming.exitCycles);
}

TEST(Cycles, OverlapTripsAsFarAsTheWindowReaches) {
  std::string chain = "vexp v1, f32, v0\nvexp v1, f32, v1\nvexp v1, f32, v1";
  const auto &exp = timingOf(models::VectorClass::exp);
  EXPECT_NEAR(cyclesPerTrip(chain, {"vector.window=1"}), 3 * exp.latencyCycles, 0.01);
  EXPECT_NEAR(cyclesPerTrip(chain, {"vector.window=500"}), 3 * exp.issueCycles, 0.2);
}

TEST(Cycles, PayForInnerLoopsAndBarriers) {
  using enum models::VectorClass;
  EXPECT_NEAR(cyclesPerTrip("for r4, 0, 2, 1\nvadd v1, f32, v0, v0\nend"), kTiming.loopCycles,
              0.01);
  EXPECT_NEAR(cyclesPerTrip("vload v0, f32, norm, 0\nvstore f32, norm, 0, v0\n"
                            "mem_bar vec_store, vec_load"),
              timingOf(load).forwardCycles + timingOf(store).latencyCycles + kTiming.barrierCycles,
              0.01);
}

TEST(Cycles, CountBankConflicts) {
  EXPECT_NEAR(cyclesPerTrip("vload v0, f32, norm, 0\nvload v1, f32, norm, 256"), 1, 0.01);
  EXPECT_NEAR(cyclesPerTrip("vload v0, f32, norm, 0\nvload v1, f32, norm, 512"), 2, 0.01);
  EXPECT_NEAR(cyclesPerTrip("vstore_blocks f32, 0, 256, v0"), 8, 0.01);
  EXPECT_NEAR(cyclesPerTrip("vstore_blocks f32, 0, 288, v0"),
              timingOf(models::VectorClass::scatter).issueCycles, 0.01);

  Bench bench("vload v0, f32, norm, r0\nvload v1, f32, norm, r1");
  auto callAt = [&](int64_t offset) {
    return bench.plan({isa::Address::of(5, 0).bits(), isa::Address::of(3, offset).bits()});
  };
  EXPECT_TRUE(callAt(256)->collisions.empty());
  Bench::Call colliding = callAt(512);
  EXPECT_EQ(colliding->issued, 2);
  ASSERT_EQ(colliding->collisions.size(), 1U);
  EXPECT_EQ(colliding->collisions[0].first, 3);
  EXPECT_EQ(colliding->collisions[0].second, 5);
}

TEST(Faults, NameTheLine) {
  EXPECT_EQ(Bench("vmov v0, v1\nvload v0, f32, norm, r0").fault({16}), "misaligned at 2");
  EXPECT_EQ(Bench("vload v0, f32, broadcast, r0").fault({2}), "misaligned at 1");
  EXPECT_EQ(Bench("vstore f32, norm, r0, v0").fault({Bench::kUbBytes - 32}), "out_of_bounds at 1");
  EXPECT_EQ(Bench("vload v0, f32, norm, r0").fault({Bench::kUbBytes - 32}), "none");
  EXPECT_EQ(Bench("vload_blocks v0, 0, r0").fault({1 << 20}), "out_of_bounds at 1");
  EXPECT_EQ(Bench("vload_blocks v0, 0, r0").fault({-32}), "operand at 1");
  EXPECT_EQ(Bench("vstore_blocks f32, 0, r0, v0").fault({48}), "misaligned at 1");
  EXPECT_EQ(Bench("vdup v0, i32, -1\nvgather v0, f32, 0, v0").fault(), "out_of_bounds at 2");
}

TEST(LongLoops, CanBeInterrupted) {
  Bench simd("for r9, 0, 1000000000, 1\nvstore f32, norm, 0, v0\nend");
  simd.pollsLeft = 100;
  EXPECT_EQ(simd.plan(), nullptr);
  EXPECT_THROW(simd.runNow(), std::logic_error);

  Bench simt("for r9, 0, 1000000000, 1\nsync_threads\nend", "simt");
  simt.call.operands = {1, 2048, 1, 1};
  simt.pollsLeft = 10;
  EXPECT_THROW(simt.run(), std::logic_error);

  EXPECT_EQ(Bench("for r9, 0, 1000000000, 1\nprint \"again\"\nend").fault(), "operand at 2");
}

TEST(Simt, ThreadsExchangeValuesAcrossABarrier) {
  // Thread (x, y) publishes 10 y + x, later the higher its index, then reads its mirror image.
  Bench bench(R"(thread_idx r3, 0
    thread_idx r4, 1
    mul r5, i32, r4, 10
    add r5, i32, r5, r3
    mul r6, i32, r4, 8
    add r6, i32, r6, r3
    for r7, 0, r6, 1
      load r8, i8, ub, 100
    end
    store i8, ub, r6, r5
    sync_threads
    sub r7, i32, 39, r6
    load r8, i8, ub, r7
    add r9, i64, r0, r6
    store i8, gm, r9, r8)",
              "simt");
  bench.call.operands = {1, 8, 5, 1};
  Bench::Call call = bench.run({isa::Address::of(0, 0).bits()});
  for (int i = 0; i < 40; ++i)
    EXPECT_EQ(static_cast<int>(bench.tensor[39 - i]), i / 8 * 10 + i % 8);
  ASSERT_EQ(call->footprint.size(), 4U);
  EXPECT_EQ(call->footprint.back().box.memory, isa::Memory::gm);
  EXPECT_EQ(call->footprint.back().box.bytes, 40);
  EXPECT_FALSE(call->steeredByData);
}

TEST(Simt, CyclesCountWarps) {
  Bench bench("thread_idx r3, 0\nstore i8, ub, r3, r3", "simt");
  const models::VectorTiming &timing = bench.chip.vector;
  bench.call.operands = {1, 31 * timing.simtWarpThreads + 1, 1, 1};
  EXPECT_EQ(bench.run()->cycles - timing.simtCallCycles,
            32 * (timing.simtInstructionCycles + timing.simtUbCycles));
  bench.call.operands = {1, 1, 1, 1};
  EXPECT_EQ(bench.run()->cycles - timing.simtCallCycles, 2 * timing.simtDependentCycles);
}

TEST(Simt, OnlyDifferentBarriersDeadlock) {
  auto fault = [](const std::string &body) {
    Bench bench("thread_idx r3, 0\n" + body, "simt");
    bench.call.operands = {1, 4, 1, 1};
    return bench.fault();
  };
  EXPECT_EQ(fault("if r3\nsync_threads\nend"), "none");
  EXPECT_EQ(fault("if r3\nsync_threads\nelse\nsync_threads\nend"), "deadlock at 5");
  EXPECT_EQ(fault("neg r3, i64, r3\nstore i8, ub, r3, 0"), "out_of_bounds at 3");
}

} // namespace
} // namespace tlasim::sim
