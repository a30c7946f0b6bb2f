#pragma once

#include "isa/kernel.h"

#include <array>
#include <filesystem>
#include <functional>

namespace tlasim::sim {

/// A kernel with its C++ built for the host, against the headers of sim/host. It serves one launch.
struct NativeKernel {
  /// A copy that grows during the run, by the lines, texts and vector functions that the C++ shows.
  /// Its allocations from `firstArray` on are on-chip arrays, which get a place when first reached.
  isa::Kernel kernel;
  size_t firstArray = 0;
  /// The functions that the kernel had to begin with.
  size_t givenFunctions = 0;
  /// For cube and vector cores; empty for a kind that runs no C++.
  std::array<std::filesystem::path, 2> libraries;
  /// They export `tla_enter`, the whole program. Otherwise they hold what `call_extern` reaches.
  bool holdsPrograms = false;
  /// The file and line of an offset into a library, or an empty name.
  std::function<std::pair<std::string, int>(const std::filesystem::path &, uintptr_t)> lineOf;
};

/// A shared library of a NativeKernel, while it is loaded.
class NativeLibrary {
public:
  /// Throws InputError.
  explicit NativeLibrary(const std::filesystem::path &path);
  NativeLibrary(const NativeLibrary &) = delete;
  ~NativeLibrary();

  /// Throws InputError if it is missing.
  void *symbol(const std::string &name) const;
  bool holds(uintptr_t address) const { return address - start < bytes; }

  const std::filesystem::path path;
  uintptr_t start = 0, bytes = 0;

private:
  void *handle;
};

struct Launch;

/// The values of the parameters of the kernel's entry, given the address of each tensor.
std::vector<uint64_t> entryValues(const isa::Kernel &kernel, const Launch &launch,
                                  const std::function<void *(size_t argument)> &addressOf,
                                  void *workspace);

} // namespace tlasim::sim
