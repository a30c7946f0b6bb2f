#pragma once

#include "sim/native.h"
#include "sim/simulate.h"
#include "support/error.h"

/// Builds a kernel's C++ for the host, so that the simulator can run it.
namespace tlasim::runtime {

/// The C++ does not compile. The message has the compiler's, with its files and lines.
class NativeBuildError : public Error {
public:
  explicit NativeBuildError(const std::string &message)
      : Error(ExitStatus::KernelAtFault, message) {}
};

class NoHostCompiler : public Error {
public:
  explicit NoHostCompiler(const std::string &message) : Error(ExitStatus::MissingDevice, message) {}
};

/// Builds the hand-written parts, or with `whole` all of the kernel's Ascend C. Libraries are
/// cached by their preprocessed text.
std::shared_ptr<sim::NativeKernel> buildForHost(const isa::Kernel &kernel, bool whole = false);

/// Whether a hand-written program includes the PTO tile library, and its include folders hold one.
bool usesTileLibrary(const isa::Kernel &kernel);

/// Runs such a kernel in that library's CPU mode, in a child process. A crash is the only finding.
std::vector<traces::Finding> runOnTileLibrary(const sim::NativeKernel &native,
                                              const sim::Launch &launch,
                                              const sim::Options &options);

} // namespace tlasim::runtime
