#include "driver/text_limits.h"
#include "isa/limits.h"
#include "passes/passes.h"
#include "support/command.h"
#include "support/error.h"
#include "support/file.h"
#include "support/version.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include <array>
#include <iostream>

namespace {

constexpr const char *kStandardInput = "<stdin>";

std::string readStandardInput() {
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (std::cin) {
    std::cin.read(chunk.data(), chunk.size());
    text.append(chunk.data(), std::cin.gcount());
    if (text.size() > tlasim::isa::kMaxKernelFileBytes)
      throw tlasim::InputError("{}: larger than the limit of {} bytes", kStandardInput,
                               tlasim::isa::kMaxKernelFileBytes);
  }
  return text;
}

/// MLIR's own reading has no limits.
std::unique_ptr<llvm::MemoryBuffer> readInput(const std::string &input) {
  std::string name = input == "-" ? kStandardInput : input;
  std::string text = input == "-" ? readStandardInput()
                                  : tlasim::readFile(input, tlasim::isa::kMaxKernelFileBytes);
  tlasim::compiler::checkNestingOfText(text, name);
  return llvm::MemoryBuffer::getMemBufferCopy(text, name);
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
    auto config = mlir::MlirOptMainConfig::createFromCLOptions();
    auto source =
        config.shouldShowDialects() ? llvm::MemoryBuffer::getMemBuffer("") : readInput(input);
    // MLIR's own writing aborts on a full disk.
    std::string text;
    llvm::raw_string_ostream stream(text);
    bool succeeded =
        mlir::succeeded(mlir::MlirOptMain(stream, std::move(source), registry, config));
    if (output == "-")
      std::cout << text;
    else if (succeeded)
      tlasim::writeFile(output, text);
    return succeeded ? 0 : 1;
  });
}
