// The contents of case.h5, and of the HDF5 files that tla-diff compares with. A kernel that takes
// the case's arguments then runs, and its outputs are written and compared.

#include "launches.h"
#include "outline.h"
#include "runtime/capture.h"
#include "target.h"
#include "traces/array.h"

#include <algorithm>

namespace tlasim::fuzz {
namespace {

using isa::DType;
using isa::LayoutTag;

isa::Argument sampled(const char *name, DType type, LayoutTag tag,
                      const std::vector<int64_t> &origin, bool hasGaps = false) {
  isa::Layout layout = isa::packedLayout(tag, type, origin, hasGaps);
  return {.name = name, .isTensor = true, .type = type, .layout = layout, .sampleLayout = layout};
}

const std::vector<isa::Kernel> &sampledKernels() {
  static const std::vector<isa::Kernel> kernels{
      kernelOver({sampled("y", DType::f32, LayoutTag::RowMajor, {3, 5}, true)}),
      kernelOver({sampled("x", DType::i16, LayoutTag::ColumnMajor, {4, 2, 3}),
                  {.name = "n", .type = DType::f16, .sampleData = "\x01\x3C"}}),
      kernelOver({sampled("z", DType::f16, LayoutTag::zN, {16, 16}),
                  sampled("w", DType::f4e2m1, LayoutTag::RowMajor, {2, 8})})};
  return kernels;
}

/// What a kernel would declare that was compiled for this very argument.
isa::Argument declarationOf(const traces::LaunchArgument &given, bool isDynamic) {
  isa::Argument declared{given.name, given.isTensor, given.type, false, given.layout};
  for (auto field : isa::kLayoutFields<int64_t>)
    if (isDynamic)
      std::ranges::fill(declared.layout.*field, isa::kDynamic);
  return declared;
}

void replayCase(const std::filesystem::path &file, Random &choices) {
  traces::TensorStorage storage;
  traces::Case recorded = traces::readCase(file, storage);
  std::vector<isa::Argument> declared;
  declared.reserve(recorded.launch.arguments.size());
  for (const traces::LaunchArgument &argument : recorded.launch.arguments)
    declared.push_back(declarationOf(argument, choices.oneIn(2)));
  isa::Kernel kernel = choices.oneIn(8) ? choices.among(sampledKernels()) : kernelOver(declared);
  runtime::Inputs inputs = runtime::gatherInputs(kernel, "kernel.bin", {.caseFile = file});
  if (!choices.oneIn(16))
    kernel.arch = inputs.chip.arch;
  if (choices.oneIn(2) || std::ranges::any_of(inputs.launch.arguments, hasManyElements))
    return runAndReport(kernel, inputs, choices);
  std::filesystem::path outputs = scratchPath("out.h5");
  traces::writeOutputs(outputs, inputs.launch);
  runAgainst(outputs, kernel, inputs);
}

void runCase(std::string_view input) {
  Random choices = choicesFor(input);
  std::filesystem::path file = scratchPath("case.h5");
  writeOutlined(file, input);
  if (input.find("tla-sim case") != std::string_view::npos || choices.oneIn(8))
    return replayCase(file, choices);
  const isa::Kernel &kernel = choices.among(sampledKernels());
  runtime::Inputs inputs = smallInputs(kernel).value();
  runAgainst(file, kernel, inputs);
}

std::string mutateCase(std::string input, Mutation &mutation) {
  return mutation.text(std::move(input));
}

std::vector<std::string> caseSeeds() {
  std::vector<std::string> seeds{outlineOf(TLASIM_TESTS_DIR "/samples/case-v1.h5"),
                                 outlineOf(TLASIM_TESTS_DIR "/samples/outputs-v1.h5")};
  std::filesystem::path file = scratchPath("seed.h5");
  auto addCase = [&](const traces::Case &recorded) {
    traces::writeCase(file, recorded);
    seeds.push_back(outlineOf(file));
  };
  for (const isa::Kernel &kernel : sampledKernels()) {
    runtime::Inputs inputs = smallInputs(kernel).value();
    traces::Launch &launch = inputs.launch;
    traces::writeOutputs(file, launch);
    seeds.push_back(outlineOf(file));
    traces::writeBoardOutputs(file, launch, {"board", 2.5, traces::inputChecksum(launch)});
    seeds.push_back(outlineOf(file));
    addCase({"k", launch, models::defaultChip(isa::Arch::dav3510).name});
    launch.l2 = traces::L2State::warm;
    launch.blockCount = 3;
    addCase({"k", launch, models::defaultChip(isa::Arch::dav2201).name});
    launch.l2 = traces::L2State::keep;
    launch.l2Contents = {{0, 0, 64, 1, true}, {traces::CachedRun::kElsewhere, 0, 1 << 20, 0}};
    launch.arguments.push_back(launch.arguments.front());
    launch.arguments.back().name = "alias";
    addCase({"k", launch, "mine", "format = 1\nclusters = 2\nl2.mib = 1\nl2.line_bytes = 128\n"});
  }
  return seeds;
}

std::vector<std::string> caseWords() {
  std::vector<std::string> words = outlineWords();
  words.insert(words.end(), {"time_us", "scalar", "tensor"});
  addSpellings<DType, LayoutTag, traces::L2State>(words);
  return words;
}

} // namespace

const Target kCaseTarget{"case", runCase, mutateCase, caseSeeds, caseWords};

} // namespace tlasim::fuzz
