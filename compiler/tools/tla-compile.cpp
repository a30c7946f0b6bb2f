#include "compiler/compile.h"
#include "compiler/twin.h"
#include "isa/assembly.h"
#include "isa/binary.h"
#include "isa/limits.h"
#include "isa/recipe.h"
#include "support/command.h"
#include "support/file.h"

#include <algorithm>
#include <iostream>
#include <new>

using namespace tlasim;

namespace {

isa::Kernel compileFile(const std::string &path, const compiler::Options &options,
                        compiler::PassDumps *dumps) {
  if (path.ends_with(".s"))
    return isa::assemble(readFile(path, isa::kMaxKernelFileBytes), path);
  if (path.ends_with(".mlir")) {
    std::string text = readFile(path, isa::kMaxKernelFileBytes);
    isa::Kernel kernel = compiler::compileText(text, path, options, dumps);
    isa::addRecipe(kernel, {compiler::flagsOf(options), text, path});
    return kernel;
  }
  throw InputError("{}: expected a .mlir or .s file; from Python, use tla.compile(...).save(path)",
                   path);
}

/// The dumps matter most when a pass fails, so they are printed then too.
isa::Kernel compileAndDump(const std::string &path, const compiler::Options &options) {
  compiler::PassDumps dumps;
  auto print = [&] {
    for (const auto &[pass, text] : dumps)
      std::cout << "// after " << pass << '\n' << text << '\n';
  };
  try {
    isa::Kernel kernel = compileFile(path, options, &dumps);
    print();
    return kernel;
  } catch (const compiler::CompileError &) {
    print();
    throw;
  }
}

isa::Kernel compileWithProbes(const std::string &path, const std::vector<std::string> &texts) {
  std::vector<isa::WatchedLine> lines(texts.size());
  std::ranges::transform(texts, lines.begin(), isa::WatchedLine::parse);
  compiler::Twin twin = compiler::compileTwin(isa::loadKernel(path), lines);
  for (const compiler::WatchOutcome &outcome : twin.outcomes)
    if (!outcome.problem.empty())
      throw InputError("{}", outcome.problem);
  if (!twin.kernel)
    throw InputError("--watch needs a line");
  return std::move(*twin.kernel);
}

} // namespace

int main(int argc, char **argv) {
  return guardedMain("tla-compile", [&] {
    // MLIR cannot be unwound.
    std::set_new_handler(exitOutOfMemory);
    CommandLine command{"tla-compile", "kernel.mlir|kernel.s -o kernel.bin [options]",
                        "Compiles a kernel in the tla dialect, or assembles one."};
    command.options.add_options()(
        "output,o", boost::program_options::value<std::string>()->required()->value_name("FILE"),
        "the kernel.bin to write");
    command.options.add_options()("dump-passes", "print the IR after each pass");
    command.options.add_options()(
        "watch", boost::program_options::value<std::vector<std::string>>()->value_name("FILE:LINE"),
        "take a kernel.bin, and write the twin that tla-sim --watch runs");
    compiler::describeOptions(command.options);
    return command.run(
        argc, argv,
        [](const std::string &input, const boost::program_options::variables_map &given) {
          compiler::Options options = compiler::readOptions(given);
          isa::saveKernel(
              given.contains("watch")
                  ? compileWithProbes(input, given["watch"].as<std::vector<std::string>>())
              : given.contains("dump-passes") ? compileAndDump(input, options)
                                              : compileFile(input, options, nullptr),
              given["output"].as<std::string>());
          return ExitStatus::Fine;
        });
  });
}
