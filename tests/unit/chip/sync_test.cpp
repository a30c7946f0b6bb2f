#include "bench.h"

#include <fmt/core.h>

namespace tlasim::sim {
namespace {

using isa::Pipe;
using models::Route;
using traces::FindingKind;

const models::Chip &chip = plainChip();

/// Bytes that take a whole number of cycles on both routes between global memory and UB.
constexpr int64_t kBytes = 8192;
const std::string kLoad = fmt::format("copy_gm2ub 0, r0, 1, {}, type=i32\n", kBytes);
const std::string kStore = fmt::format("copy_ub2gm r1, 0, 1, {}, type=i32\n", kBytes);
const std::string kDelay = "for r9, 0, 5000, 1\nend\n";

int64_t hold(Route route, int64_t bytes = kBytes) {
  return chip.route(route).startCycles + ceilDiv(bytes, chip.route(route).bytesPerCycle);
}
int64_t whole(Route route, int64_t bytes = kBytes) {
  return hold(route, bytes) + chip.route(route).latencyCycles;
}
int64_t cyclesOf(const std::string &text, int64_t blocks = 1) {
  return Bench(text, blocks).runRacily().cycles;
}
std::string printedBy(const std::string &text, int64_t blocks = 1) {
  std::string all;
  for (const PrintRecord &print : Bench(text, blocks).runCleanly().prints)
    all += fmt::format("{}{} ", print.format, print.core);
  return all;
}

TEST(Timing, CopiesOfOnePipeOverlapTheirLatency) {
  EXPECT_EQ(cyclesOf(kVector + kLoad), kFirstCycle + whole(Route::gm_to_ub));
  Result two = Bench(kVector + kLoad + kLoad).runRacily();
  EXPECT_EQ(two.cycles, kFirstCycle + hold(Route::gm_to_ub) + whole(Route::gm_to_ub));
  EXPECT_EQ(two.cores.at(0).busyCycles[static_cast<int>(Pipe::MTE2)], 2 * hold(Route::gm_to_ub));
  EXPECT_DOUBLE_EQ(two.timeUs, two.cycles / 1650.0);
}

TEST(Timing, AFullQueueStopsDispatchToOtherPipes) {
  auto cycles = [](int64_t depth) {
    Bench bench(kVector + kLoad + kLoad + kLoad + kLoad + kDelay);
    bench.chip.queueDepth[static_cast<int>(Pipe::MTE2)] = depth;
    return bench.runRacily().cycles;
  };
  // With one place, the fourth copy is dispatched once the third has started.
  EXPECT_EQ(cycles(1) - cycles(4), 2 * hold(Route::gm_to_ub) + 1 - 3);
}

TEST(Timing, AScalarLoadMissesOncePerLine) {
  std::string load = "load r4, i32, gm, r0\n";
  EXPECT_EQ(cyclesOf(kVector + load + load),
            kFirstCycle + chip.scalar.missCycles + 1 + chip.scalar.loadCycles + 1);
}

TEST(Flag, OrdersTwoPipes) {
  Bench ordered(kVector + kLoad + "set_flag MTE2, MTE3, 7\nwait_flag MTE3, MTE2, 7\n" + kStore);
  EXPECT_EQ(ordered.runCleanly().cycles,
            kFirstCycle + whole(Route::gm_to_ub) + chip.sync.flagCycles + whole(Route::ub_to_gm));
  EXPECT_EQ(ordered.y[99], 100);
}

TEST(Flag, DoesNotHoldBackItsSourceOrTheScalarUnit) {
  EXPECT_EQ(cyclesOf(kVector + "wait_flag V, MTE2, 0\n" + kLoad + "set_flag MTE2, V, 0\n" + kLoad),
            1 + cyclesOf(kVector + kLoad + kLoad));
}

TEST(Flag, KeepsASetThatOvertakesTheWaitBeforeIt) {
  Bench bench(kVector + "set_flag MTE2, V, 0\n" + kStore + R"(
    set_flag MTE3, V, 0
    wait_flag V, MTE3, 0
    wait_flag V, MTE2, 0
    set_flag MTE2, V, 0
    wait_flag V, MTE2, 0)");
  for (const traces::Finding &finding : bench.run().findings)
    EXPECT_NE(finding.kind, FindingKind::deadlock);
}

TEST(Flag, CanHoldTheScalarUnit) {
  Bench bench(kVector + kLoad + kLoad + R"(
    copy_gm2ub 16384, r0, 1, 32, type=i32
    set_flag MTE2, S, 0
    wait_flag S, MTE2, 0
    load r4, i32, ub, 16392
    store i32, gm, r1, r4)");
  bench.runRacily();
  EXPECT_EQ(bench.y[0], 3);
}

TEST(Barrier, WaitsForOnePipeOrForAll) {
  EXPECT_EQ(cyclesOf(kVector + kLoad + "pipe_barrier MTE2\n" + kLoad),
            kFirstCycle + 2 * whole(Route::gm_to_ub));
  EXPECT_EQ(cyclesOf(kVector + kLoad + "pipe_barrier MTE3\n" + kStore),
            kFirstCycle + std::max(whole(Route::gm_to_ub), 2 + whole(Route::ub_to_gm)));
  EXPECT_EQ(cyclesOf(kVector + kLoad + "pipe_barrier ALL\n" + kStore),
            kFirstCycle + whole(Route::gm_to_ub) + 1 + whole(Route::ub_to_gm));
}

TEST(Mutex, IsGrantedInProgramOrder) {
  // MTE3 reaches its lock long before MTE2 does.
  Bench bench(kVector + kLoad + "lock MTE2, 31\n" + kLoad + "unlock MTE2, 31\nlock MTE3, 31\n" +
              kStore + "unlock MTE3, 31");
  EXPECT_EQ(bench.runRacily().cycles, kFirstCycle + hold(Route::gm_to_ub) + whole(Route::gm_to_ub) +
                                          chip.sync.mutexCycles + whole(Route::ub_to_gm));
}

TEST(Mutex, DoesNotOrderTwoSectionsOfOnePipe) {
  std::string section = "lock MTE2, 0\n" + kLoad + "unlock MTE2, 0\n";
  EXPECT_EQ(cyclesOf(kVector + section + section), 1 + cyclesOf(kVector + kLoad + kLoad));
}

std::string mmad(int unitFlag, int m = 128) {
  return fmt::format("mmad 0, 0, 0, f16, f16, {}, 256, 128, 1, {}\n", m, unitFlag);
}
std::string fixpipe(int unitFlag, int m = 128, int n = 128, int src = 0) {
  return fmt::format("copy_l0c2l1 0, {}, f16, f32, {}, {}, {}, 4096, nz, {}\n", src, m, n,
                     roundUp(m, 16) * 64, unitFlag);
}

TEST(UnitFlag, LetsTheCopyOverlapTheLastMmad) {
  int64_t multiply = chip.mmadStartCycles + 128 * 256 * 128 / 4096;
  int64_t copy = hold(Route::l0c_to_l1, 128 * 128 * 2);
  EXPECT_EQ(cyclesOf(kCube + mmad(0) + "set_flag M, FIX, 0\nwait_flag FIX, M, 0\n" + fixpipe(0)),
            kFirstCycle + multiply + chip.mmadLatencyCycles + chip.sync.flagCycles + copy);
  // Only the last of the 128 blocks is left to copy when the mmad ends.
  EXPECT_EQ(cyclesOf(kCube + mmad(2) + mmad(3) + fixpipe(3)),
            kFirstCycle + 2 * multiply + chip.mmadLatencyCycles + ceilDiv(copy, 128));
}

TEST(UnitFlag, OrdersValuesBothWays) {
  // Ones times ones: each element is k. The copies are dispatched first, and come out in turn.
  Bench bench(kCube + R"(
    fill_l1 0, 1, 1024, 0, 0x01010101
    pipe_barrier ALL
    copy_l12l0a 0, 0, i8, 1, 2, 512, 512
    copy_l12l0b 0, 0, i8, 1, 2, 512, 512
    pipe_barrier ALL
    add r4, i64, r1, 1024
    copy_l0c2gm r1, 0, i32, i32, 16, 16, 1024, 64, nd, 3
    copy_l0c2gm r4, 0, i32, i32, 16, 16, 1024, 64, nd, 3
    mmad 0, 0, 0, i8, i8, 16, 64, 16, 1, 2
    pipe_barrier M
    mmad 0, 0, 0, i8, i8, 16, 64, 16, 0, 3
    pipe_barrier M
    mmad 0, 0, 0, i8, i8, 16, 32, 16, 1, 3)");
  bench.runCleanly();
  EXPECT_EQ(bench.y[255], 128);
  EXPECT_EQ(bench.y[511], 32);
}

TEST(UnitFlag, IsKeptPerBlock) {
  std::string left = fixpipe(3, 128, 64), right = fixpipe(3, 128, 64, 128 * 64 * 4);
  std::string last = "mmad 0, 0, 0, f16, f16, 128, 16, 128, 1, 2 ; here";
  Bench(kCube + mmad(3) + left + "pipe_barrier FIX\n" + right + last).runCleanly();
  Bench(kCube + mmad(3, 16) + fixpipe(3, 1) + last).runCleanly();
  EXPECT_TRUE(mentions(Bench(kCube + mmad(3) + left + last).runToFinding().message, "unit flag"));
  EXPECT_EQ(Bench(kCube + mmad(3) + fixpipe(2) + last).runToFinding().kind, FindingKind::deadlock);
}

TEST(CrossFlag, ModeZeroJoinsAllCoresOfAKind) {
  std::string barrier = "if r2\n" + kDelay + R"(end
    print "a"
    cross_set S, 0, 3
    cross_wait S, 0, 3 ; here
    print "b"
  )";
  EXPECT_EQ(printedBy(kVector + barrier, 3), "a1 a2 a4 b1 b2 b4 ");
  EXPECT_EQ(printedBy(kCube + barrier + kVector + barrier, 2),
            "a0 a1 a2 a3 a4 a5 b0 b1 b2 b3 b4 b5 ");
  traces::Finding tooMany = Bench(kCube + barrier, 33).runToFinding();
  EXPECT_EQ(tooMany.count, 32);
  EXPECT_TRUE(mentions(tooMany.fix, "at most 32 blocks"));
}

TEST(CrossFlag, ModesOneAndTwoWaitForBothVectorCores) {
  std::string secondIsLate = kVector + "if r3\n" + kDelay + "end\nprint \"a\"\n";
  EXPECT_EQ(printedBy(kCube + secondIsLate + "cross_set S, 1, 0\ncross_wait S, 1, 0\nprint \"b\""),
            "a1 a2 b1 b2 ");
  EXPECT_EQ(printedBy(kCube + "cross_wait S, 2, 0\nprint \"b\"\ncross_set S, 2, 1" + secondIsLate +
                      "cross_set S, 2, 0\ncross_wait S, 2, 1\nprint \"c\""),
            "a1 a2 b0 c1 c2 ");
  Bench oneSetsTwice(kCube + "cross_wait S, 2, 0 ; here" + kVector +
                     "if r3\ncross_set V, 2, 0\ncross_set V, 2, 0\nend");
  EXPECT_EQ(oneSetsTwice.runToFinding().kind, FindingKind::deadlock);
}

TEST(CrossFlag, ModeFourCountsForEachVectorCore) {
  EXPECT_EQ(printedBy(kCube + R"(
    cross_set S, 4, 21
    cross_set S, 4, 21
    cross_wait S, 4, 18
    print "b"
    cross_set S, 4, 5
    cross_set S, 4, 5
    cross_wait S, 4, 2
    print "c")" + kVector +
                      R"(
    cross_wait S, 4, 5
    cross_wait S, 4, 5
    print "a"
    cross_set S, 4, 2)"),
            "a2 b0 a1 c0 ");
}

