#include "bench.h"

#include <fmt/core.h>

namespace tlasim::sim {
namespace {

using traces::Finding;

/// `tile` in r4 has its first 40 of 64 elements written, and `out` in r5 none.
const std::string kTail = ".allocation tile memory=ub address=0 bytes=256\n"
                          ".allocation out memory=ub address=256 bytes=512" +
                          kVector + R"(addr r4, tile
  addr r5, out
  copy_gm2ub r4, r0, 1, 160, type=i32
  pipe_barrier ALL
)";

/// Runs a body with `tile` in v0 and its mask in p0, and copies elements of its v1 to `y`.
std::string throughLanes(const std::string &body, int elements) {
  return kTail + fmt::format(R"(call_simd f, r4, r5
    pipe_barrier ALL
    copy_ub2gm r1, r5, 1, {}, type=i32 ; here
    .function f kind=simd parameters=2
    ptail p0, i32, 40
    vload v0, i32, norm, r0 ; origin
    {}
    vstore i32, norm, r1, v1)",
                             4 * elements, body);
}

Finding escapeOf(const std::string &text) {
  Finding finding = Bench(text).runToFinding();
  EXPECT_EQ(finding.kind, traces::FindingKind::uninitialized);
  if (mentions(text, "; origin"))
    EXPECT_TRUE(finding.locations.at(1).text.ends_with("; origin")) << formatFinding(finding);
  return finding;
}

TEST(Uninitialized, NamesTheEscapeTheFirstReadAndTheBuffer) {
  Finding finding = escapeOf(throughLanes("vadds v1, i32, v0, 1", 64));
  EXPECT_EQ(finding.message,
            "data from never-written bytes of 'tile' reaches bytes 160 to 255 of tensor 'y'");
  EXPECT_EQ(finding.fix,
            fmt::format("write those bytes of 'tile' before line {} reads them, in every block, or "
                        "write only the valid part of the tile to global memory",
                        finding.locations[1].line));
}

TEST(Uninitialized, PaddingThatIsCarriedMaskedOrSelectedAwayIsSilent) {
  const std::pair<std::string, int> cases[] = {
      {"vexp v1, f32, v0", 40},
      {"vadd v1, i32, v0, v0, p0", 64},
      {"vreduce_add v1, i32, v0, p0", 64},
      {"vreduce_max v1, i32, v0, p0", 64},
      {"varange v2, i32, 0\nvcmps p1, i32, lt, v2, 40\nvselect v1, i32, v0, v2, p1", 64},
      {"vcmps p1, i32, gt, v0, 7\npand p1, p1, p0\nvsqueeze v1, i32, v0, p1", 64},
      {"vcmps p1, i32, gt, v0, 0\nvsqueeze v1, i32, v0, p1", 40},
      {"vdup v2, i32, -1, p0\nvand v1, i32, v0, v2", 64},
      {"vgather v1, i32, r0, v2, p0", 64},
  };
  for (const auto &[body, elements] : cases) {
    SCOPED_TRACE(body);
    Bench(throughLanes(body, elements)).runCleanly();
  }
}

TEST(Uninitialized, AReductionSpreadsPaddingToEveryResult) {
  for (std::string reduce : {"vreduce_add", "vreduce_min"}) {
    Finding finding = escapeOf(throughLanes(reduce + " v1, i32, v0\nvbroadcast v1, i32, v1", 40));
    EXPECT_EQ(finding.severity, traces::Severity::error);
    EXPECT_EQ(finding.endByte - finding.firstByte, 160);
  }
}

TEST(Uninitialized, LanesPastTheBufferAreUndefinedWhateverLiesThere) {
  Finding finding = escapeOf(kTail + R"(copy_gm2ub r4, r0, 1, 256, type=i32
    copy_gm2ub r5, r0, 1, 512, type=i32
    pipe_barrier ALL
    call_simd f, r4, r5
    pipe_barrier ALL
    copy_ub2gm r1, r5, 1, 256, type=i32 ; here
    .function f kind=simd parameters=2
    add r0, i64, r0, 64
    vload v0, i32, norm, r0 ; origin
    vstore i32, norm, r1, v0)");
  EXPECT_EQ(finding.message,
            "data from past the end of 'tile' reaches bytes 192 to 255 of tensor 'y'");
}

