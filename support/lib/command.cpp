#include "support/command.h"

#include "support/memory.h"
#include "support/version.h"

#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>

namespace tlasim {

namespace po = boost::program_options;

namespace {

const char *commandName = "";
std::terminate_handler formerTerminate = nullptr;

int report(const char *message, ExitStatus status) {
  std::fprintf(stderr, "%s: error: %s\n", commandName, message);
  return static_cast<int>(status);
}

/// As when a destructor allocates, or there is no room for the exception itself.
[[noreturn]] void onTerminate() {
  constexpr size_t kLittle = 1 << 20;
  if (!hasRoomFor(kLittle))
    exitOutOfMemory();
  try {
    if (std::exception_ptr thrown = std::current_exception())
      std::rethrow_exception(thrown);
  } catch (const std::bad_alloc &) {
    exitOutOfMemory();
  } catch (...) {
    formerTerminate();
  }
  std::abort();
}

/// Or the next file to be opened would get that number, and all that is printed.
void occupyClosedStreams() {
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", O_RDONLY);
}

} // namespace

void exitOutOfMemory() { _exit(report("out of memory", ExitStatus::BadInput)); }

int CommandLine::run(int argc, const char *const *argv, const Body &body) {
  options.add_options()("help,h", "show this help")("version", "show the version");
  po::options_description all;
  all.add(options).add_options()("input", po::value<std::string>());
  po::positional_options_description inputs;
  inputs.add("input", 1);
  if (secondInput != nullptr) {
    all.add_options()(secondInput, po::value<std::string>());
    inputs.add(secondInput, 1);
  }
  po::variables_map given;
  try {
    // Abbreviated flags would break whenever a release adds a flag.
    int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    po::store(
        po::command_line_parser(argc, argv).options(all).positional(inputs).style(style).run(),
        given);
    if (given.contains("help")) {
      std::cout << "usage: " << name << ' ' << synopsis << "\n\n" << summary << "\n\n" << options;
      return 0;
    }
    if (given.contains("version")) {
      std::cout << name << ' ' << version() << '\n';
      return 0;
    }
    if (!given.contains("input"))
      throw po::error("no input file");
    po::notify(given);
  } catch (const po::error &error) {
    throw InputError("{}\nusage: {} {}", error.what(), name, synopsis);
  }
  return static_cast<int>(body(given["input"].as<std::string>(), given));
}

int guardedMain(const char *name, const std::function<int()> &body) noexcept {
  commandName = name;
  formerTerminate = std::set_terminate(onTerminate);
  // A limit on file size then fails the write, which can clean up.
  std::signal(SIGXFSZ, SIG_IGN);
  occupyClosedStreams();
  try {
    int status = body();
    if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      return report("cannot write to standard output", ExitStatus::BadInput);
    return status;
  } catch (const Error &error) {
    return report(error.what(), error.status);
  } catch (const std::bad_alloc &) {
    return report("out of memory", ExitStatus::BadInput);
  } catch (const std::exception &error) {
    return report(error.what(), ExitStatus::BadInput);
  }
}

} // namespace tlasim
