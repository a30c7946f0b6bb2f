#include "launches.h"

#include "isa/assembly.h"
#include "runtime/compare.h"
#include "runtime/lib/argument_sources.h"
#include "runtime/report.h"
#include "support/arithmetic.h"
#include "target.h"
#include "traces/trace.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tlasim::fuzz {
namespace {

constexpr int64_t kSmallBudget = 4000;
constexpr int64_t kMostTensorBytes = 1 << 18, kMostBlocks = 16, kMostRegisters = 1 << 12;

models::Chip shrunk(isa::Arch arch) {
  models::Chip chip = models::defaultChip(arch);
  if (arch == isa::Arch::dav3510)
    models::overrideValues(chip, {"ub_reserve.runtime_bytes=0", "ub_reserve.stack_bytes=0",
                                  "ub_reserve.simt_bytes=1024"});
  models::overrideValues(chip, {"clusters=2", "l2.mib=1", "bytes.l1=16384", "bytes.l0a=8192",
                                "bytes.l0b=8192", "bytes.l0c=16384", "bytes.ub=16384",
                                "queue_depth.MTE2=2", "queue_depth.M=2", "queue_depth.V=4"});
  // Workers start only for work that takes many cycles.
  if (simulatorThreads() > 1)
    models::overrideValues(
        chip, {"route.gm_to_ub.start_cycles=40000", "route.ub_to_gm.start_cycles=40000",
               "route.gm_to_l1.start_cycles=40000", "route.l0c_to_gm.start_cycles=40000"});
  return chip;
}

models::Chip smallChipFor(const isa::Kernel &kernel) {
  static const std::array chips{shrunk(isa::Arch::dav3510), shrunk(isa::Arch::dav2201)};
  models::Chip chip = chips[static_cast<size_t>(kernel.arch)];
  for (const isa::Allocation &allocation : kernel.allocations) {
    int64_t &bytes = chip.memoryBytes[static_cast<size_t>(allocation.memory)];
    bytes = std::clamp(roundUp(allocation.address + allocation.bytes, isa::kFractalBytes), bytes,
                       models::defaultChip(kernel.arch).capacity(allocation.memory));
  }
  return chip;
}

bool isLarge(const isa::Argument &argument) {
  return argument.bytesPerBlock > kMostTensorBytes ||
         (runtime::hasSampleLayout(argument) && runtime::sampleBytes(argument) > kMostTensorBytes);
}

} // namespace

const std::vector<isa::Kernel> &storedKernels() {
  static const std::vector<isa::Kernel> kernels = [] {
    std::vector<isa::Kernel> all;
    for (const std::string &text : storedSeeds(".s"))
      if (isa::Kernel kernel = isa::assemble(text, "seed.s"); kernel.natives.empty())
        shortenSources(all.emplace_back(std::move(kernel)));
    return all;
  }();
  return kernels;
}

void shortenSources(isa::Kernel &kernel) {
  constexpr int32_t kLines = 8;
  kernel.sources = {{"k.py", "a()\nb()\nc()\nd()\n"}};
  kernel.locations.clear();
  for (int32_t i = 0; i < kLines; ++i)
    kernel.locations.push_back({0, i + 1, "f", i % 3 == 2 ? i - 1 : isa::kNoLocation});
  int32_t next = 0;
  for (isa::Function &function : kernel.functions)
    for (isa::Instruction &instruction : function.code)
      instruction.location = next++ % kLines;
  for (isa::Allocation &allocation : kernel.allocations)
    allocation.location = allocation.firstUse = allocation.lastUse = next++ % kLines;
  for (isa::SyncName &name : kernel.syncNames)
    name.location = next++ % kLines;
  for (isa::Remark &remark : kernel.remarks) {
    remark.cause = next++ % kLines;
    remark.use = next++ % kLines;
  }
}

bool hasManyElements(const traces::LaunchArgument &argument) {
  std::optional<int64_t> count = traces::arrayBytes(argument.layout.origin, 1);
  return count > 1 << 16 && count < int64_t{1} << 32;
}

sim::Options smallOptions() {
  sim::Options options;
  options.threads = simulatorThreads();
  options.interrupted = isOutOfPatience;
  options.budget = kSmallBudget;
  return options;
}

