#include "isa/binary.h"
#include "runtime/inputs.h"
#include "runtime/report.h"
#include "support/command.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <iostream>

using namespace tlasim;

namespace {

namespace fs = std::filesystem;
namespace po = boost::program_options;

volatile std::sig_atomic_t heldSignal = 0;

/// Signals end the process at once. Only during a write do they wait for it to clean up.
class HoldSignals {
public:
  HoldSignals() {
    handleWith([](int raised) { heldSignal = raised; });
  }
  HoldSignals(const HoldSignals &) = delete;
  ~HoldSignals() {
    handleWith(SIG_DFL);
    if (heldSignal != 0)
      std::raise(heldSignal);
  }

  static void poll() {
    if (heldSignal != 0)
      throw sim::Interrupted();
  }

private:
  static void handleWith(void (*handler)(int)) {
    for (int signal : {SIGINT, SIGTERM, SIGHUP})
      if (std::signal(signal, handler) == SIG_IGN) // as under nohup
        std::signal(signal, SIG_IGN);
  }
};

template <class T> std::optional<T> flag(const po::variables_map &given, const char *name) {
  return given.contains(name) ? std::optional(given[name].as<T>()) : std::nullopt;
}

/// Refuses before the run what would fail, or destroy an input, after it.
void checkOutputPath(std::string_view flag, const fs::path &out,
                     std::initializer_list<std::string> inputs) {
  std::error_code ignored;
  for (const std::string &input : inputs)
    if (fs::equivalent(out, input, ignored))
      throw InputError("{}: {} would overwrite this input", input, flag);
  if (out.empty() || (fs::exists(out, ignored) && !fs::is_regular_file(out, ignored)))
    throw InputError("{}: cannot write: not a regular file", out.string());
  if (access(fs::absolute(out).parent_path().c_str(), W_OK) != 0)
    throw InputError("{}: cannot write: {}", out.string(), std::strerror(errno));
}

void printNotes(std::span<const std::string> notes) {
  for (const std::string &note : notes)
    std::cerr << "tla-sim: note: " << note << '\n';
}

std::vector<std::string> notesOnResult(const runtime::Result &result, const sim::Options &options,
                                       const std::optional<std::string> &out) {
  std::vector<std::string> notes;
  if (result.inventedDataSteered)
    notes.emplace_back("invented data decided an address or a branch, so real inputs may give "
                       "other cycles and findings; capture a launch and pass it with --case");
  if (out && result.hasErrors())
    notes.push_back(fmt::format("{} is not written, since the kernel has errors", *out));
  else if (out && options.timingOnly)
    notes.push_back(fmt::format("with --timing-only, {} holds the inputs, not results", *out));
  return notes;
}

ExitStatus simulate(const std::string &kernelFile, const po::variables_map &given) {
  isa::Kernel kernel = isa::loadKernel(kernelFile);
  runtime::LaunchFlags flags{
      flag<std::string>(given, "case"),
      flag<std::vector<std::string>>(given, "arg").value_or(std::vector<std::string>{}),
      flag<int64_t>(given, "block-num"),
      flag<std::string>(given, "chip"),
      flag<std::vector<std::string>>(given, "set").value_or(std::vector<std::string>{}),
      flag<std::string>(given, "l2")};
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
  sim::Options options{.timingOnly = given.contains("timing-only"),
                       .check = !given.contains("no-check"),
                       .threads = flag<int>(given, "threads").value_or(0)};
  options.unusedSync = given.contains("unused-sync");
  if (options.unusedSync && !options.check)
    throw InputError("--unused-sync needs the checks that --no-check turns off");
  int64_t jitter = flag<int64_t>(given, "jitter").value_or(0);
  if (jitter < 0)
    throw InputError("--jitter takes a seed from 1, or 0 for no delays; got {}", jitter);
  options.jitter = jitter;
  if (std::optional<std::string> accesses = flag<std::string>(given, "accesses")) {
    checkOutputPath("--accesses", *accesses, {kernelFile, flags.caseFile.value_or("")});
    options.accesses = *accesses;
  }
  options.trace = trace.value_or("");
  options.interrupted = [] { return heldSignal != 0; };
  std::unique_ptr<runtime::Device> device = runtime::makeSimulator(inputs.chip, options);
  printNotes(inputs.notes);

  runtime::Result result = [&] {
    std::optional<HoldSignals> held;
    if (trace || !options.accesses.empty())
      held.emplace();
    return device->run(kernel, inputs.launch);
  }();
  if (given.contains("strict"))
    result.makeWarningsErrors();
  if (!given.contains("json"))
    for (const runtime::PrintedLine &line : result.printed)
      std::cout << line.text << '\n';
  for (const traces::Finding &finding : result.findings)
    std::cerr << traces::formatFinding(finding) << '\n';
  std::vector<std::string> notes = notesOnResult(result, options, out);
  printNotes(notes);
  notes.insert(notes.begin(), inputs.notes.begin(), inputs.notes.end());

  if (out && !result.hasErrors()) {
    HoldSignals held;
    traces::writeOutputs(*out, inputs.launch, HoldSignals::poll);
  }
  if (given.contains("json"))
    std::cout << runtime::formatJsonReport(kernel, inputs.launch, result, notes);
  else if (!result.hasErrors())
    std::cout << runtime::formatReport(kernel, inputs.launch, result);
  return result.hasErrors() ? ExitStatus::KernelAtFault : ExitStatus::Fine;
}

} // namespace

int main(int argc, char **argv) {
  // A limit on file size then fails the write, which can clean up.
  std::signal(SIGXFSZ, SIG_IGN);
  return guardedMain("tla-sim", [&] {
    CommandLine command{
        "tla-sim", "kernel.bin [options]",
        "Runs a kernel on the simulated chip, and reports its time and findings.\n"
        "Arguments that are not given come from the kernel's compile-time samples."};
    auto text = [](const char *name) { return po::value<std::string>()->value_name(name); };
    auto add = command.options.add_options();
    add("case", text("case.h5"), "replay a captured launch; other flags override it");
    add("arg", po::value<std::vector<std::string>>()->value_name("NAME=FILE.npy|VALUE"),
        "one argument; may be repeated");
    add("block-num", po::value<int64_t>()->value_name("N"), "the number of blocks");
    add("chip", text("C"), "a part name or a chip file");
    add("set", po::value<std::vector<std::string>>()->value_name("KEY=VALUE"),
        "override one number of the chip; may be repeated");
    add("l2", text("cold|warm|keep"), "what L2 holds at the start; default: the case's, or cold");
    add("out", text("out.h5"), "write the tensors as the kernel left them");
    add("trace", text("trace.h5"), "record every instruction, for tla-view");
    add("accesses", text("FILE"), "list each instruction with its bytes, as lines of JSON");
    add("timing-only", "give the same cycles, but compute no values");
    add("no-check", "look only for faults that stop the run");
    add("strict", "make warnings errors");
    add("unused-sync", "also report flags, mutexes and barriers that order nothing");
    add("jitter", po::value<int64_t>()->value_name("SEED"), "delay instructions at random");
    add("threads", po::value<int>()->value_name("N"), "host threads; default: one per core");
    add("json", "report as JSON");
    return command.run(argc, argv, simulate);
  });
}
