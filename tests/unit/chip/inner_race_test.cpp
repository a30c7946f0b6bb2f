#include "bench.h"

#include <fmt/core.h>

namespace tlasim::sim {
namespace {

using traces::Severity;

/// A function with `tile` in r0, `other` in r1 and `y` in r2. Both buffers have been written.
std::string kernelWith(const std::string &body, int threads = 0) {
  return ".allocation tile memory=ub address=1024 bytes=4000\n"
         ".allocation other memory=ub address=5024 bytes=4096" +
         kVector +
         fmt::format(R"(addr r4, tile
           addr r5, other
           copy_gm2ub r4, r0, 1, 4000, type=i32
           copy_gm2ub r5, r0, 1, 4096, type=i32
           pipe_barrier ALL
           {} r4, r5, r1
           .function f kind={} parameters=3 spill_slots=1
           {})",
                     threads == 0 ? "call_simd f," : fmt::format("call_simt f, {}, 1, 1,", threads),
                     threads == 0 ? "simd" : "simt", body);
}

/// The one race of a body, between the lines that are marked `; first` and `; here`.
traces::Finding raceOf(const std::string &body, int threads = 0) {
  traces::Finding finding = Bench(kernelWith(body, threads)).runToFinding();
  EXPECT_EQ(finding.kind, traces::FindingKind::race);
  EXPECT_TRUE(mentions(finding.locations.at(1).text, "; first")) << formatFinding(finding);
  return finding;
}

void expectClean(const std::string &body, int threads = 0) {
  SCOPED_TRACE(body);
  Bench(kernelWith(body, threads)).runCleanly();
}

TEST(SimdRace, OnlyTheBarrierThatTheFixNamesOrdersEachPair) {
  struct Kind {
    std::string name, memType, family, code;
  };
  const Kind kinds[] = {{"vec_store", "VEC_STORE", "vec_all", "vstore i32, norm, r0, v0"},
                        {"vec_load", "VEC_LOAD", "vec_all", "vload v1, i32, norm, r0"},
                        {"scalar_store", "SCALAR_STORE", "scalar_all", "store i32, ub, r0, 7"},
                        {"scalar_load", "SCALAR_LOAD", "scalar_all", "load r3, i32, ub, r0"}};
  for (const Kind &a : kinds) {
    for (const Kind &b : kinds) {
      auto with = [&](const std::string &earlier, const std::string &later) {
        return fmt::format("{} ; first\nmem_bar {}, {}\n{} ; here", a.code, earlier, later, b.code);
      };
      std::string bare = a.code + " ; first\n" + b.code + " ; here";
      if (!mentions(bare, "store") || !mentions(a.name + b.name, "vec")) {
        expectClean(bare);
        continue;
      }
      traces::Finding race = raceOf(bare);
      int line = race.locations[0].line;
      EXPECT_EQ(race.severity, Severity::warning);
      EXPECT_EQ(race.fix, fmt::format("add tla.local_mem_bar(tla.params.MemType.{}, "
                                      "tla.params.MemType.{}) between lines {} and {}",
                                      a.memType, b.memType, line - 1, line));
      EXPECT_EQ(race.buffer, "tile");
      EXPECT_EQ(race.endByte - race.firstByte, mentions(a.name + b.name, "scalar") ? 4 : 256);
      expectClean(with(a.name, b.name));
      expectClean(with(a.family, b.family));
      if (a.name != b.name)
        raceOf(with(b.name, a.name));
    }
  }
}

TEST(SimdRace, DataDependencesOrder) {
  expectClean("vload v0, i32, norm, r0\nvadd v1, i32, v0, v0\nvstore i32, norm, r0, v1");
  expectClean("vload v0, i32, norm, r0\nvspill 0, v0\nvreload v1, 0\nvstore i32, norm, r0, v1");
  expectClean("vload v0, i32, norm, r0\nvcmps p0, i32, gt, v0, 3\nvstore i32, norm, r0, v1, p0");
  expectClean(
      "load r3, i32, ub, r0\nadd r4, i32, r3, 1\nvdup v0, i32, r4\nvstore i32, norm, r0, v0");
  raceOf(
      "vload v0, i32, norm, r0 ; first\nvload v0, i32, norm, r1\nvstore i32, norm, r0, v0 ; here");
  // Each store follows the last through the barrier and the load.
  std::string sum = "for r3, 0, 9000, 1\nvload v0, i32, norm, r0\nvadds v0, i32, v0, 1\n"
                    "vstore i32, norm, r0, v0\nmem_bar vec_store, vec_load\nend";
  expectClean(sum);
  // The second pass depends on every load of the first.
  expectClean(R"(for r3, 0, 3840, 256
      add r4, i64, r0, r3
      vload v0, i32, norm, r4
      vmax v1, i32, v1, v0
    end
    for r3, 0, 3840, 256
      add r4, i64, r0, r3
      vstore i32, norm, r4, v1
    end)");
}

TEST(SimdRace, AStoreDependsOnlyOnTheLoadOfItsOwnIteration) {
  traces::Finding race = raceOf(R"(for r3, 0, 1024, 256
      add r4, i64, r0, r3
      add r5, i64, r4, 256
      vload v0, i32, norm, r5 ; first
      vstore i32, norm, r4, v0 ; here
    end)");
  EXPECT_EQ(race.firstByte, 256);
}

TEST(SimdRace, MasksMakeBytesExact) {
  std::string halves = "pset p0, i32, M3\npnot p1, p0\nvstore i32, norm, r0, v0, p0 ; first\n";
  expectClean(halves + "vstore i32, norm, r0, v0, p1");
  traces::Finding race = raceOf(halves + "ptail p2, i32, 4\npand p1, p0, p2\nptail p2, i32, 1\n"
                                         "pxor p1, p1, p2\nvstore i32, norm, r0, v0, p1 ; here");
  EXPECT_EQ(std::pair(race.firstByte, race.endByte), (std::pair<int64_t, int64_t>(12, 16)));
}

TEST(SimdRace, LanesPastTheTileAreNoAccesses) {
  auto rowsInPlace = [](int lanes) {
    return fmt::format(R"(ptail p0, i32, 40
      ptail p1, i32, {}
      for r3, 0, 3200, 160
        add r4, i64, r0, r3
        vload v0, i32, norm, r4 ; first
        vadd v0, i32, v0, v0
        vreduce_add v1, i32, v0, p1
        vbroadcast v1, i32, v1
        vstore i32, norm, r4, v1, p0 ; here
      end)",
                       lanes);
  };
  expectClean(rowsInPlace(40));
  traces::Finding race = raceOf(rowsInPlace(41));
  EXPECT_EQ(std::pair(race.firstByte, race.endByte), (std::pair<int64_t, int64_t>(160, 164)));
  expectClean("vstore i32, norm, r1, v0\nadd r3, i64, r0, 3968\nvload v1, i32, norm, r3");
}

