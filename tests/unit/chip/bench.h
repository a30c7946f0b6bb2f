#pragma once

#include "isa/assembly.h"
#include "sim/simulate.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

namespace tlasim::sim {

/// The default part, with no launch cost, one scalar instruction a cycle, round rates to and from
/// UB, and misses that take no longer than hits.
inline const models::Chip &plainChip() {
  static const models::Chip chip = models::parseChip(R"(
    format = 1
    scalar.instruction_cycles = 1
    launch.vector_first_ns = 0
    launch.vector_next_ns = 0
    launch.cube_first_ns = 0
    launch.cube_next_ns = 0
    launch.mixed_first_ns = 0
    launch.mixed_next_ns = 0
    launch.cold_ns = 0
    route = { gm_to_ub.bytes_per_cycle = 64, ub_to_gm.bytes_per_cycle = 32 }
    hbm.latency_cycles = 0
  )",
                                                     "plain");
  return chip;
}

/// Runs assembly text with two tensors: `x`, read-only, counts from 1, and `y` starts at zero.
struct Bench {
  explicit Bench(const std::string &text, int64_t blocks = 1, int64_t elements = 1 << 14)
      : text(text), x(elements), y(elements), launch{.blockCount = blocks} {
    std::string rest = " type=i32 origin=[" + std::to_string(elements) + "]\n";
    kernel = isa::assemble(text + "\n.argument x read_only=1" + rest + ".argument y" + rest, "k.s");
    std::iota(x.begin(), x.end(), 1);
    for (std::vector<int32_t> *tensor : {&x, &y})
      launch.arguments.push_back({.data = std::as_writable_bytes(std::span(*tensor)),
                                  .layout = kernel.arguments[0].layout});
  }

  Result run() { return simulate(kernel, chip, launch, options); }

  Result runCleanly() {
    Result result = run();
    for (const traces::Finding &finding : result.findings)
      ADD_FAILURE() << traces::formatFinding(finding);
    return result;
  }

  /// For a kernel that leaves accesses unordered on purpose.
  Result runRacily() {
    Result result = run();
    for (const traces::Finding &finding : result.findings)
      EXPECT_TRUE(finding.kind == traces::FindingKind::race ||
                  finding.kind == traces::FindingKind::cache)
          << traces::formatFinding(finding);
    return result;
  }

  /// The one finding of a run, which must be at the line that is marked `; here`.
  traces::Finding runToFinding() {
    Result result = run();
    EXPECT_EQ(result.findings.size(), 1U) << text;
    traces::Finding finding = result.findings.at(0);
    EXPECT_TRUE(finding.locations.at(0).text.ends_with("; here")) << traces::formatFinding(finding);
    return finding;
  }

  std::string text;
  isa::Kernel kernel;
  std::vector<int32_t> x, y;
  models::Chip chip = plainChip();
  Launch launch;
  Options options;
};

/// The starts of programs, with `x` in r0, `y` in r1, the block in r2 and the sub-block in r3.
inline const std::string kPrologue = "arg r0, x\narg r1, y\nblock_idx r2\nsub_block_idx r3\n";
inline const std::string kVector = "\n.function v kind=vector\n" + kPrologue;
inline const std::string kCube = "\n.function c kind=cube\n" + kPrologue;
/// When the first instruction after them is dispatched.
constexpr int64_t kFirstCycle = 5;

inline bool mentions(const std::string &text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

} // namespace tlasim::sim
