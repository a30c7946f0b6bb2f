#pragma once

#include "support/error.h"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <boost/program_options/variables_map.hpp>

#include <functional>
#include <string>

namespace tlasim {

/// What all commands share: one input file, --help, --version, and errors as exit statuses.
struct CommandLine {
  std::string name;
  std::string synopsis;
  std::string summary;
  boost::program_options::options_description options{"options", 100};
  /// If not null, `given` has an optional second input under this name.
  const char *secondInput = nullptr;

  using Body = std::function<ExitStatus(const std::string &input,
                                        const boost::program_options::variables_map &given)>;
  int run(int argc, const char *const *argv, const Body &body);
};

/// Runs a command's main(), and turns whatever it throws into a message and an exit status.
int guardedMain(const char *name, const std::function<int()> &body) noexcept;

/// Inside guardedMain, for where an exception cannot be thrown.
[[noreturn]] void exitOutOfMemory();

} // namespace tlasim
