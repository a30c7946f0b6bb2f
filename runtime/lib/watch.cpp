#include "runtime/watch.h"

#include "isa/binary.h"
#include "isa/recipe.h"
#include "runtime/relocate.h"
#include "sim/watch.h"
#include "support/process.h"

#include <algorithm>
#include <limits>

namespace tlasim::runtime {
namespace {

models::Chip withProbeScratch(models::Chip chip) {
  int64_t &ub = chip.memoryBytes[static_cast<size_t>(isa::Memory::ub)];
  if (ub > isa::kProbeScratch)
    throw InputError("lines cannot be watched on a chip with more than {} bytes of UB",
                     isa::kProbeScratch);
  ub = isa::kProbeScratch + isa::kProbeScratchBytes;
  return chip;
}

sim::Options optionsOfTwin(const sim::Options &own) {
  // A probe and its operands may be several instructions for one of the kernel's.
  constexpr int64_t kBudgetFactor = 8;
  sim::Options options{.check = false, .threads = own.threads, .interrupted = own.interrupted};
  options.jitter = own.jitter;
  options.budget =
      std::min(own.budget, std::numeric_limits<int64_t>::max() / kBudgetFactor) * kBudgetFactor;
  return options;
}

std::string describeFault(const traces::Finding &fault) {
  std::string note = "a fault";
  if (!fault.locations.empty())
    note += fmt::format(" in line {}", fault.locations.front().line);
  return fmt::format("{}: {}", note, fault.message);
}

std::string describeDifference(const std::string &tensor, const Result &launch) {
  // The twin's UB is larger, so it may survive what stops the launch.
  auto overrun = std::ranges::find_if(launch.findings, [](const traces::Finding &finding) {
    return finding.kind == traces::FindingKind::out_of_bounds &&
           finding.severity == traces::Severity::error;
  });
  return fmt::format("the watched run left other values in '{}' than the launch did, {}", tensor,
                     overrun != launch.findings.end()
                         ? "so what it saw is in doubt after " + describeFault(*overrun)
                         : "as a race, an atomic sum of floats or a read of unwritten memory may; "
                           "what it saw may differ too");
}

} // namespace

Watch::Watch(isa::Kernel twin, const std::vector<std::string> &lines, double maxMib)
    : twin(std::move(twin)) {
  if (!(maxMib > 0 && maxMib <= kMaxWatchMib))
    throw InputError("the size to watch must be above 0 and at most {} MiB; got {}", kMaxWatchMib,
                     maxMib);
  maxBytes = static_cast<int64_t>(maxMib * (1 << 20));
  for (const std::string &line : lines)
    this->lines.push_back(isa::WatchedLine::parse(line));
}

Result Watch::around(const models::Chip &chip, const Launch &launch, const sim::Options &options,
                     const std::function<Result()> &launchItself) {
  checkLaunch(twin, launch);
  traces::TensorStorage storage;
  Launch copies = copyOf(launch, storage);
  // The launch goes first, since it words best what does not suit the chip.
  Result result = launchItself();
  Result ofTwin;
  watched = sim::recordProbes(twin, lines, maxBytes, [&] {
    ofTwin = makeSimulator(withProbeScratch(chip), optionsOfTwin(options))->run(twin, copies);
  });
  if (ofTwin.hasErrors())
    watched.notes.push_back("the values end at " + describeFault(*std::ranges::find(
                                                       ofTwin.findings, traces::Severity::error,
                                                       &traces::Finding::severity)));
  for (size_t i = 0; i < launch.arguments.size() && !ofTwin.hasErrors(); ++i)
    if (!std::ranges::equal(launch.arguments[i].data, copies.arguments[i].data))
      watched.notes.push_back(describeDifference(twin.arguments[i].name, result));
  if (!options.trace.empty() && !result.valuesOnly)
    traces::addWatched(options.trace, watched);
  return result;
}

isa::Kernel buildTwin(const isa::Kernel &kernel, const std::vector<std::string> &lines) {
  namespace fs = std::filesystem;
  constexpr std::chrono::seconds kLimit{600};
  for (const std::string &line : lines)
    isa::WatchedLine::parse(line);
  isa::recipeOf(kernel);
  std::error_code ignored;
  std::optional<fs::path> compiler =
      fs::read_symlink("/proc/self/exe", ignored).parent_path() / "tla-compile";
  if (!fs::exists(*compiler, ignored))
    compiler = findProgram("tla-compile");
  if (!compiler)
    throw Error(ExitStatus::MissingDevice,
                "--watch needs tla-compile, which is neither beside this program nor on PATH");
  TemporaryFolder folder;
  fs::path original = folder.path() / "kernel.bin", twin = folder.path() / "twin.bin";
  isa::saveKernel(kernel, original);
  std::vector<std::string> command{*compiler, original, "-o", twin};
  for (const std::string &line : lines)
    command.push_back("--watch=" + line);
  ProgramRun run = runProgram(command, kLimit);
  if (run.failure.empty())
    return isa::loadKernel(twin);
  constexpr std::string_view kPrefix = "tla-compile: error: ";
  std::string_view message = run.output;
  if (!message.starts_with(kPrefix))
    throw InputError("cannot watch: tla-compile {}\n{}", run.failure, message);
  message.remove_prefix(kPrefix.size());
  throw InputError("{}", message.substr(0, message.find_last_not_of('\n') + 1));
}

} // namespace tlasim::runtime
