#include "runtime/inputs.h"

#include "argument_sources.h"
#include "describe.h"
#include "runtime/capture.h"
#include "runtime/grid.h"
#include "runtime/passed_arguments.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim::runtime {
namespace {

/// The text after `NAME=` for each argument that has an --arg. Names and paths may hold `=` too.
std::vector<std::optional<std::string>> matchFlags(const isa::Kernel &kernel,
                                                   const std::vector<std::string> &flags) {
  std::vector<std::optional<std::string>> texts(passedArguments(kernel).size());
  for (const std::string &flag : flags) {
    const isa::Argument *longest = nullptr;
    for (const isa::Argument &argument : passedArguments(kernel))
      if (flag.starts_with(argument.name + "=") &&
          (longest == nullptr || argument.name.size() > longest->name.size()))
        longest = &argument;
    if (longest == nullptr)
      throw InputError("--arg {}: expected NAME=FILE.npy or NAME=VALUE, where {}", flag,
                       describeArguments(kernel));
    std::optional<std::string> &text = texts[longest - kernel.arguments.data()];
    if (text)
      throw InputError("--arg gives '{}' twice", longest->name);
    text = flag.substr(longest->name.size() + 1);
  }
  return texts;
}

/// A case serves any kernel with the same arguments, such as a later version of its own.
void checkNames(const isa::Kernel &kernel, const traces::Case &recorded, const std::string &file) {
  const auto &given = recorded.launch.arguments;
  if (std::ranges::equal(passedArguments(kernel), given, {}, &isa::Argument::name,
                         &LaunchArgument::name))
    return;
  std::vector<std::string_view> names;
  names.reserve(given.size());
  for (const LaunchArgument &argument : given)
    names.push_back(argument.name);
  throw ArgumentError("{}: holds the arguments ({}) of '{}', but {}", file, fmt::join(names, ", "),
                      recorded.kernelName, describeArguments(kernel));
}

void takeCase(const isa::Kernel &kernel, const LaunchFlags &flags, Inputs &inputs) {
  traces::Case recorded = traces::readCase(*flags.caseFile, inputs.storage);
  checkNames(kernel, recorded, *flags.caseFile);
  if (!flags.chip)
    inputs.chip = chipOf(recorded, *flags.caseFile);
  inputs.launch = std::move(recorded.launch);
}

void takeTimingFlags(const LaunchFlags &flags, Inputs &inputs) {
  try {
    models::overrideValues(inputs.chip, flags.settings);
  } catch (const InputError &error) {
    throw InputError("--set: {}", error.what());
  }
  if (!flags.l2)
    return;
  std::optional<traces::L2State> state = parseEnum<traces::L2State>(*flags.l2);
  if (!state)
    throw InputError("--l2 is '{}', but must be one of {}", *flags.l2,
                     enumInfo(traces::L2State{}).choices());
  if (state == traces::L2State::keep && inputs.launch.l2 != state)
    inputs.notes.emplace_back("no case says what earlier launches left in L2, so it starts empty");
  inputs.launch.l2 = *state;
}

/// Without a case nothing says how much UB the launch asked for, so it gets all that is free.
void takeFreeUb(const isa::Kernel &kernel, Inputs &inputs) {
  auto sized = std::ranges::find_if(kernel.allocations, &isa::Allocation::sizedAtLaunch);
  if (sized == kernel.allocations.end())
    return;
  const models::Chip &chip = inputs.chip;
  bool hasSimt =
      std::ranges::count(kernel.functions, isa::FunctionKind::simt, &isa::Function::kind) > 0;
  int64_t usable = chip.capacity(isa::Memory::ub) - chip.ubRuntimeReserve - chip.ubStackReserve -
                   (hasSimt ? chip.ubSimtReserve : 0);
  inputs.launch.dynamicUbBytes = std::max<int64_t>(usable - sized->address, 0);
  inputs.notes.push_back(
      fmt::format("the dynamic UB size is not known, so it is the {} bytes that are free",
                  inputs.launch.dynamicUbBytes));
}

void takeDefaults(const isa::Kernel &kernel, const LaunchFlags &flags, Inputs &inputs) {
  inputs.launch.arguments.resize(passedArguments(kernel).size());
  inputs.launch.blockCount = std::max(kernel.blockCount, 1);
  if (kernel.blockCount == 0 && !flags.blockCount && !hasGrid(kernel))
    inputs.notes.emplace_back(
        "the block count is not known, so one block runs; set it with --block-num");
  takeFreeUb(kernel, inputs);
}

void takeSamples(const isa::Kernel &kernel, const std::vector<std::optional<std::string>> &texts,
                 Inputs &inputs) {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (texts[i])
      continue;
    inputs.launch.arguments[i] = argumentFromSample(kernel.arguments[i], i, inputs.storage);
    names.push_back(kernel.arguments[i].name);
  }
  if (!names.empty())
    inputs.notes.push_back(
        fmt::format("taken from the compile-time samples: {}", fmt::join(names, ", ")));
}

} // namespace

Inputs gatherInputs(const isa::Kernel &kernel, const std::string &kernelFile,
                    const LaunchFlags &flags) {
  checkBlockCount(flags.blockCount.value_or(1));
  std::vector<std::optional<std::string>> texts = matchFlags(kernel, flags.arguments);
  Inputs inputs;
  inputs.chip = flags.chip ? models::loadChip(*flags.chip) : models::defaultChip(kernel.arch);
  if (flags.caseFile)
    takeCase(kernel, flags, inputs);
  takeTimingFlags(flags, inputs);
  if (!flags.caseFile)
    takeDefaults(kernel, flags, inputs);
  inputs.launch.blockCount = flags.blockCount.value_or(inputs.launch.blockCount);
  for (size_t i = 0; i < texts.size(); ++i)
    if (texts[i])
      inputs.launch.arguments[i] = argumentFromText(kernel.arguments[i], *texts[i], inputs.storage);
  try {
    if (!flags.caseFile)
      takeSamples(kernel, texts, inputs);
    if (!flags.blockCount)
      inputs.launch.blockCount =
          blocksOfGrid(kernel, inputs.launch.arguments).value_or(inputs.launch.blockCount);
    checkLaunch(kernel, inputs.launch);
  } catch (const InputError &error) {
    throw ArgumentError("{}: {}", flags.caseFile.value_or(kernelFile), error.what());
  }
  return inputs;
}

} // namespace tlasim::runtime
