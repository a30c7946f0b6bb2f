#pragma once

#include "isa/types.h"

#include <filesystem>
#include <string>
#include <vector>

namespace tlasim::runtime {

/// The host's C++ compiler, set up for one kind of core. Its methods throw NativeBuildError.
class HostCompiler {
public:
  /// Throws NoHostCompiler.
  HostCompiler(isa::Arch arch, isa::FunctionKind core, const std::vector<std::string> &includeDirs,
               bool forTileLibrary);

  std::string preprocess(const std::string &source) const;
  /// The library for a preprocessed text, from the cache if it is there.
  std::filesystem::path link(const std::string &text) const;

  /// Differs if anything does that the compiler is given, other than the files that it reads.
  std::string describe() const;

private:
  void run(const std::vector<std::string> &arguments) const;

  std::vector<std::string> command, preprocessorFlags;
  bool forTileLibrary;
};

/// As sim::NativeKernel::lineOf.
std::pair<std::string, int> lineInLibrary(const std::filesystem::path &library, uintptr_t offset);

} // namespace tlasim::runtime
