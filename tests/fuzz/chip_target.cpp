// Chip files. A kernel then runs on the chip, and the chip goes into a case and back.

#include "launches.h"
#include "models/lib/parameters.h"
#include "runtime/capture.h"
#include "target.h"

#include <algorithm>
#include <cmath>

namespace tlasim::fuzz {
namespace {

void runChipFile(std::string_view input) {
  Random choices = choicesFor(input);
  if (std::string_view lastLine = input.substr(input.rfind('\n') + 1); choices.oneIn(8)) {
    models::Chip chip = models::defaultChip(choices.anyOf<isa::Arch>());
    accepts([&] { models::overrideValues(chip, {std::string(lastLine)}); });
  }
  models::Chip chip = models::parseChip(input, "chip.toml");
  const isa::Kernel *kernel = nullptr;
  while (kernel == nullptr || kernel->arch != chip.arch)
    kernel = &choices.among(storedKernels());
  runtime::Inputs inputs = smallInputs(*kernel).value();
  inputs.chip = chip;
  inputs.launch.l2 = choices.anyOf<traces::L2State>();
  if (choices.oneIn(32)) {
    std::string file =
        runtime::capture(scratchPath("captures"), *kernel, chip, inputs.launch) / "case.h5";
    mustAccept("the chip of a captured case opens",
               [&] { runtime::chipOf(traces::readCase(file, inputs.storage), file); });
  }
  runAndReport(*kernel, inputs, choices);
}

/// Mostly at an end of its range.
std::string someSetting(const models::Binding &binding, Random &random) {
  double value = random.oneOf({binding.least, binding.most, 2 * binding.least,
                               std::floor(binding.most / 2), std::ceil(binding.get() / 2)});
  return fmt::format("{} = {}\n", binding.key,
                     binding.objection(value).empty() ? value : binding.least);
}

std::string mutateChipFile(std::string input, Mutation &mutation) {
  if (!mutation.oneIn(3))
    return mutation.text(std::move(input));
  // No new code runs for one more extreme, so coverage alone would never pile them up.
  models::Chip chip = models::defaultChip(mutation.anyOf<isa::Arch>());
  std::string text = fmt::format("format = 1\nbase = \"{}\"\n", chip.name);
  uint64_t rarity = mutation.oneOf({2, 8, 32});
  for (const models::Binding &binding : models::bindingsOf(chip)) {
    bool mayNotFit = binding.key.starts_with("bytes.") || binding.key.starts_with("ub_reserve.") ||
                     (binding.key.starts_with("l2.") && binding.key.ends_with("_bytes"));
    if (mutation.oneIn(mayNotFit ? 24 : rarity))
      text += someSetting(binding, mutation);
  }
  return text;
}

std::vector<std::string> chipSeeds() {
  std::vector<std::string> seeds = storedSeeds(".toml");
  seeds.push_back(contentOf(TLASIM_TESTS_DIR "/samples/chip-v1.toml"));
  for (const std::string &name : models::builtInChipNames())
    seeds.push_back(fmt::format("format = 1\nbase = \"{}\"\nl2.mib=64", name));
  return seeds;
}

std::vector<std::string> chipWords() {
  std::vector<std::string> words{"format",
                                 "name",
                                 "base",
                                 "value",
                                 "\"\"\"",
                                 "'''",
                                 "[[",
                                 "\\u",
                                 "\\U",
                                 "0x",
                                 "0o",
                                 "0b",
                                 "\u3000",
                                 "\u00A0",
                                 "\uFEFF",
                                 "\u82AF",
                                 "1979-05-27T07:32:00.5+08:00"};
  addSpellings<models::Basis>(words);
  for (isa::Arch arch : {isa::Arch::dav3510, isa::Arch::dav2201})
    for (const models::Parameter &parameter : models::listParameters(models::defaultChip(arch)))
      words.push_back(parameter.key);
  return words;
}

} // namespace

const Target kChipTarget{"chip", runChipFile, mutateChipFile, chipSeeds, chipWords};

} // namespace tlasim::fuzz
