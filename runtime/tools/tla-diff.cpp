#include "isa/binary.h"
#include "runtime/board.h"
#include "runtime/compare.h"
#include "runtime/relocate.h"
#include "runtime/report.h"
#include "runtime/times.h"
#include "runtime/tool.h"
#include "support/file.h"
#include "support/progress.h"
#include "traces/finding_json.h"

#include <nlohmann/json.hpp>

#include <iostream>

using namespace tlasim;

namespace {

namespace po = boost::program_options;
using runtime::flag;
using Json = nlohmann::ordered_json;

constexpr std::string_view kHardware = "hardware";
constexpr int kDefaultRuns = 3;

runtime::Tolerances readTolerances(const po::variables_map &given) {
  runtime::Tolerances tolerances;
  try {
    for (runtime::Bound bound : {runtime::Bound::rtol, runtime::Bound::atol, runtime::Bound::ulp})
      for (const std::string &text :
           runtime::repeatedFlag(given, std::string(nameOf(bound)).c_str()))
        tolerances.set(bound, text);
  } catch (const InputError &error) {
    throw InputError("--{}", error.what());
  }
  return tolerances;
}

class Diff {
public:
  Diff(const std::string &kernelFile, const po::variables_map &given)
      : given(given), kernel(isa::loadKernel(kernelFile)), tolerances(readTolerances(given)),
        against(flag<std::string>(given, "against")), record(flag<std::string>(given, "record")),
        picture(flag<std::string>(given, "picture")) {
    runtime::LaunchFlags flags = runtime::readLaunchFlags(given);
    chooseOtherSide();
    runtime::checkNativeCode(kernel, given, record || against == kHardware);
    std::vector<std::string> files{kernelFile, flags.caseFile.value_or(""), against.value_or("")};
    if (record)
      runtime::checkOutputPath("--record", *record, files);
    if (picture)
      runtime::checkOutputPath("--picture", *picture, files);
    inputs = runtime::gatherInputs(kernel, kernelFile, flags);
    addNotes(inputs.notes);
  }

  ExitStatus run() {
    runtime::Profile profile = runtime::readProfile(runtime::repeatedFlag(given, "profile"), kernel,
                                                    inputs.launch.blockCount);
    addNotes(profile.notes);
    bool onlyRecords = !against && profile.times.empty();
    if (record || against == kHardware)
      openBoard();
    else if (against)
      other = runtime::readRecordedOutputs(*against, kernel, inputs.launch, storage);
    addNotes(other.notes);

    if (!onlyRecords)
      simulate();
    if (board && simulated.hasErrors())
      addNotes({"the kernel has errors, so it is not run on the board; --no-check leaves only "
                "those that stop a run"});
    else if (board)
      runOnBoard();
    if (board)
      board->close();
    if (onlyRecords)
      return reportRecording();

    comparison = runtime::compare(kernel, inputs.launch, other.expectations, tolerances,
                                  simulated.recording.get());
    if (other.timeUs)
      profile.times.insert(
          profile.times.begin(),
          {.microseconds = *other.timeUs, .file = board ? "events" : against.value_or("")});
    if (simulated.valuesOnly)
      addNotes({"the PTO tile library's CPU mode predicts no time, so none is compared"});
    else if (!simulated.hasErrors())
      times = runtime::compareTimes(kernel, inputs.launch.blockCount, simulated, profile);
    if (picture)
      writeFile(*picture, runtime::drawComparison(comparison));
    std::cout << (given.contains("json") ? jsonReport() : textReport());
    return agrees() ? ExitStatus::Fine : ExitStatus::KernelAtFault;
  }

private:
  void chooseOtherSide() {
    bool namesBoard = runtime::asksForBoard(kernel, given);
    bool hasOtherWork = record || given.contains("profile");
    if (!against && (!hasOtherWork || (namesBoard && !record)))
      against = kHardware;
    if (record && against && against != kHardware)
      throw InputError("--record saves a run on the board, so it cannot go with --against {}",
                       *against);
    if (given.contains("platform") && !namesBoard && (record || against == kHardware))
      throw InputError("--platform names the simulator, so --against must name a file");
    if (picture && !against)
      throw InputError("--picture needs values to compare; add --against");
  }

  void addNotes(const std::vector<std::string> &more) {
    runtime::printNotes("tla-diff", more);
    notes.insert(notes.end(), more.begin(), more.end());
  }

  void openBoard() {
    runtime::BoardOptions options{
        .device = flag<int>(given, "device-id").value_or(0),
        .timeoutSeconds =
            flag<double>(given, "timeout").value_or(runtime::BoardOptions::kDefaultTimeout),
        .runs = flag<int>(given, "runs").value_or(kDefaultRuns)};
    runtime::checkBoardOptions(options);
    boardDevice = board.emplace(options.device).device(options);
    board->checkRuns(kernel);
    boardLaunch = runtime::copyOf(inputs.launch, storage);
    if (against && board->name() != inputs.chip.name)
      addNotes({fmt::format("the board is an {}, but the simulated chip an {}; see --chip",
                            board->name(), inputs.chip.name)});
  }

  void simulate() {
    sim::Options options = runtime::readSimulatorFlags(given);
    ProgressBar bar(kernel.name);
    options.progress = [&](double share) { bar.show(share); };
    options.keepRecording = true;
    simulated = runtime::makeSimulator(inputs.chip, options)->run(kernel, inputs.launch);
    bar.erase();
    for (const traces::Finding &finding : simulated.findings)
      std::cerr << traces::formatFinding(finding) << '\n';
  }

