#include "bench.h"
#include "isa/number.h"
#include "support/error.h"

#include <fmt/core.h>

#include <cfenv>
#include <filesystem>
#include <sys/wait.h>
#include <thread>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace tlasim::sim {
namespace {

using traces::FindingKind;

/// Adds one to y[block].
const std::string kCountBlock = R"(
  mul r4, i64, r2, 4
  add r4, i64, r1, r4
  load r5, i32, gm, r4
  add r5, i32, r5, 1
  store i32, gm, r4, r5
)";

/// Every core reads, changes and writes the same bytes, with no synchronisation at all.
const std::string kRacy = kVector + R"(
  for r4, 0, 200, 1
    mul r5, i64, r4, r2
    rem r5, i64, r5, 997
    mul r5, i64, r5, 4
    add r6, i64, r0, r5
    add r7, i64, r1, r5
    copy_gm2ub 0, r6, 8, 512, 1024, 512, i32
    copy_gm2ub 2048, r7, 8, 512, 1024, 512, i32
    call_simd twice, 1024
    copy_ub2gm r7, 0, 8, 512, 512, 1024, i32, add
  end
  .function twice kind=simd parameters=1
  vload v0, i32, norm, r0
  vadd v0, i32, v0, v0
  vstore i32, norm, r0, v0
)";

TEST(Blocks, EachRunsOnceOnTheCoresOfItsKind) {
  const std::tuple<std::string, int64_t, size_t> cases[] = {
      {kVector + kCountBlock, 3, 3},
      {kVector + kCountBlock, 1000, 64},
      {kCube + kCountBlock, 1000, 32},
      {kCube + kVector + "if r3" + kCountBlock + "end", 1000, 96},
  };
  for (const auto &[text, blocks, cores] : cases) {
    Bench bench(text, blocks);
    EXPECT_EQ(bench.runRacily().cores.size(), cores);
    EXPECT_EQ(std::count(bench.y.begin(), bench.y.begin() + blocks, 1), blocks);
    EXPECT_EQ(bench.y[blocks], 0);
  }
}

TEST(Order, TiesGoByCore) {
  Bench bench(kVector + "store i32, gm, r1, r2", 64);
  bench.runRacily();
  EXPECT_EQ(bench.y[0], 63);
}

TEST(Order, ARacyKernelRepeatsForAnyThreadCount) {
  Bench first(kRacy, 40);
  first.options.threads = 1;
  int64_t cycles = first.runRacily().cycles;
  EXPECT_NE(first.y[0], 0);
  for (int threads : {2, 7}) {
    Bench bench(kRacy, 40);
    bench.options.threads = threads;
    bench.options.check = false;
    EXPECT_EQ(bench.runRacily().cycles, cycles);
    EXPECT_EQ(bench.y, first.y);
  }
}

TEST(Order, ACoreCanPollForAnothersStore) {
  Bench bench(kVector + R"(
    if r2
      for r4, 0, 9999, 1
      end
      store i32, gm, r1, 7
    else
      loop
        load r4, i32, gm, r1
        cmp r5, i32, eq, r4, 0
        while r5
      end
      print "{i32}", r4
    end)",
              2);
  EXPECT_EQ(bench.runRacily().prints.at(0).values, std::vector<int64_t>{7});
}

TEST(Order, ASimtFunctionSeesQueuedCopies) {
  Bench bench(kVector + R"(
    copy_gm2ub 0, r0, 1, 32, type=i32
    pipe_barrier ALL
    copy_ub2gm r1, 0, 1, 32, type=i32
    pipe_barrier ALL
    call_simt negate, 1, 1, 1, r1
    .function negate kind=simt parameters=1
    load r1, i32, gm, r0
    neg r1, i32, r1
    store i32, gm, r0, r1
    print "{i32}", r1)");
  EXPECT_EQ(bench.runCleanly().prints.at(0).values, std::vector<int64_t>{-1});
  EXPECT_EQ(bench.y[0], -1);
}

TEST(TimingOnly, GivesTheSameCyclesAndLeavesTensors) {
  std::string loopsOnItsOwnOutput =
      kVector + "store i32, gm, r1, 900\nload r4, i32, gm, r1\nfor r5, 0, r4, 1\nend";
  for (const std::string &text : {kRacy, loopsOnItsOwnOutput}) {
    Bench bench(text, 4);
    bench.options.timingOnly = true;
    EXPECT_EQ(bench.runRacily().cycles, Bench(text, 4).runRacily().cycles);
    EXPECT_EQ(std::ranges::count(bench.y, 0), std::ssize(bench.y));
  }
}

TEST(TimingOnly, KeepsTensorsAliased) {
  Bench bench(kVector +
              "store i32, gm, r1, 900\nadd r0, i64, r0, 8\nprint_tensor i32, gm, r0, 2, 1, 2");
  bench.launch.arguments[1].data = bench.launch.arguments[0].data.subspan(8);
  bench.options.timingOnly = true;
  EXPECT_EQ(bench.runCleanly().prints.at(0).values, (std::vector<int64_t>{900, 4}));
  EXPECT_EQ(bench.x[2], 3);
}

