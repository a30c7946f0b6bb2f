#include "driver/text_limits.h"
#include "isa/limits.h"
#include "passes/passes.h"
#include "support/command.h"
#include "support/file.h"
#include "support/version.h"

#include <llvm/Support/CommandLine.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

namespace {

/// MLIR has said why.
struct PassesFailed : std::exception {};

bool isPlainFile(const std::string &name) {
  std::error_code ignored;
  return name != "-" && !std::filesystem::is_other(name, ignored);
}

} // namespace

int main(int argc, char **argv) {
  return tlasim::guardedMain("tla-opt", [&] {
    llvm::cl::SetVersionPrinter(
        [](llvm::raw_ostream &out) { out << "tla-opt " << tlasim::version() << '\n'; });
    tlasim::compiler::registerPasses();
    mlir::DialectRegistry registry;
    tlasim::compiler::dialects().appendTo(registry);
    std::string input, output;
    std::tie(input, output) = mlir::registerAndParseCLIOptions(
        argc, argv, "Runs passes on tla and ascend MLIR.\n", registry);
    if (isPlainFile(input))
      tlasim::compiler::checkNestingOfText(
          tlasim::readFile(input, tlasim::isa::kMaxKernelFileBytes), input);
    auto runInto = [&](const std::filesystem::path &target) {
      if (mlir::failed(mlir::MlirOptMain(argc, argv, input, target.string(), registry)))
        throw PassesFailed();
    };
    try {
      if (isPlainFile(output))
        tlasim::replaceFile(output, runInto);
      else
        runInto(output);
    } catch (const PassesFailed &) {
      return 1;
    }
    return 0;
  });
}
