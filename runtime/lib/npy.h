#pragma once

#include "traces/tensor_data.h"

#include <filesystem>
#include <string>

namespace tlasim::runtime {

/// An array in C order and little-endian, however the file had it.
struct NpyArray {
  /// NumPy's letter: b, i, u, f, or V for raw bytes.
  char kind = 0;
  int64_t itemBytes = 0;
  std::vector<int64_t> shape;
  std::span<std::byte> data;

  /// Such as "float32".
  std::string typeName() const;
};

/// Throws InputError, naming the file and the cause. The data lies in `storage`.
NpyArray readNpy(const std::filesystem::path &path, traces::TensorStorage &storage);

} // namespace tlasim::runtime
