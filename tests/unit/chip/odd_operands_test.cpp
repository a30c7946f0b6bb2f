// Operands that no compiled kernel has, and that must not reach the host's memory.

#include "bench.h"

namespace tlasim::sim {
namespace {

Bench benchOn910B(const std::string &text) {
  Bench bench(".kernel k arch=dav2201" + text);
  bench.chip = models::defaultChip(isa::Arch::dav2201);
  return bench;
}

TEST(OddOperands, AGatherTakesItsOffsetsBeforeItOverwritesThem) {
  Bench bench = benchOn910B(kVector + R"(
    copy_gm2ub 0, r0, 1, 32, 0, 0, i32
    ub_dup 4096, u32, 2, -1, 0, 32, 256, 4
    pipe_barrier ALL
    ub_gather 4352, i32, 2, -1, 0, 32, 256, 0, 4096
    pipe_barrier ALL
    copy_ub2gm r1, 4352, 1, 512, 0, 0, i32)");
  constexpr int32_t kFarOffset = 0x7FFFFFF0;
  bench.x[1] = kFarOffset;
  bench.runCleanly();
  EXPECT_EQ(std::ranges::count(bench.y, kFarOffset), 128);
}

TEST(OddOperands, AGatherFromBelowTheHighestOwnerIsOutOfBounds) {
  Bench bench = benchOn910B(kVector + R"(
    ub_dup 0, i32, 1, -1, 0, 32, 256, -4
    pipe_barrier V
    ub_gather 256, i32, 1, -1, 0, 32, 256, 0x8000000000000000, 0 ; here)");
  EXPECT_TRUE(mentions(bench.runToFinding().message, "reads bytes -4 to -1 of ub"));
}

TEST(OddOperands, ATransposingLoadThatDropsEveryRowMovesNothing) {
  int64_t lastFractal = plainChip().capacity(isa::Memory::l1) - isa::kFractalBytes;
  Bench loads(kCube + "copy_l12l0a 0, " + std::to_string(lastFractal) + ", f16, 8, 1, 0, 0, 1");
  EXPECT_EQ(loads.runCleanly().cores.at(0).busyCycles[static_cast<size_t>(isa::Pipe::MTE1)], 0);
}

} // namespace
} // namespace tlasim::sim
