#pragma once

#include "isa/layout.h"
#include "traces/tensor_data.h"

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

/// A launch, and the files that record it. docs/formats.md describes case.h5 and out.h5.
namespace tlasim::traces {

struct LaunchArgument {
  std::string name;
  bool isTensor = false;
  isa::DType type{};
  /// A scalar, as a register holds it.
  int64_t scalar = 0;
  /// All bytes that a tensor may reach, from its pointer on. Tensors may overlap.
  std::span<std::byte> data;
  isa::Layout layout;
  /// The shape of the C-contiguous array that `data` is, in bytes for fp4; empty if there is none.
  std::vector<int64_t> arrayShape;
  bool writeProtected = false;
  /// Made up for a run without a case.
  bool invented = false;
};

/// What L2 holds when a launch starts: nothing, the launch's tensors, or what earlier ones left.
TLASIM_ENUM(L2State, cold, warm, keep)

/// Bytes that L2 holds.
struct CachedRun {
  static constexpr int64_t kElsewhere = -1;
  static constexpr int64_t kMaxRecency = 1 << 14;

  /// The tensor that `offset` counts from. Bytes of no tensor only take room.
  int64_t argument = kElsewhere;
  int64_t offset = 0;
  int64_t bytes = 0;
  /// The lowest are evicted first.
  int64_t recency = 0;
  bool isDirty = false;
};

struct Launch {
  std::vector<LaunchArgument> arguments;
  int64_t blockCount = 1;
  int64_t dynamicUbBytes = 0;
  L2State l2 = L2State::cold;
  /// For `keep`.
  std::vector<CachedRun> l2Contents;
};

/// All that a replay needs, besides the kernel.
struct Case {
  std::string kernelName;
  Launch launch;
  std::string chipName;
  /// The chip as the text of a chip file; empty for a built-in chip.
  std::string chipFile;
};

/// Called between the pieces of a long write. If it throws, no file is left.
using Poll = std::function<void()>;

void writeCase(const std::filesystem::path &path, const Case &recorded, const Poll &poll = {});

/// Throws InputError, naming the file and the cause. The tensors lie in `storage`.
Case readCase(const std::filesystem::path &path, TensorStorage &storage);

/// Writes an out.h5 of the tensors as they are now. Their layouts must fit their bytes.
void writeOutputs(const std::filesystem::path &path, const Launch &launch, const Poll &poll = {});

} // namespace tlasim::traces
