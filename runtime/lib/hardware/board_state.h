#pragma once

#include "hardware/acl.h"
#include "hardware/built_kernel.h"

#include <map>
#include <mutex>

namespace tlasim::runtime {

struct Board::State {
  State(const acl::Library &library, std::filesystem::path compiler);

  /// Makes the device this thread's current one, unless it is.
  void enter(int device);
  /// Builds each kernel once.
  const BuiltKernel &build(const isa::Kernel &kernel);

  const acl::Library library;
  const std::filesystem::path compiler;
  const int process;
  std::string name;
  isa::Arch arch{};
  int64_t cubeCores = 0;
  uint32_t deviceCount = 0;
  bool isClosed = false;
  /// One launch at a time.
  std::mutex mutex;
  acl::Releases releases;
  /// By source. After `releases`, so that they are unloaded first.
  std::map<std::string, BuiltKernel> built;
};

int32_t timeoutMilliseconds(const BoardOptions &options);

Result launchOnBoard(Board::State &board, const isa::Kernel &kernel, const Launch &launch,
                     const BoardOptions &options);

inline bool isOnDevice(const BoardOptions &options, size_t argument) {
  return argument < options.onDevice.size() && options.onDevice[argument];
}

inline acl::Stream callersStream(const BoardOptions &options) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): callers have handles only as numbers.
  return reinterpret_cast<acl::Stream>(options.stream.value_or(0));
}

} // namespace tlasim::runtime
