#pragma once

#include "traces/array.h"

#include <filesystem>
#include <string>

/// NumPy's files. Each function throws InputError, naming the file and the cause.
namespace tlasim::runtime {

/// The data lies in `storage`.
traces::Array readNpy(const std::filesystem::path &path, traces::TensorStorage &storage);

/// The same for a file that is in memory.
traces::Array parseNpy(std::span<std::byte> content, const std::string &shownAs,
                       traces::TensorStorage &storage);

/// What numpy.savez and numpy.savez_compressed write.
traces::ArrayFile openNpz(const std::filesystem::path &path);

} // namespace tlasim::runtime
