#pragma once

#include "hardware/acl.h"
#include "isa/ascendc.h"

#include <filesystem>

namespace tlasim::runtime {

std::optional<std::filesystem::path> findBisheng();

/// The kernel's Ascend C, and a host function that launches it.
std::string boardSource(const isa::Kernel &kernel);

/// What an entry may take besides the kernel's arguments.
struct EntryAddresses {
  void *workspace = nullptr, *syncBase = nullptr;
};

/// That source as a loaded library. bisheng then writes the metadata and the launch itself.
class BuiltKernel {
public:
  BuiltKernel(const std::filesystem::path &bisheng, const isa::Kernel &kernel,
              const std::string &source);

  /// Queues the kernel. All addresses are the device's.
  void launch(const Launch &launch, const EntryAddresses &addresses, acl::Stream stream) const;

  const isa::AscendCEntry entry;

private:
  struct Unload {
    void operator()(void *handle) const;
  };

  /// Where the allocation that is sized at launch starts, if there is one.
  std::optional<int64_t> dynamicUbStart;
  isa::Arch arch;
  std::unique_ptr<void, Unload> library;
  void (*launcher)(uint32_t blocks, uint32_t ubBytes, void *stream,
                   const uint64_t *values) = nullptr;
};

} // namespace tlasim::runtime