std::optional<runtime::Inputs> smallInputs(const isa::Kernel &kernel) {
  if (std::ranges::any_of(kernel.arguments, isLarge) ||
      std::ranges::any_of(kernel.functions, [](const isa::Function &function) {
        return function.scalarRegisters > kMostRegisters;
      }))
    return std::nullopt;
  runtime::Inputs inputs = runtime::gatherInputs(kernel, "kernel.bin", {});
  if (inputs.launch.blockCount > kMostBlocks)
    return std::nullopt;
  inputs.chip = smallChipFor(kernel);
  inputs.launch.dynamicUbBytes = std::min<int64_t>(inputs.launch.dynamicUbBytes, 1024);
  return inputs;
}

std::optional<runtime::Result> runKernel(const isa::Kernel &kernel, const runtime::Inputs &inputs,
                                         const sim::Options &options) {
  require(kernel.natives.empty() && !options.native, "the fuzzer builds no C++");
  try {
    return runtime::makeSimulator(inputs.chip, options)->run(kernel, inputs.launch);
  } catch (const sim::Interrupted &) {
    return std::nullopt;
  }
}

void runAndReport(const isa::Kernel &kernel, const runtime::Inputs &inputs, Random &choices) {
  sim::Options options = smallOptions();
  options.check = !choices.oneIn(8);
  options.unusedSync = options.check && choices.oneIn(4);
  options.jitter = choices.oneIn(8) ? 1 + choices.below(100) : 0;
  std::optional<runtime::Result> timed;
  if (sim::Options timingOnly = options; choices.oneIn(8)) {
    timingOnly.timingOnly = true;
    timed = runKernel(kernel, inputs, timingOnly);
  }
  options.checkValues =
      choices.oneIn(3) && std::ranges::none_of(inputs.launch.arguments, hasManyElements);
  if (choices.oneIn(32))
    options.trace = scratchPath("trace.h5");
  if (choices.oneIn(32))
    options.accesses = scratchPath("accesses.jsonl");
  std::optional<runtime::Result> result = runKernel(kernel, inputs, options);
  if (!result)
    return;
  if (timed && !timed->hasErrors() && !result->hasErrors())
    require(timed->cycles == result->cycles, "--timing-only gives the same cycles");
  if (!options.trace.empty())
    mustAccept("a trace of the simulator's opens", [&] { traces::readTrace(options.trace); });
  for (const traces::Finding &finding : result->findings)
    require(!finding.message.empty() && !traces::formatFinding(finding).empty(),
            "a finding says what is wrong");
  if (choices.oneIn(8)) {
    runtime::formatReport(kernel, inputs.launch, *result);
    runtime::formatJsonReport(kernel, inputs.launch, *result, inputs.notes);
  }
}

isa::Kernel kernelOver(const std::vector<isa::Argument> &arguments) {
  std::string declarations = ".kernel k\n.allocation rest memory=ub sized_at_launch=1\n", code;
  for (size_t i = 0; i < arguments.size(); ++i) {
    declarations += fmt::format(".argument a{} type=i32 origin=[1]\n", i);
    code += fmt::format("arg r0, {}\n", i);
    if (!arguments[i].isTensor)
      code += fmt::format("print \"{{{}}}\", r0\n", nameOf(arguments[i].type));
    else
      code += fmt::format("arg r1, {0}, origin, 0\nmin r1, i64, r1, 3\n"
                          "arg r2, {0}, stride, 0\nmul r2, i64, r2, {1}\ndiv r2, i64, r2, 8\n"
                          "copy_gm2ub 0, r0, r1, 1, r2, 32, u8\npipe_barrier ALL\n"
                          "store u8, ub, 0, {0}\npipe_barrier ALL\n"
                          "copy_ub2gm r0, 0, r1, 1, 32, r2, u8\npipe_barrier ALL\n",
                          i, isa::bitsOf(arguments[i].type));
  }
  isa::Kernel kernel = isa::assemble(declarations + ".function main kind=vector\n" + code, "k.s");
  kernel.arguments = arguments;
  isa::validate(kernel);
  return kernel;
}

void runAgainst(const std::filesystem::path &outputs, const isa::Kernel &kernel,
                runtime::Inputs &inputs) {
  runtime::RecordedOutputs recorded =
      runtime::readRecordedOutputs(outputs, kernel, inputs.launch, inputs.storage);
  sim::Options options = smallOptions();
  options.keepRecording = true;
  std::optional<runtime::Result> result = runKernel(kernel, inputs, options);
  if (!result || result->hasErrors())
    return;
  runtime::Comparison comparison =
      runtime::compare(kernel, inputs.launch, recorded.expectations, {}, result->recording.get());
  runtime::formatComparison(comparison, "simulated", "expected");
  runtime::formatJson(runtime::toJson(comparison));
  runtime::drawComparison(comparison);
}

} // namespace tlasim::fuzz