  void runOnBoard() {
    int64_t checksum = record ? traces::inputChecksum(boardLaunch) : 0;
    runtime::Result measured = boardDevice->run(kernel, boardLaunch);
    other.device = measured.chip;
    other.timeUs = measured.timeUs;
    for (size_t i = 0; against && i < boardLaunch.arguments.size(); ++i)
      if (runtime::isOutput(kernel.arguments[i]))
        other.expectations.push_back(
            runtime::expectationFrom(i, boardLaunch.arguments[i], "the board", storage));
    if (!record)
      return;
    runtime::HoldSignals held;
    traces::writeBoardOutputs(*record, boardLaunch, {measured.chip, measured.timeUs, checksum},
                              runtime::HoldSignals::poll);
  }

  bool agrees() const { return comparison.mismatches() == 0 && !simulated.hasErrors(); }

  ExitStatus reportRecording() const {
    double time = other.timeUs.value_or(0);
    std::string file = record.value_or("");
    if (given.contains("json"))
      std::cout << runtime::formatJson({{"kernel", kernel.name},
                                        {"device", other.device},
                                        {"block_num", inputs.launch.blockCount},
                                        {"time_us", time},
                                        {"recorded", file},
                                        {"notes", notes}});
    else
      std::cout << fmt::format("{} took {:.3f} us on {}; its tensors are in {}\n", kernel.name,
                               time, other.device, file);
    return ExitStatus::Fine;
  }

  std::string textReport() const {
    int64_t blocks = inputs.launch.blockCount;
    std::string text =
        fmt::format("{}, {} block{}: the simulated {} against {}{}\n", kernel.name, blocks,
                    blocks == 1 ? "" : "s", simulated.chip, against.value_or("the profile"),
                    other.device.empty() ? "" : fmt::format(" ({})", other.device));
    if (!comparison.tensors.empty())
      text +=
          "\n" + runtime::formatComparison(comparison, "simulated", board ? "board" : "recorded");
    return times.empty() ? text : text + "\n" + runtime::formatTimes(times);
  }

  std::string jsonReport() const {
    Json findings = Json::array();
    for (const traces::Finding &finding : simulated.findings)
      findings.push_back(traces::toJson(finding));
    return runtime::formatJson({{"kernel", kernel.name},
                                {"chip", simulated.chip},
                                {"block_num", inputs.launch.blockCount},
                                {"against", against ? Json(*against) : Json()},
                                {"device", other.device.empty() ? Json() : Json(other.device)},
                                {"ok", agrees()},
                                {"mismatches", comparison.mismatches()},
                                {"tensors", runtime::toJson(comparison)},
                                {"time_us", simulated.timeUs},
                                {"cycles", simulated.cycles},
                                {"times", runtime::toJson(times)},
                                {"findings", findings},
                                {"notes", notes}});
  }

  const po::variables_map &given;
  const isa::Kernel kernel;
  const runtime::Tolerances tolerances;
  std::optional<std::string> against, record, picture;
  runtime::Inputs inputs;
  traces::TensorStorage storage;
  std::vector<std::string> notes;

  std::optional<runtime::Board> board;
  std::unique_ptr<runtime::Device> boardDevice;
  runtime::Launch boardLaunch;

  runtime::Result simulated;
  runtime::RecordedOutputs other;
  runtime::Comparison comparison;
  std::vector<runtime::TimeRow> times;
};

} // namespace

int main(int argc, char **argv) {
  return guardedMain("tla-diff", [&] {
    CommandLine command{
        "tla-diff", "kernel.bin --case case.h5 [--against hardware|FILE.h5|FILE.npz] [options]",
        "Compares the simulator's values and times with a board's, or with those of a file.\n"
        "It says where the mismatches lie, and which line and core wrote them."};
    auto text = [](const char *name) { return po::value<std::string>()->value_name(name); };
    auto texts = [](const char *name) {
      return po::value<std::vector<std::string>>()->value_name(name);
    };
    auto add = command.options.add_options();
    add("against", text("hardware|FILE"), "the board, by default, or an HDF5, .npz or .npy file");
    add("record", text("FILE.h5"), "run on the board, and save its tensors and time");
    add("profile", texts("FILE.csv|DIR"), "times of the vendor's profiler; may be repeated");
    add("rtol", texts("[TYPE=]X"), "the relative tolerance of floats; may be repeated");
    add("atol", texts("[TYPE=]X"), "the absolute tolerance");
    add("ulp", texts("[TYPE=]N"), "the tolerance in units of the last place; 0 is exact");
    add("picture", text("FILE.svg"), "draw where the mismatches lie");
    add("json", "report as JSON");
    runtime::describeLaunchFlags(command.options);
    add("allow-native", "build and run the C++ that the kernel carries");
    add("no-check", "look only for faults that stop the simulation");
    runtime::describeSimulatorFlags(command.options);
    add("device-id", po::value<int>()->value_name("N"), "the board's number; default: 0");
    add("timeout", po::value<double>()->value_name("SECONDS"), "for the board; default: 60");
    add("runs", po::value<int>()->value_name("N"), "take the least time of N; default: 3");
    return command.run(argc, argv, [](const std::string &file, const po::variables_map &given) {
      return Diff(file, given).run();
    });
  });
}
