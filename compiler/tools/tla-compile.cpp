#include "compiler/compile.h"
#include "isa/assembly.h"
#include "isa/binary.h"
#include "support/command.h"
#include "support/file.h"

using namespace tlasim;

namespace {

constexpr size_t kMaxSourceBytes = size_t{256} << 20;

isa::Kernel compileFile(const std::string &path, const compiler::Options &options) {
  if (path.ends_with(".s"))
    return isa::assemble(readFile(path, kMaxSourceBytes), path);
  if (path.ends_with(".mlir"))
    return compiler::compileText(readFile(path, kMaxSourceBytes), path, options);
  throw InputError("{}: expected a .mlir or .s file; from Python, use tla.compile(...).save(path)",
                   path);
}

} // namespace

int main(int argc, char **argv) {
  return guardedMain("tla-compile", [&] {
    CommandLine command{"tla-compile", "kernel.mlir|kernel.s -o kernel.bin [options]",
                        "Compiles a kernel in the tla dialect, or assembles one."};
    command.options.add_options()(
        "output,o", boost::program_options::value<std::string>()->required()->value_name("FILE"),
        "the kernel.bin to write");
    compiler::describeOptions(command.options);
    return command.run(
        argc, argv,
        [](const std::string &input, const boost::program_options::variables_map &given) {
          isa::saveKernel(compileFile(input, compiler::readOptions(given)),
                          given["output"].as<std::string>());
          return ExitStatus::Fine;
        });
  });
}