TEST(Print, RecordsWhoPrintedWhat) {
  Bench bench(kCube + kVector + "print_tensor i32, gm, r0, 4, 2, 2, 3, 5", 2);
  Result result = bench.runCleanly();
  ASSERT_EQ(result.prints.size(), 4U);
  const PrintRecord &last = result.prints.back();
  EXPECT_EQ(last.coreKind, isa::FunctionKind::vector);
  EXPECT_EQ(last.block, 1);
  EXPECT_EQ(last.subBlock, 1);
  EXPECT_EQ(last.values, (std::vector<int64_t>{1, 2, 3, 4}));
  EXPECT_EQ(last.shape, (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(last.call, 5);
}

TEST(InventedData, IsReportedOnlyWhenItSteers) {
  auto steered = [](const std::string &use, size_t invented) {
    Bench bench(kVector + "load r4, i32, gm, r0\nmul r5, i32, r4, 4\n" + use);
    bench.launch.arguments[invented].invented = true;
    return bench.runCleanly().inventedDataSteered;
  };
  std::string callee = "call_simd f, r5\n.function f kind=simd parameters=1\n";
  EXPECT_TRUE(steered("if r5\nend", 0));
  EXPECT_TRUE(steered("store i32, ub, r5, 0", 0));
  EXPECT_TRUE(steered(callee + "ptail p0, i32, r0", 0));
  EXPECT_FALSE(steered(callee + "vdup v0, i32, r0", 0));
  EXPECT_FALSE(steered("store i32, gm, r1, r5", 0));
  EXPECT_FALSE(steered("if r5\nend", 1));
}

TEST(Fault, NamesItsKindCauseAndLine) {
  using enum FindingKind;
  std::string v =
      ".allocation tile memory=ub address=262112 bytes=32" + kVector + "addr r4, tile\n";
  const std::tuple<std::string, FindingKind, std::string> cases[] = {
      {v + "copy_gm2ub 0, r0, 2, 32, 65505, 32, i8", out_of_bounds, "0 to 65536 of tensor 'x'"},
      {v + "sub r1, i64, r1, 1\nstore i8, gm, r1, 0", out_of_bounds, "-1 to -1 of tensor 'y'"},
      {v + "copy_gm2ub r4, r0, 1, 33, type=i8", out_of_bounds, "of ub through 'tile'"},
      {v + "copy_ub2gm r0, 0, 1, 32, type=i8", out_of_bounds, "'x', which is read-only"},
      {v + "load r5, i32, gm, 4096", out_of_bounds, "belongs to no tensor"},
      {v + "load r5, i32, gm, 0x7fffffffffffffff", out_of_bounds, "belongs to no tensor"},
      {v + "load r5, i32, ub, -4", out_of_bounds, "-4 to -1 of ub"},
      {v + "print_tensor i32, gm, r0, 16385, 1, 16385", out_of_bounds, "tensor 'x'"},
      {v + "call_simd f\n.function f kind=simd\nvstore i32, norm, 262112, v0", out_of_bounds, "ub"},
      {kCube + "copy_l12l0a 0, 524288, f16, 1, 1", out_of_bounds, "of l1"},
      {kCube + "mmad 261120, 0, 0, f16, f16, 16, 16, 32, 1", out_of_bounds, "of l0c"},
      {v + "copy_gm2ub 16, r0, 1, 32, type=i8", misaligned, "multiple of 32"},
      {kCube + "copy_l12l0b 256, 0, f16, 1, 1", misaligned, "multiple of 512"},
      {kCube + "mmad 512, 0, 0, f16, f16, 16, 16, 16, 1", misaligned, "multiple of 1024"},
      {kCube + "copy_l0c2gm r1, 32, f32, f32, 1, 16", misaligned, "multiple of 64"},
      {kCube + "mmad 0, 0, 0, f16, f16, 16, 16, 16, 1, 1", operand, "unit flag"},
      {v + "set_flag V, MTE2, 8", operand, "0 to 7"},
      {v + "lock V, -1", operand, "0 to 31"},
      {v + "cross_set V, 4, 16", operand, "0 to 15"},
      {kCube + "cross_wait M, 1, 0", operand, "mode 1"},
      {v + "div r5, i32, 1, r2", operand, "division by zero"},
  };
  for (const auto &[text, kind, cause] : cases) {
    Bench bench(text + " ; here");
    traces::Finding finding = bench.runToFinding();
    EXPECT_EQ(finding.kind, kind) << text;
    EXPECT_TRUE(mentions(finding.message, cause)) << finding.message;
    EXPECT_EQ(bench.x[0], 1);
  }
}

TEST(Fault, SparesAWriteProtectedTensor) {
  Bench bench(kVector + "store i32, gm, r1, 5 ; here");
  bench.launch.arguments[1].writeProtected = true;
  EXPECT_EQ(bench.runToFinding().kind, FindingKind::out_of_bounds);
  EXPECT_EQ(bench.y[0], 0);
}

TEST(Fault, HasTheCallStack) {
  Bench bench(R"(
    .source "k.py" text="helper()\nload() ; here\n"
    .location file=0 line=1 function=kernel
    .location file=0 line=2 function=helper caller=0)" +
              kVector + ".at 1\nload r4, i32, gm, 0");
  traces::FindingLocation location = bench.runToFinding().locations.at(0);
  ASSERT_EQ(location.callers.size(), 1U);
  EXPECT_EQ(location.callers[0].text, "helper()");
}

TEST(Fault, IsNotDrawnByARegisterLoadPastTheEnd) {
  Bench(kVector + "call_simd f\n.function f kind=simd\nvload v0, i32, norm, 262112").runCleanly();
}

TEST(Launch, MustSuitTheChip) {
  Bench bench(".allocation rest memory=ub address=1024 sized_at_launch=1" + kVector);
  bench.launch.dynamicUbBytes = 255 * 1024;
  bench.runCleanly();
  bench.launch.dynamicUbBytes += 1;
  EXPECT_THROW(bench.run(), InputError);
  EXPECT_THROW(Bench(kVector, 0).run(), InputError);
}

TEST(Interrupt, StopsLongKernelsAndLeavesNoThread) {
  auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  auto before = threads();
  const std::string longLoop = "for r9, 0, 1000000000, 1\n";
  const std::string start = kVector + longLoop,
                    end = "end\n.function f kind=simd\n" + longLoop + "end";
  for (const char *body : {"", "set_flag V, MTE2, 0\n", "cross_set V, 1, 0\n",
                           "copy_gm2ub 0, r0, 1, 65536, type=i32\n", "call_simd f\n"}) {
    Bench bench(fmt::format("{}{}{}", start, body, end), 8);
    int polls = 0;
    bench.options = {.threads = 3, .interrupted = [&] { return ++polls > 3; }};
    EXPECT_THROW(bench.run(), Interrupted) << body;
  }
  // The kernel lists a thread for a moment after it has been joined.
  for (int tries = 0; tries < 1000 && threads() > before; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(threads(), before);
}

TEST(Host, MayRunFromSeveralThreadsAndAfterFork) {
  auto counts = [] {
    Bench bench(kVector + kCountBlock, 64);
    bench.options.check = false;
    return bench.run().findings.empty() && bench.y[63] == 1;
  };
  std::thread other([&] { EXPECT_TRUE(counts()); });
  EXPECT_TRUE(counts());
  other.join();
  pid_t child = fork();
  if (child == 0)
    _exit(counts() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Host, SeesNoBannerAndKeepsItsRounding) {
  Bench bench(kVector + "div r4, f32, 0x3f800000, 0x40400000\nstore f32, gm, r1, r4");
  testing::internal::CaptureStderr();
  std::fesetround(FE_DOWNWARD);
  bench.runCleanly();
  EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(bench.y[0], 0x3eaaaaab);
}

#ifdef __SSE2__
TEST(Host, ItsFlushToZeroModeReachesNoThread) {
  constexpr unsigned kFlushModes = 0x8040;
  Bench bench(kVector + R"(
    mul r4, i64, r2, 256
    add r5, i64, r0, r4
    add r6, i64, r1, r4
    copy_gm2ub 0, r5, 1, 256, type=f32
    for r7, 0, 100, 1
      pipe_barrier ALL
      call_simd twice
    end
    pipe_barrier ALL
    copy_ub2gm r6, 256, 1, 256, type=f32
    .function twice kind=simd
    vload v0, f32, norm, 0
    vadd v0, f32, v0, v0
    vstore f32, norm, 256, v0)",
              256);
  bench.options.threads = 3;
  unsigned before = _mm_getcsr();
  _mm_setcsr(before | kFlushModes);
  bench.runCleanly();
  uint64_t smallest = isa::encodeFloat(isa::DType::f32, isa::decodeFloat(isa::DType::f32, 1));
  EXPECT_EQ(_mm_getcsr() & kFlushModes, kFlushModes);
  _mm_setcsr(before);
  EXPECT_EQ(smallest, 1U);
  // As floats, the small integers of `x` are subnormal.
  EXPECT_TRUE(std::ranges::equal(bench.y, bench.x, {}, {}, [](int32_t x) { return 2 * x; }));
}
#endif

TEST(Launch, ChecksNoValuesOfCountlessElementsInFewBytes) {
  constexpr int64_t kElements = int64_t{1} << 50;
  Bench bench(kVector);
  bench.launch.arguments[1].layout = {{}, {kElements}, {0}, {kElements}, {0}};
  bench.runCleanly();
  bench.options.checkValues = true;
  EXPECT_THROW(bench.run(), InputError);
}

} // namespace
} // namespace tlasim::sim