TEST(CrossFlag, FiresAfterItsPipesWorkAndHoldsOnlyTheWaitingPipe) {
  std::string text = kCube + "cross_wait FIX, 4, 0\nprint \"a\"" + kVector + "if r3\nelse\n" +
                     kLoad + "cross_set MTE2, 4, 0\nprint \"b\"\nend";
  EXPECT_EQ(printedBy(text), "a0 b1 ");
  // One cycle for the `if`, and one for the scalar unit to see that the wait has passed.
  EXPECT_EQ(cyclesOf(text), kFirstCycle + 2 + whole(Route::gm_to_ub) + chip.sync.clusterCycles);
}

TEST(Deadlock, NamesEachWaitOnceForAllCores) {
  Bench bench(".sync ready kind=flag from=MTE2 to=V id=1\n.sync tile kind=mutex id=2" + kVector +
                  R"(
    lock V, 2
    wait_flag V, MTE2, 1 ; here
    unlock V, 2
    lock MTE2, 2
    set_flag MTE2, V, 1
    unlock MTE2, 2
    pipe_barrier ALL)",
              100);
  traces::Finding finding = bench.runToFinding();
  EXPECT_EQ(finding.kind, FindingKind::deadlock);
  EXPECT_EQ(finding.count, 64);
  EXPECT_TRUE(mentions(finding.message, "flag 'ready'"));
  ASSERT_EQ(finding.locations.size(), 2U);
  EXPECT_EQ(finding.locations[1].text, "lock MTE2, 2");
  EXPECT_EQ(finding.locations[1].note,
            "waits here for mutex 'tile', on MTE2 of AIV 0, in block 0, and on 63 more cores");
}

} // namespace
} // namespace tlasim::sim