TEST(SimdRace, IsCountedForEachCallAndOffWithoutChecking) {
  Bench bench(kernelWith("vstore i32, norm, r0, v0\nvload v1, i32, norm, r0 ; here"), 70);
  EXPECT_EQ(bench.runToFinding().count, 70);
  bench.options.timingOnly = true;
  EXPECT_EQ(bench.runToFinding().count, 70);
  bench.options.check = false;
  bench.runCleanly();
}

/// The thread's own element in r5, and its neighbour's in r6.
std::string elementsOf(std::string_view base) {
  return fmt::format("thread_idx r3\nmul r4, i64, r3, 4\nadd r5, i64, {0}, r4\n"
                     "xor r4, i64, r4, 4\nadd r6, i64, {0}, r4\n",
                     base);
}

TEST(SimtRace, SyncThreadsOrdersUbAndGlobalMemory) {
  for (auto [memory, base, buffer] : {std::tuple("ub", "r0", "tile"), {"gm", "r2", "y"}}) {
    std::string write = fmt::format("store i32, {}, r5, r3", memory);
    std::string read = fmt::format("load r7, i32, {}, r6", memory);
    for (const auto &[a, b] : {std::pair(write, read), {read, write}}) {
      traces::Finding race =
          raceOf(fmt::format("{}{} ; first\n{} ; here", elementsOf(base), a, b), 64);
      int line = race.locations[0].line;
      EXPECT_EQ(race.severity, Severity::error);
      EXPECT_EQ(race.buffer, buffer);
      EXPECT_EQ(race.fix,
                fmt::format("add tla.arch.sync_threads() between lines {} and {}", line - 1, line));
      expectClean(fmt::format("{}{}\nsync_threads\n{}", elementsOf(base), a, b), 64);
    }
  }
}

TEST(SimtRace, IdenticalWritesAreAWarning) {
  EXPECT_EQ(raceOf("store i32, gm, r2, 5 ; first ; here", 8).severity, Severity::warning);
  EXPECT_EQ(raceOf("thread_idx r3\nstore i32, gm, r2, r3 ; first ; here", 8).severity,
            Severity::error);
}

TEST(SimtRace, BytesAreExactAcrossWidths) {
  expectClean(
      elementsOf("r0") + "load r7, i32, ub, r5\nstore i32, ub, r5, r7\nload r7, i32, ub, r1", 512);
  std::string bytes = "load r7, i32, ub, r1\nthread_idx r3\nadd r4, i64, r1, r3\n";
  expectClean(bytes + "add r4, i64, r4, 4\nstore i8, ub, r4, r3", 64);
  raceOf("thread_idx r3\nif r3\nelse\nload r7, i32, ub, r1 ; first\nend\nadd r4, i64, r1, r3\n"
         "store i8, ub, r4, r3 ; here",
         4);
}

TEST(VectorFunction, SeesGlobalMemoryThatAnotherClusterHasQueued) {
  Bench bench(kVector + R"(
    cmp r4, i64, eq, r2, 2
    if r4
      copy_gm2ub 0, r0, 1, 32, type=i32
      pipe_barrier ALL
      copy_ub2gm r1, 0, 1, 32, type=i32
    end
    cross_set MTE3, 0, 1
    cross_wait V, 0, 1
    if r2
    else
      call_simd f, r1
    end
    .function f kind=simd parameters=1
    load r1, i32, gm, r0
    add r0, i64, r0, 4096
    store i32, gm, r0, r1)",
              4);
  bench.run();
  EXPECT_EQ(bench.y[1024], 1);
}

} // namespace
} // namespace tlasim::sim
