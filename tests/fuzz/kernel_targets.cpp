// kernel.bin and assembly text. Both go on to the listings and the simulator.

#include "isa/ascendc.h"
#include "isa/assembly.h"
#include "isa/binary.h"
#include "isa/lib/fields.h"
#include "isa/recipe.h"
#include "kernel_mutation.h"
#include "launches.h"
#include "target.h"
#include "watching.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace tlasim::fuzz {
namespace {

using isa::Kernel;

/// As docs/formats.md lays the header out.
std::string withChecksumRepaired(std::string file) {
  constexpr size_t kSizeAt = 12, kHeaderBytes = 20;
  if (file.size() < kHeaderBytes)
    return file;
  auto size = static_cast<uint32_t>(file.size() - kHeaderBytes);
  auto crc = crc32(0, reinterpret_cast<const Bytef *>(file.data() + kHeaderBytes), size);
  std::array words{size, static_cast<uint32_t>(crc)};
  std::memcpy(&file[kSizeAt], words.data(), sizeof words);
  return file;
}

void makeListings(const Kernel &kernel, Random &choices) {
  if (choices.oneIn(4)) {
    isa::formatMemoryMap(kernel);
    std::string text = isa::disassemble(kernel);
    Kernel listed = kernel;
    if (isa::hasRecipe(listed))
      listed.texts.pop_back();
    // Text without a line table becomes its own source.
    if (!kernel.sources.empty())
      require(mustAccept("a listing assembles", [&] { return isa::assemble(text, "k.s"); }) ==
                  listed,
              "a listing assembles to the same kernel, less its recipe");
  }
  if (choices.oneIn(3) || !kernel.natives.empty()) {
    accepts([&] { isa::emitAscendC(kernel); });
    accepts([&] { isa::emitNativeFunctions(kernel); });
  }
}

void watchProbes(const Kernel &kernel, const runtime::Inputs &inputs, Random &choices) {
  sim::Options options = smallOptions();
  if (choices.oneIn(16))
    options.trace = scratchPath("trace.h5");
  std::optional<traces::Watched> watched = watchKernel(kernel, inputs, options, choices);
  if (!watched)
    return;
  reportWatched(*watched);
  if (!options.trace.empty())
    require(mustAccept("watched values open", [&] { return traces::readWatched(options.trace); })
                    .data == watched->data,
            "a trace keeps the watched values");
}

void useKernel(Kernel kernel, Random choices) {
  makeListings(kernel, choices);
  if (isa::hasRecipe(kernel))
    accepts([&] { isa::recipeOf(kernel); });
  kernel.natives.clear();
  std::optional<runtime::Inputs> inputs = smallInputs(kernel);
  if (!inputs)
    return;
  if (choices.oneIn(4))
    inputs->launch.l2 = choices.anyOf<traces::L2State>();
  if (hasProbes(kernel) && choices.oneIn(2))
    return watchProbes(kernel, *inputs, choices);
  runAndReport(kernel, *inputs, choices);
}

void runBinary(std::string_view input) {
  Kernel kernel = isa::decodeKernel(withChecksumRepaired(std::string(input)), "kernel.bin");
  useKernel(std::move(kernel), choicesFor(input));
}

void runAssembly(std::string_view input) {
  Kernel kernel = isa::assemble(input, "k.s");
  std::string file = isa::encodeKernel(kernel);
  require(mustAccept("a saved kernel opens", [&] { return isa::decodeKernel(file, "k"); }) ==
              kernel,
          "a saved kernel is the same kernel");
  useKernel(std::move(kernel), choicesFor(input));
}

std::string mutateBinary(std::string input, Mutation &mutation) {
  Kernel kernel;
  if (mutation.oneIn(6) || !accepts([&] { kernel = isa::decodeKernel(input, "k"); }))
    return withChecksumRepaired(mutation.bytes(std::move(input)));
  return isa::encodeKernel(mutateKernel(kernel, mutation, !mutation.oneIn(16)));
}

std::string mutateAssembly(std::string input, Mutation &mutation) {
  Kernel kernel;
  if (!mutation.oneIn(3) || !accepts([&] { kernel = isa::assemble(input, "k.s"); }))
    return mutation.text(std::move(input));
  if (kernel.natives.empty())
    shortenSources(kernel);
  return isa::disassemble(mutateKernel(kernel, mutation, true));
}

bool takesItsOperands(const Kernel &kernel) {
  using enum traces::FindingKind;
  std::optional<runtime::Result> result;
  accepts([&] {
    if (std::optional<runtime::Inputs> inputs = smallInputs(kernel))
      result = runKernel(kernel, *inputs, smallOptions());
  });
  return result && std::ranges::none_of(result->findings, [](const traces::Finding &finding) {
           return finding.kind == operand || finding.kind == out_of_bounds ||
                  finding.kind == misaligned;
         });
}

/// A stored kernel with this instruction added; if possible, one in which it runs.
std::optional<Kernel> kernelWith(const isa::OpcodeInfo &info, isa::Arch arch, Random &random) {
  constexpr int kTries = 20000, kMostRuns = 12;
  std::optional<Kernel> found;
  for (int tries = 0, runs = 0; tries < kTries && runs < kMostRuns; ++tries) {
    const Kernel &stored = random.among(storedKernels());
    size_t index = random.below(stored.functions.size());
    if (stored.arch != arch || !info.allowedIn(stored.functions[index].kind))
      continue;
    Kernel kernel = stored;
    isa::Function &function = kernel.functions[index];
    function.code.insert(function.code.begin() + std::ssize(function.code) / 2,
                         inventInstruction(info.opcode, kernel, function, random));
    if (!accepts([&] { isa::validate(kernel); }))
      continue;
    found = std::move(kernel);
    runs += takesItsOperands(*found) ? kMostRuns : 1;
  }
  return found;
}

/// Between them they hold each instruction of each chip, probes and a recipe.
std::vector<Kernel> seedKernels() {
  std::vector<Kernel> kernels = storedKernels();
  std::set<std::pair<isa::Arch, isa::Opcode>> held;
  for (const Kernel &kernel : kernels)
    for (const isa::Function &function : kernel.functions)
      for (const isa::Instruction &instruction : function.code)
        held.emplace(kernel.arch, instruction.opcode);
  Random random(1);
  for (isa::Arch arch : {isa::Arch::dav3510, isa::Arch::dav2201})
    for (const isa::OpcodeInfo &info : isa::instructionTable()) {
      if (!info.existsOn(arch) || held.contains({arch, info.opcode}))
        continue;
      std::optional<Kernel> kernel = kernelWith(info, arch, random);
      require(kernel.has_value(),
              fmt::format("a seed for the {} holds `{}`", chipName(arch), info.mnemonic));
      kernels.push_back(std::move(*kernel));
    }
  for (const Kernel &kernel : storedKernels())
    kernels.push_back(withProbes(kernel, random));
  isa::addRecipe(kernels.back(), {{"-O1"}, "module {}", "k.mlir"});
  return kernels;
}

std::vector<std::string> binarySeeds() {
  std::vector<std::string> seeds{contentOf(TLASIM_TESTS_DIR "/samples/kernel-v1.bin"),
                                 contentOf(TLASIM_TESTS_DIR "/samples/kernel-with-recipe-v1.bin")};
  for (const std::string &text : storedSeeds(".s"))
    seeds.push_back(isa::encodeKernel(isa::assemble(text, "seed.s")));
  for (const Kernel &kernel : seedKernels())
    seeds.push_back(isa::encodeKernel(kernel));
  return seeds;
}

std::vector<std::string> assemblySeeds() {
  std::vector<std::string> seeds = storedSeeds(".s");
  for (const Kernel &kernel : seedKernels())
    seeds.push_back(isa::disassemble(kernel));
  return seeds;
}

std::vector<std::string> kernelWords() {
  std::set<std::string> names{"\\x", "0x", "all", "#include \"", "#pragma once", "#if", "#endif"};
  for (const isa::OpcodeInfo &info : isa::instructionTable()) {
    names.emplace(info.mnemonic);
    for (const isa::OperandInfo &operand : info.operands) {
      names.emplace(operand.name);
      if (operand.values != nullptr)
        names.insert(operand.values->values.begin(), operand.values->values.end());
    }
  }
  Kernel kernel;
  auto addName = [&](std::string_view name, auto &) { names.emplace(name); };
  isa::visitFields(kernel, addName);
  isa::visitTables(kernel, [&](std::string_view name, auto &table) {
    names.emplace(name);
    isa::visitFields(table.emplace_back(), addName);
  });
  std::vector<std::string> words(names.begin(), names.end());
  addSpellings<isa::Arch, isa::LayoutTag, isa::FunctionKind, isa::SyncKind, isa::RemarkKind>(words);
  return words;
}

} // namespace

const Target kKernelTarget{"kernel", runBinary, mutateBinary, binarySeeds, kernelWords};
const Target kAssemblyTarget{"assembly", runAssembly, mutateAssembly, assemblySeeds, kernelWords};

} // namespace tlasim::fuzz
