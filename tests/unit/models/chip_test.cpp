#include "models/chip.h"
#include "models/cost.h"
#include "support/error.h"

#include <gtest/gtest.h>

namespace tlasim::models {
namespace {

using isa::DType;
using isa::Opcode;
using testing::IsSubstring;

const Chip &chip() { return defaultChip(isa::Arch::dav3510); }

template <class Action> std::string errorOf(Action action) {
  try {
    action();
  } catch (const InputError &error) {
    return error.what();
  }
  return "no error";
}

template <class... Operands> isa::Command command(Opcode opcode, Operands... operands) {
  return {opcode, {static_cast<int64_t>(operands)...}};
}

TEST(Chip, EveryNumberOfEveryPartHasASource) {
  for (const std::string &name : builtInChipNames()) {
    Chip part = loadChip(name);
    EXPECT_EQ(part.name, name);
    for (const Parameter &parameter : listParameters(part))
      EXPECT_NE(parameter.provenance.source, "") << name << " " << parameter.key;
  }
}

TEST(Chip, PartsDifferAsPublished) {
  EXPECT_EQ(chip().name, "Ascend950PR_9589");
  EXPECT_EQ(chip().clusters, 32);
  EXPECT_EQ(chip().capacity(isa::Memory::ub) - chip().ubRuntimeReserve - chip().ubStackReserve,
            248 * 1024);
  EXPECT_EQ(loadChip("Ascend950PR_9579").clusters, 28);
  EXPECT_EQ(loadChip("Ascend950PR_957d").l2.mib, 96);
  EXPECT_EQ(loadChip("Ascend950DT_95A1").clockMhz, 1800);
}

TEST(Chip, OpensTheSampleOfFormatOne) {
  Chip own = loadChip(TLASIM_TESTS_DIR "/samples/chip-v1.toml");
  EXPECT_EQ(own.name, "half a 9579");
  EXPECT_EQ(own.clusters, 14);
  EXPECT_EQ(own.clockMhz, 1650);
  EXPECT_EQ(own.route(Route::gm_to_ub).bytesPerCycle, 61.5);
  EXPECT_EQ(own.provenance["route.gm_to_ub.bytes_per_cycle"].basis, Basis::fitted);
  EXPECT_EQ(own.provenance["clusters"].basis, Basis::assumed);
}

TEST(Chip, NamesWhatIsWrongWithAFile) {
  std::string deep = "a";
  for (int i = 0; i < 100000; ++i)
    deep += ".a";
  const std::pair<std::string, std::string> cases[] = {
      {"clusters = 2", "starts with 'format = 1'"},
      {"format = 2", "newer"},
      {"format = ", "my.toml:1: not a chip file"},
      {deep + " = 1", "not a chip file"},
      {"format = 1\nclustres = 2", "my.toml:2: unknown key 'clustres'"},
      {"format = 1\nl2.size = 2", "'l2.size'; beside it may stand mib, gb_per_s"},
      {"format = 1\nl2 = 2", "'l2' must be a table"},
      {"format = 1\nclusters = 0", "'clusters' is 0, but must be from 1 to 256"},
      {"format = 1\nclusters = 1.5", "a whole number"},
      {"format = 1\nclusters = true", "'clusters' must be a number"},
      {"format = 1\nclock_mhz = nan", "'clock_mhz' is nan"},
      {"format = 1\nbytes.l1 = 1000", "a multiple of 512"},
      {"format = 1\nbytes.ub = 1024", "'ub_reserve'"},
      {"format = 1\nclusters = { value = 2, guessed = 'x' }", "published"},
      {"format = 1\nbase = 'Ascend1'", "'base' is 'Ascend1'"},
      {"format = 1\nname = 3", "'name' must be a string"},
  };
  for (const auto &entry : cases)
    EXPECT_PRED_FORMAT2(IsSubstring, entry.second,
                        errorOf([&] { parseChip(entry.first, "my.toml"); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "Ascend950PR_9579", errorOf([] { loadChip("Ascend1"); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "absent.toml", errorOf([] { loadChip("absent.toml"); }));
}

TEST(Chip, TakesOverridesAndNamesABadOne) {
  Chip own = chip();
  overrideValues(own, {"l2.mib=1", " l2.mib = 64", "route.gm_to_ub.bytes_per_cycle=6.15e1"});
  EXPECT_EQ(own.l2.mib, 64);
  EXPECT_EQ(own.route(Route::gm_to_ub).bytesPerCycle, 61.5);
  EXPECT_EQ(own.provenance["l2.mib"].basis, Basis::assumed);
  const std::pair<std::string, std::string> cases[] = {
      {"l2.mib", "key=value"},
      {"l2.mib=big", "'l2.mib' must be a number"},
      {"l2.mib=", "'l2.mib' must be a number"},
      {"l2.mib=-1", "'l2.mib' is -1"},
      {"l2=1", "'l2' must be a table"},
      {"l3.mib=1", "unknown key 'l3.mib'; beside it may stand clusters"},
      {"l2.line_bytes=96", "a power of two"},
      {"l2.line_bytes=64", "'l2.sector_bytes'"},
  };
  for (const auto &entry : cases)
    EXPECT_PRED_FORMAT2(IsSubstring, entry.second,
                        errorOf([&] { overrideValues(own = chip(), {entry.first}); }));
}

TEST(Cost, MmadRoundsUpToFractalsAndRunsAtItsTypesRate) {
  auto cycles = [](DType type, int m, int k, int n, isa::Hf32 hf32 = isa::Hf32::off) {
    auto mmad = command(Opcode::Mmad, 0, 0, 0, type, type, m, k, n, 1, 0, 0, hf32);
    return costOf(chip(), mmad).holdCycles - chip().mmadStartCycles;
  };
  EXPECT_EQ(cycles(DType::f16, 256, 64, 256), 256 * 64 * 256 / 4096);
  EXPECT_EQ(cycles(DType::f16, 17, 1, 1), 2);
  EXPECT_EQ(cycles(DType::i8, 64, 64, 64), 64 * 64 * 64 / 8192);
  EXPECT_EQ(cycles(DType::f32, 64, 64, 64), 64 * 64 * 64 / 256);
  EXPECT_EQ(cycles(DType::f32, 64, 64, 64, isa::Hf32::ties_even), 64 * 64 * 64 / 2048);
}

TEST(Cost, CopiesPayTheirStartAndTheirBytes) {
  Cost load = costOf(chip(), command(Opcode::CopyL1ToL0A, 0, 0, DType::f16, 16, 4));
  EXPECT_EQ(load.bytes, 32768);
  EXPECT_EQ(load.holdCycles + load.latencyCycles, 30 + 32768 / 256);
  EXPECT_EQ(costOf(chip(), command(Opcode::CopyGmToUb, 0, 0, -4, -32)).bytes, 0);

  auto toUb = [](isa::UbTarget target) {
    return costOf(chip(), command(Opcode::CopyL0CToUb, 0, 0, DType::f32, DType::f32, 64, 64, 0, 0,
                                  isa::FixpipeFormat::nd, 0, 0, 0, 0, target));
  };
  EXPECT_EQ(toUb(isa::UbTarget::aiv1).holdCycles, 26 + 64 * 64 * 4 / 128);
  EXPECT_EQ(toUb(isa::UbTarget::split_m).holdCycles, 26 + 64 * 64 * 4 / 256);
}

TEST(ChipText, MayHoldAnyLetter) {
  EXPECT_EQ(parseChip("format = 1\nname = \"é、ﬁ\" # ȓ。\n", "c.toml").name, "é、ﬁ");
  EXPECT_ANY_THROW(parseChip("format = 1\nclustersȓ = 2\n", "c.toml"));
}

TEST(Cost, VectorInstructionsHaveAUnitARateAndALatency) {
  EXPECT_EQ(vectorCostOf(chip(), Opcode::VAdd, DType::f32).issueCycles, 0.5);
  EXPECT_EQ(vectorCostOf(chip(), Opcode::VAdd, DType::i32).issueCycles, 1);
  EXPECT_EQ(vectorCostOf(chip(), Opcode::VExp, DType::f32).latencyCycles, 16);
  EXPECT_EQ(vectorCostOf(chip(), Opcode::VExp, DType::f16).issueCycles,
            2 * vectorCostOf(chip(), Opcode::VExp, DType::f32).issueCycles);
  EXPECT_EQ(vectorCostOf(chip(), Opcode::VGather, DType::f32).unit, VectorUnit::load);
  EXPECT_EQ(vectorCostOf(chip(), Opcode::VStore, DType::f32).unit, VectorUnit::store);
}

} // namespace
} // namespace tlasim::models
