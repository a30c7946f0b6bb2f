#include "passes/passes.h"
#include "support/command.h"
#include "support/version.h"

#include <llvm/Support/CommandLine.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

int main(int argc, char **argv) {
  return tlasim::guardedMain("tla-opt", [&] {
    llvm::cl::SetVersionPrinter(
        [](llvm::raw_ostream &out) { out << "tla-opt " << tlasim::version() << '\n'; });
    tlasim::compiler::registerPasses();
    mlir::DialectRegistry registry;
    tlasim::compiler::dialects().appendTo(registry);
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, "Runs passes on tla and ascend MLIR.\n", registry));
  });
}
