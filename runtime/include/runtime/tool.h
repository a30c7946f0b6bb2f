#pragma once

#include "runtime/inputs.h"
#include "sim/simulate.h"
#include "support/command.h"

#include <filesystem>

/// What the commands that launch a kernel have in common.
namespace tlasim::runtime {

template <class T>
std::optional<T> flag(const boost::program_options::variables_map &given, const char *name) {
  return given.contains(name) ? std::optional(given[name].as<T>()) : std::nullopt;
}

inline std::vector<std::string> repeatedFlag(const boost::program_options::variables_map &given,
                                             const char *name) {
  return flag<std::vector<std::string>>(given, name).value_or(std::vector<std::string>{});
}

/// --case, --arg, --block-num, --chip, --set, --l2 and --platform.
void describeLaunchFlags(boost::program_options::options_description &options);
LaunchFlags readLaunchFlags(const boost::program_options::variables_map &given);

/// --threads and --budget.
void describeSimulatorFlags(boost::program_options::options_description &options);
/// Those, and --no-check.
sim::Options readSimulatorFlags(const boost::program_options::variables_map &given);

/// Whether --platform names a board. Throws InputError if the kernel is for another platform.
bool asksForBoard(const isa::Kernel &kernel, const boost::program_options::variables_map &given);

/// Throws InputError if the kernel would run C++ of its own on the host without --allow-native.
void checkNativeCode(const isa::Kernel &kernel, const boost::program_options::variables_map &given,
                     bool isForBoard);

/// Refuses before the run what would fail, or destroy an input, after it.
void checkOutputPath(std::string_view flag, const std::filesystem::path &out,
                     const std::vector<std::string> &inputs);

void printNotes(std::string_view command, std::span<const std::string> notes);

/// Signals end the process at once. Only during a write do they wait for it to clean up.
class HoldSignals {
public:
  HoldSignals();
  HoldSignals(const HoldSignals &) = delete;
  ~HoldSignals();

  static bool isRaised();
  /// Throws sim::Interrupted if a signal waits.
  static void poll();
};

} // namespace tlasim::runtime
