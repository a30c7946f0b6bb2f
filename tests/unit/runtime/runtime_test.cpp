#include "isa/assembly.h"
#include "runtime/device.h"
#include "runtime/inputs.h"
#include "runtime/kept_l2.h"

#include <gtest/gtest.h>

namespace tlasim::runtime {
namespace {

using isa::DType;
using isa::FunctionKind;

constexpr std::string_view kRows = R"(
.kernel rows
.argument t type=f16 shape=[?,8] stride=[8,1] origin=[?,8] coord=[0,0] sample_origin=[4,8]
.argument n type=i32 sample_data="\x01\x00\x00\x00"
.allocation rest memory=ub address=1024 sized_at_launch=1
.function main kind=vector
  arg r0, n, value
)";

/// Why a launch that was right is refused after this change.
std::string refusalAfter(const std::function<void(Launch &, LaunchArgument &)> &change) {
  isa::Kernel kernel = isa::assemble(kRows, "rows.s");
  Inputs inputs = gatherInputs(kernel, "rows.bin", {});
  change(inputs.launch, inputs.launch.arguments[0]);
  try {
    makeSimulator(inputs.chip, {})->run(kernel, inputs.launch);
  } catch (const ArgumentError &error) {
    return error.what();
  }
  return "";
}

#define EXPECT_REFUSAL(change, message)                                                            \
  EXPECT_EQ(refusalAfter([](Launch &launch, LaunchArgument &t) { change; }), message)

isa::Layout rowMajor(const std::vector<int64_t> &origin) {
  return isa::packedLayout(isa::LayoutTag::RowMajor, DType::f16, origin);
}

TEST(Arguments, MustMatchTheDeclaration) {
  EXPECT_REFUSAL(t.layout = rowMajor({3, 8}), "");
  EXPECT_REFUSAL(launch.arguments.pop_back(), "kernel 'rows' takes 2 arguments (t, n), got 1");
  EXPECT_REFUSAL(launch.arguments[1] = t,
                 "argument 'n': expected a scalar of i32, got a tensor of f16");
  EXPECT_REFUSAL(t.type = DType::bf16,
                 "argument 't': expected a tensor of f16, got a tensor of bf16");
  EXPECT_REFUSAL(t.layout.tag = isa::LayoutTag::ColumnMajor,
                 "argument 't': expected layout RowMajor, got ColumnMajor");
  EXPECT_REFUSAL(t.layout = rowMajor({32}),
                 "argument 't': expected rank 2 with shape (?, 8), got rank 1 with shape (32,)");
  EXPECT_REFUSAL(t.layout = rowMajor({8, 4}), "argument 't': expected shape (?, 8), got (8, 4)");
  EXPECT_REFUSAL(t.layout.origin[1] = 7, "argument 't': expected origin_shape (?, 8), got (4, 7)");
  EXPECT_REFUSAL(t.layout.stride[0] = 9, "argument 't': expected stride (8, 1), got (9, 1)");
  EXPECT_REFUSAL(t.layout.coord[0] = 1, "argument 't': expected coord (0, 0), got (1, 0)");
}

TEST(Arguments, MustFitTheirBytesAndTheChip) {
  EXPECT_REFUSAL(t.layout = rowMajor({5, 8}),
                 "argument 't': expected 80 bytes for shape (5, 8) and stride (8, 1), got 64");
  EXPECT_REFUSAL(t.layout = rowMajor({int64_t{1} << 31, 8}),
                 "argument 't': expected a dynamic shape to fit Int32, from 0 to 2147483647, got "
                 "(2147483648, 8)");
  EXPECT_REFUSAL(launch.blockCount = 65536, "the block count must be from 1 to 65535, got 65536");
  EXPECT_REFUSAL(launch.dynamicUbBytes = -1,
                 "the dynamic UB size must be from 0 to what UB holds, got -1");
}

TEST(Inputs, WithoutACaseDynamicUbIsWhatIsFree) {
  Inputs inputs = gatherInputs(isa::assemble(kRows, "rows.s"), "rows.bin", {});
  EXPECT_EQ(inputs.launch.dynamicUbBytes, 248 * 1024 - 1024);
}

TEST(Result, StrictMakesWarningsErrors) {
  Result result{.findings = {{traces::FindingKind::flag, traces::Severity::warning}}};
  EXPECT_FALSE(result.hasErrors());
  result.makeWarningsErrors();
  EXPECT_TRUE(result.hasErrors());
}

TEST(KeptL2, APipeBufferTakesRoomButIsNeverFoundAgain) {
  std::array<std::byte, 64> bytes{};
  Launch launch{{{.isTensor = true, .data = bytes}}};
  KeptL2 kept;
  kept.keep(launch, {{.argument = 0, .bytes = 64}, {.argument = 1, .bytes = 128}});
  std::vector<traces::CachedRun> runs = kept.contentsFor(launch);
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].argument, 0);
  EXPECT_EQ(runs[1].argument, traces::CachedRun::kElsewhere);
  EXPECT_EQ(runs[1].bytes, 128);
  EXPECT_LT(runs[1].offset, 0);
}

TEST(Print, ScalarsReadAsPrintfWritesThem) {
  sim::PrintRecord record{.core = 5,
                          .block = 2,
                          .format = "{{{i8}}} {u32} {f16} {f32}",
                          .values = {-128, 0xFFFFFFFF, 0x3D00, 0xFFC00000}};
  EXPECT_EQ(formatPrints({}, 1, {record}).at(0).text,
            "TLA printf: core=5 block=2 {-128} 4294967295 1.250000 nan");
}

TEST(Print, TensorLinesSayWhatTellsThemApart) {
  std::string cube = ".kernel k\n.function c kind=cube\n  print_tensor i8, gm, 0, 2, 1, 2\n";
  std::string vector = ".function v kind=vector\n  print_tensor i8, ub, 0, 2, 1, 2, call=1\n";
  sim::PrintRecord record{.values = {-1, 2}, .shape = {2}, .type = DType::i8};
  auto line = [&](const std::string &source, int64_t blocks) {
    return formatPrints(isa::assemble(source, "k.s"), blocks, {record}).at(0).text;
  };
  std::string rest = "shape=[2] count=2 values=[-1, 2]";
  EXPECT_EQ(line(cube, 1), "tla.print dtype=i8 " + rest);
  EXPECT_EQ(line(cube, 2), "tla.print call=0 block=0 dtype=i8 " + rest);
  EXPECT_EQ(line(cube + vector, 1), "tla.print call=0 block=0 dtype=i8 position=GM " + rest);
  record.coreKind = FunctionKind::vector;
  record.call = 1;
  record.subBlock = 1;
  EXPECT_EQ(line(cube + vector, 1),
            "tla.print call=1 block=0 dtype=i8 position=UB subblock=1 " + rest);
}

} // namespace
} // namespace tlasim::runtime
