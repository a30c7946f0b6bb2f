#include "compiler/compile.h"
#include "isa/assembly.h"
#include "isa/binary.h"
#include "isa/limits.h"
#include "support/command.h"
#include "support/file.h"

#include <iostream>
#include <new>

using namespace tlasim;

namespace {

isa::Kernel compileFile(const std::string &path, const compiler::Options &options,
                        compiler::PassDumps *dumps) {
  if (path.ends_with(".s"))
    return isa::assemble(readFile(path, isa::kMaxKernelFileBytes), path);
  if (path.ends_with(".mlir"))
    return compiler::compileText(readFile(path, isa::kMaxKernelFileBytes), path, options, dumps);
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
    compiler::describeOptions(command.options);
    return command.run(
        argc, argv,
        [](const std::string &input, const boost::program_options::variables_map &given) {
          compiler::Options options = compiler::readOptions(given);
          isa::saveKernel(given.contains("dump-passes") ? compileAndDump(input, options)
                                                        : compileFile(input, options, nullptr),
                          given["output"].as<std::string>());
          return ExitStatus::Fine;
        });
  });
}
