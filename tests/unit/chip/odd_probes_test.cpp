// A kernel's own `print` may look like a probe that no compiler would make.

#include "bench.h"
#include "isa/address.h"
#include "sim/watch.h"

#include <cstring>

namespace tlasim::sim {
namespace {

using isa::DType;
using isa::ProbeKind;

/// What the probe sees at the end of this program.
traces::Watched watchAfter(const std::string &program, const isa::Probe &probe,
                           const std::vector<int64_t> &operands) {
  Bench bench(program);
  isa::Instruction print{isa::Opcode::Print, {isa::Operand::immediate(0)}};
  for (int64_t operand : operands)
    print.operands.push_back(isa::Operand::immediate(operand));
  bench.kernel.texts = {probe.text()};
  bench.kernel.functions[0].code.push_back(print);
  isa::validate(bench.kernel);
  return recordProbes(bench.kernel, std::array{isa::WatchedLine::parse("k.s:1")}, 1 << 20,
                      [&] { bench.run(); });
}

TEST(OddProbes, AnImpossibleOneIsAPlainPrint) {
  auto isProbe = [](const isa::Probe &probe) {
    return isa::Probe::parse(probe.text()).has_value();
  };
  EXPECT_TRUE(isProbe({.rank = 1}));
  EXPECT_FALSE(isProbe({.rank = 0}));
  EXPECT_TRUE(isProbe({.rank = 2, .reach = isa::ProbeReach::cluster}));
  EXPECT_FALSE(isProbe({.rank = 1, .reach = isa::ProbeReach::cluster}));
  EXPECT_TRUE(isProbe({.kind = ProbeKind::mask, .type = DType::i1, .lanes = 256}));
  EXPECT_FALSE(isProbe({.kind = ProbeKind::mask, .type = DType::f32, .lanes = 256}));
  EXPECT_FALSE(isProbe({.kind = ProbeKind::vector, .lanes = INT64_MAX}));
  EXPECT_FALSE(isProbe({.kind = ProbeKind::vector, .reach = isa::ProbeReach::staged}));
}

TEST(OddProbes, AnOrderOfFractalsMeansNothingForOneAxis) {
  traces::Watched watched =
      watchAfter(kVector, {.type = DType::i32, .memory = isa::Memory::gm, .rank = 1},
                 {isa::Address::of(0, 0).bits(), static_cast<int>(isa::ProbeOrder::rows), 2, 3, 0});
  std::array<int32_t, 3> seen{};
  ASSERT_EQ(watched.data.size(), sizeof seen);
  std::memcpy(seen.data(), watched.data.data(), sizeof seen);
  EXPECT_EQ(seen, (std::array{1, 3, 5}));
}

TEST(OddProbes, AMaskOnACubeCoreLiesOutside) {
  traces::Watched watched = watchAfter(kCube, {.kind = ProbeKind::mask, .lanes = 64}, {});
  EXPECT_EQ(watched.data, std::vector<std::byte>(64));
  EXPECT_TRUE(mentions(watched.notes.at(0), "64 elements of"));
}

} // namespace
} // namespace tlasim::sim
