#include "runtime/tool.h"

#include "isa/platform.h"
#include "sim/simulate.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <iostream>

namespace tlasim::runtime {
namespace {

namespace fs = std::filesystem;
namespace po = boost::program_options;

volatile std::sig_atomic_t heldSignal = 0;

void handleSignalsWith(void (*handler)(int)) {
  for (int signal : {SIGINT, SIGTERM, SIGHUP})
    if (std::signal(signal, handler) == SIG_IGN) // as under nohup
      std::signal(signal, SIG_IGN);
}

} // namespace

void describeLaunchFlags(po::options_description &options) {
  auto text = [](const char *name) { return po::value<std::string>()->value_name(name); };
  auto add = options.add_options();
  add("case", text("case.h5"), "replay a captured launch; other flags override it");
  add("arg", po::value<std::vector<std::string>>()->value_name("NAME=FILE.npy|VALUE"),
      "one argument; may be repeated");
  add("block-num", po::value<int64_t>()->value_name("N"), "the number of blocks");
  add("chip", text("C"), "a part name or a chip file");
  add("set", po::value<std::vector<std::string>>()->value_name("KEY=VALUE"),
      "override one number of the chip; may be repeated");
  add("l2", text("cold|warm|keep"), "what L2 holds at the start; default: the case's, or cold");
  add("platform", text("P"), "a5sim or a2a3sim, the simulator; a5 or a2a3, a board");
}

LaunchFlags readLaunchFlags(const po::variables_map &given) {
  return {flag<std::string>(given, "case"),  repeatedFlag(given, "arg"),
          flag<int64_t>(given, "block-num"), flag<std::string>(given, "chip"),
          repeatedFlag(given, "set"),        flag<std::string>(given, "l2")};
}

void describeSimulatorFlags(po::options_description &options) {
  auto add = options.add_options();
  add("threads", po::value<int>()->value_name("N"), "host threads; default: one per core");
  add("budget", po::value<int64_t>()->value_name("N"),
      fmt::format("the most instructions to run; default: {}", sim::kDefaultBudget).c_str());
}

sim::Options readSimulatorFlags(const po::variables_map &given) {
  return {.check = !given.contains("no-check"),
          .threads = flag<int>(given, "threads").value_or(0),
          .budget = flag<int64_t>(given, "budget").value_or(sim::kDefaultBudget)};
}

bool asksForBoard(const isa::Kernel &kernel, const po::variables_map &given) {
  std::optional<std::string> name = flag<std::string>(given, "platform");
  if (!name)
    return false;
  isa::Platform platform = isa::platformNamed(*name);
  if (archOf(platform) != kernel.arch)
    throw InputError("kernel '{}' is for the {}, but the platform {} is an {}", kernel.name,
                     chipName(kernel.arch), *name, chipName(archOf(platform)));
  return isBoard(platform);
}

void checkNativeCode(const isa::Kernel &kernel, const po::variables_map &given, bool isForBoard) {
  // A prelude becomes part of the library that launches a kernel on a board.
  if ((!kernel.natives.empty() || (isForBoard && !kernel.prelude.empty())) &&
      !given.contains("allow-native"))
    throw InputError("kernel '{}' carries C++, which would run on this machine with your rights; "
                     "if you trust it, add --allow-native",
                     kernel.name);
}

void checkOutputPath(std::string_view flag, const fs::path &out,
                     const std::vector<std::string> &inputs) {
  std::error_code ignored;
  for (const std::string &input : inputs)
    if (fs::equivalent(out, input, ignored))
      throw InputError("{}: {} would overwrite this input", input, flag);
  if (out.empty() || (fs::exists(out, ignored) && !fs::is_regular_file(out, ignored)))
    throw InputError("{}: cannot write: not a regular file", out.string());
  if (access(fs::absolute(out).parent_path().c_str(), W_OK) != 0)
    throw InputError("{}: cannot write: {}", out.string(), std::strerror(errno));
}

void printNotes(std::string_view command, std::span<const std::string> notes) {
  for (const std::string &note : notes)
    std::cerr << command << ": note: " << note << '\n';
}

HoldSignals::HoldSignals() {
  handleSignalsWith([](int raised) { heldSignal = raised; });
}

HoldSignals::~HoldSignals() {
  handleSignalsWith(SIG_DFL);
  if (heldSignal != 0)
    std::raise(heldSignal);
}

bool HoldSignals::isRaised() { return heldSignal != 0; }

void HoldSignals::poll() {
  if (isRaised())
    throw sim::Interrupted();
}

} // namespace tlasim::runtime
