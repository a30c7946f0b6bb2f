#include "isa/binary.h"
#include "runtime/board.h"
#include "runtime/native.h"
#include "runtime/report.h"
#include "runtime/tool.h"
#include "runtime/watch.h"
#include "support/progress.h"

#include <iostream>

using namespace tlasim;

namespace {

namespace fs = std::filesystem;
namespace po = boost::program_options;
using runtime::checkOutputPath;
using runtime::flag;
using runtime::HoldSignals;

std::vector<std::string> notesOnResult(const runtime::Result &result, const sim::Options &options,
                                       const std::optional<std::string> &out) {
  std::vector<std::string> notes;
  if (result.valuesOnly)
    notes.emplace_back("the kernel ran in the PTO tile library's CPU mode, so it was neither timed "
                       "nor checked, and has no trace");
  if (result.inventedDataSteered)
    notes.emplace_back("invented data decided an address or a branch, so real inputs may give "
                       "other cycles and findings; capture a launch and pass it with --case");
  if (out && result.hasErrors())
    notes.push_back(fmt::format("{} is not written, since the kernel has errors", *out));
  else if (out && options.timingOnly)
    notes.push_back(fmt::format("with --timing-only, {} holds the inputs, not results", *out));
  return notes;
}

std::optional<runtime::Watch> prepareWatch(const isa::Kernel &kernel,
                                           const po::variables_map &given) {
  std::vector<std::string> lines = runtime::repeatedFlag(given, "watch");
  if (lines.empty() && given.contains("watch-mib"))
    throw InputError("--watch-mib needs --watch");
  if (lines.empty())
    return std::nullopt;
  if (given.contains("timing-only"))
    throw InputError("--watch needs the values that --timing-only does not compute");
  return runtime::Watch(runtime::buildTwin(kernel, lines), lines,
                        flag<double>(given, "watch-mib").value_or(runtime::kDefaultWatchMib));
}

ExitStatus simulate(const std::string &kernelFile, const po::variables_map &given) {
  isa::Kernel kernel = isa::loadKernel(kernelFile);
  runtime::LaunchFlags flags = runtime::readLaunchFlags(given);
  std::optional<std::string> out = flag<std::string>(given, "out");
  if (out)
    checkOutputPath("--out", *out, {kernelFile, flags.caseFile.value_or("")});
  std::optional<std::string> trace = flag<std::string>(given, "trace");
  if (trace)
    checkOutputPath("--trace", *trace, {kernelFile, flags.caseFile.value_or("")});
  if (out && trace &&
      fs::weakly_canonical(fs::absolute(*out)) == fs::weakly_canonical(fs::absolute(*trace)))
    throw InputError("{}: --out and --trace name the same file", *out);
  runtime::Inputs inputs = runtime::gatherInputs(kernel, kernelFile, flags);
  sim::Options options = runtime::readSimulatorFlags(given);
  options.timingOnly = given.contains("timing-only");
  ProgressBar bar(kernel.name);
  options.progress = [&](double share) { bar.show(share); };
  options.unusedSync = given.contains("unused-sync");
  if (options.unusedSync && !options.check)
    throw InputError("--unused-sync needs the checks that --no-check turns off");
  options.checkValues = given.contains("check-values");
  if (options.checkValues && options.timingOnly)
    throw InputError("--check-values needs the values that --timing-only leaves out");
  int64_t jitter = flag<int64_t>(given, "jitter").value_or(0);
  if (jitter < 0)
    throw InputError("--jitter takes a seed from 1, or 0 for no delays; got {}", jitter);
  options.jitter = jitter;
  if (std::optional<std::string> accesses = flag<std::string>(given, "accesses")) {
    checkOutputPath("--accesses", *accesses, {kernelFile, flags.caseFile.value_or("")});
    options.accesses = *accesses;
  }
  options.trace = trace.value_or("");
  options.interrupted = HoldSignals::isRaised;
  std::optional<runtime::Board> board;
  if (runtime::asksForBoard(kernel, given)) {
    for (const char *name : {"trace", "accesses", "timing-only", "ascendc", "jitter", "unused-sync",
                             "check-values", "watch"})
      if (given.contains(name))
        throw InputError("--{} needs the simulator, but --platform is a board", name);
    runtime::checkNativeCode(kernel, given, true);
    board.emplace(0);
  } else if (given.contains("ascendc")) {
    runtime::checkNativeCode(kernel, given, true);
    options.native = runtime::buildForHost(kernel, /*whole=*/true);
  } else {
    runtime::checkNativeCode(kernel, given, false);
  }
  std::unique_ptr<runtime::Device> device =
      board ? board->device({}) : runtime::makeSimulator(inputs.chip, options);
  std::optional<runtime::Watch> watch = prepareWatch(kernel, given);
  runtime::printNotes("tla-sim", inputs.notes);

  runtime::Result result = [&] {
    std::optional<HoldSignals> held;
    if (trace || !options.accesses.empty())
      held.emplace();
    auto launch = [&] { return device->run(kernel, inputs.launch); };
    return watch ? watch->around(inputs.chip, inputs.launch, options, launch) : launch();
  }();
  bar.erase();
  if (board)
    board->close();
  if (given.contains("strict"))
    result.makeWarningsErrors();
  if (!given.contains("json"))
    for (const runtime::PrintedLine &line : result.printed)
      std::cout << line.text << '\n';
  for (const traces::Finding &finding : result.findings)
    std::cerr << traces::formatFinding(finding) << '\n';
  std::vector<std::string> notes = notesOnResult(result, options, out);
  runtime::printNotes("tla-sim", notes);
  notes.insert(notes.begin(), inputs.notes.begin(), inputs.notes.end());

  if (out && !result.hasErrors()) {
    HoldSignals held;
    traces::writeOutputs(*out, inputs.launch, HoldSignals::poll);
  }
  if (given.contains("json"))
    std::cout << runtime::formatJsonReport(kernel, inputs.launch, result, notes,
                                           watch ? &watch->watched : nullptr);
  else if (!result.hasErrors())
    std::cout << runtime::formatReport(kernel, inputs.launch, result);
  if (watch && !given.contains("json"))
    std::cout << (result.hasErrors() ? "" : "\n") << traces::formatWatched(watch->watched);
  return result.hasErrors() ? ExitStatus::KernelAtFault : ExitStatus::Fine;
}

} // namespace

