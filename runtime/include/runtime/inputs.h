#pragma once

#include "models/chip.h"
#include "runtime/arguments.h"

#include <optional>
#include <string>
#include <vector>

namespace tlasim::runtime {

/// What a command line says of a launch.
struct LaunchFlags {
  std::optional<std::string> caseFile;
  /// Each is NAME=FILE.npy or NAME=VALUE.
  std::vector<std::string> arguments;
  std::optional<int64_t> blockCount;
  std::optional<std::string> chip;
  /// Each is KEY=VALUE, for the chip.
  std::vector<std::string> settings;
  std::optional<std::string> l2;
};

struct Inputs {
  traces::TensorStorage storage;
  Launch launch;
  models::Chip chip;
  /// What had to be assumed, for the user.
  std::vector<std::string> notes;
};

/// Takes each thing from its flag, else from the case, else from the kernel's samples.
/// Throws InputError, naming the file and the cause.
Inputs gatherInputs(const isa::Kernel &kernel, const std::string &kernelFile,
                    const LaunchFlags &flags);

} // namespace tlasim::runtime