TEST(Uninitialized, ScalarsAreFollowedToAddressesBranchesAndGlobalMemory) {
  std::string load = "load r6, i32, ub, r5 ; origin\nadd r7, i64, r6, 4\n";
  const std::pair<std::string, std::string> uses[] = {
      {"if r7 ; here\nend", "decides a branch"},
      {"for r8, 0, r7, 1 ; here\nend", "decides how long a loop runs"},
      {"add r8, i64, r1, r7\nload r9, i32, gm, r8 ; here", "decides an address"},
      {"store i32, gm, r1, r7 ; here", "reaches bytes 0 to 3 of tensor 'y'"},
      {"store i32, ub, r4, r7\nload r8, i32, ub, r4\nif r8 ; here\nend", "decides a branch"},
  };
  std::string parameters = " parameters=6\n";
  for (const auto &[use, effect] : uses) {
    std::string arguments = "r0, r1, r2, r3, r4, r5\n.function f kind=";
    for (const std::string &place :
         {std::string(), fmt::format("call_simd f, {}simd{}", arguments, parameters),
          fmt::format("call_simt f, 1, 1, 1, {}simt{}", arguments, parameters)}) {
      Finding finding = escapeOf(fmt::format("{}{}{}{}", kTail, place, load, use));
      EXPECT_EQ(finding.message, "data from never-written bytes of 'out' " + effect);
      EXPECT_EQ(finding.severity, traces::Severity::error);
    }
  }
  for (std::string unused : {"select r8, 0, r7, 1", "and r8, i1, r7, 0", "or r8, i1, 1, r7",
                             "mov r8, r7\nload r8, i32, gm, r0"})
    Bench(fmt::format("{}{}{}\nif r8\nend", kTail, load, unused)).runCleanly();
}

TEST(Uninitialized, AnUndefinedArgumentFillsLanes) {
  std::string text = kTail + R"(load r6, i32, ub, r5 ; origin
    call_simd f, r4, 1
    call_simd f, r4, {}
    pipe_barrier ALL
    copy_ub2gm r1, r4, 1, 160, type=i32 ; here
    .function f kind=simd parameters=2
    vdup v0, i32, r1
    vstore i32, norm, r0, v0)";
  escapeOf(fmt::format(fmt::runtime(text), "r6"));
  Bench(fmt::format(fmt::runtime(text), "0")).runCleanly();
}

TEST(Uninitialized, GatherIndicesAreAddresses) {
  std::string gather = "vgather v1, i32, r0, v0 ; here";
  std::string text = kTail + "call_simd f, r4\n.function f kind=simd parameters=1\n"
                             "vload v0, i32, norm, r0 ; origin\n";
  EXPECT_TRUE(mentions(escapeOf(text + gather).message, "decides an address"));
}

TEST(Uninitialized, WhatAnEarlierBlockLeftDoesNotCount) {
  Bench bench(kVector + R"(cmp r4, i64, lt, r2, 64
    if r4
      copy_gm2ub 0, r0, 1, 32, type=i32
    end
    pipe_barrier ALL
    mul r5, i64, r2, 64
    add r5, i64, r5, r1
    copy_ub2gm r5, 0, 1, 32, type=i32 ; here)",
              1000);
  std::string first = formatFinding(bench.runToFinding());
  EXPECT_TRUE(mentions(first, "in block 64") && mentions(first, "936 times")) << first;
  for (int threads : {1, 3}) {
    bench.options.threads = threads;
    EXPECT_EQ(formatFinding(bench.runToFinding()), first);
  }
  bench.options.check = false;
  bench.runCleanly();
}

TEST(Uninitialized, MmadSpreadsByRowAndColumn) {
  auto product = [](int m, int n, int init) {
    return kCube + fmt::format(R"(copy_gm2l1_nd2nz 0, r0, i8, 10, 32, 32, 512
      pipe_barrier ALL
      copy_l12l0a 0, 0, i8, 1, 1, 512, 512
      copy_l12l0b 0, 0, i8, 1, 1, 512, 512
      pipe_barrier ALL
      mmad 0, 0, 0, i8, i8, 16, 32, 16, {}
      pipe_barrier ALL
      copy_l0c2gm r1, 0, i32, i32, {}, {}, 1024, 64 ; here)",
                               init, m, n);
  };
  Bench(product(10, 10, 1)).runCleanly();
  EXPECT_EQ(escapeOf(product(11, 10, 1)).firstByte, 640);
  EXPECT_EQ(escapeOf(product(10, 11, 1)).firstByte, 40);
  EXPECT_TRUE(escapeOf(product(10, 10, 0)).locations.at(1).text.starts_with("mmad"));
}

TEST(Uninitialized, ZerosCancelUndefinedIntegersButNotFloats) {
  std::string text = kCube + R"(copy_gm2l1_nd2nz 0, r0, i8, 16, 20, 32, 512
    copy_gm2l1_nd2nz 1024, r0, i8, 20, 32, 32, 1024
    pipe_barrier ALL
    copy_l12l0a 0, 0, i8, 1, 1, 512, 512
    copy_l12l0b 0, 1024, i8, 2, 1, 1024, 1024, 1
    pipe_barrier ALL
    mmad 0, 0, 0, {0}, {0}, 16, 32, 32, 1
    pipe_barrier ALL
    copy_l0c2gm r1, 0, {1}, {1}, 16, 32, 1024, 128 ; here)";
  Bench(fmt::format(fmt::runtime(text), "i8", "i32")).runCleanly();
  escapeOf(fmt::format(fmt::runtime(text), "f8e5m2", "f32"));
}

} // namespace
} // namespace tlasim::sim