int main(int argc, char **argv) {
  return guardedMain("tla-sim", [&] {
    CommandLine command{
        "tla-sim", "kernel.bin [options]",
        "Runs a kernel on the simulated chip, and reports its time and findings.\n"
        "Arguments that are not given come from the kernel's compile-time samples."};
    auto text = [](const char *name) { return po::value<std::string>()->value_name(name); };
    runtime::describeLaunchFlags(command.options);
    auto add = command.options.add_options();
    add("out", text("out.h5"), "write the tensors as the kernel left them");
    add("trace", text("trace.h5"), "record every instruction, for tla-view");
    add("accesses", text("FILE"), "list each instruction with its bytes, as lines of JSON");
    add("watch", po::value<std::vector<std::string>>()->value_name("FILE:LINE"),
        "record what this line produces; may be repeated");
    add("watch-mib", po::value<double>()->value_name("N"), "where watching stops; default: 64");
    add("timing-only", "give the same cycles, but compute no values");
    add("no-check", "look only for faults that stop the run");
    add("allow-native", "build and run the C++ that the kernel carries");
    add("ascendc", "run the kernel's Ascend C, built for the host, in place of its instructions");
    add("strict", "make warnings errors");
    add("unused-sync", "also report flags, mutexes and barriers that order nothing");
    add("check-values", "also trace NaNs, infinities and unwritten parts of the outputs");
    add("jitter", po::value<int64_t>()->value_name("SEED"), "delay instructions at random");
    runtime::describeSimulatorFlags(command.options);
    add("json", "report as JSON");
    return command.run(argc, argv, simulate);
  });
}
