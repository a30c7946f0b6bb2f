#include "isa/ascendc.h"
#include "isa/assembly.h"
#include "isa/binary.h"
#include "support/command.h"

#include <iostream>

using namespace tlasim;

int main(int argc, char **argv) {
  return guardedMain("tla-objdump", [&] {
    CommandLine command{"tla-objdump", "kernel.bin [--ascendc | --memory-map]",
                        "Prints a kernel as assembly text, which tla-compile reads back."};
    command.options.add_options()("ascendc", "print Ascend C for the vendor's compiler instead");
    command.options.add_options()("memory-map", "list the on-chip allocations instead");
    return command.run(argc, argv, [](const std::string &input, const auto &given) {
      if (given.contains("ascendc") && given.contains("memory-map"))
        throw InputError("give --ascendc or --memory-map, not both");
      isa::Kernel kernel = isa::loadKernel(input);
      std::cout << (given.contains("ascendc")      ? emitAscendC(kernel)
                    : given.contains("memory-map") ? formatMemoryMap(kernel)
                                                   : disassemble(kernel));
      return ExitStatus::Fine;
    });
  });
}
