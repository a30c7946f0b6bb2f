#pragma once

#include "traces/case.h"

#include <optional>

/// Tensors as the arrays that users hold, and the files of outputs that a simulation is compared
/// with.
namespace tlasim::traces {

/// An array in C order and little-endian, however its file had it.
struct Array {
  /// NumPy's letter: b, i, u, f, or V for raw bytes.
  char kind = 0;
  int64_t itemBytes = 0;
  std::vector<int64_t> shape;
  std::span<std::byte> data;

  /// Such as "float32".
  std::string typeName() const;
};

/// The raw items of a tensor, in the shape that out.h5 gives it. Its `data` is the tensor's own,
/// unless the elements had to be gathered by their layout.
Array arrayOf(const LaunchArgument &tensor, TensorStorage &storage);

/// The stretches of memory under these tensors, by address. Tensors that overlap share one.
std::vector<std::span<std::byte>> findBuffers(std::span<const LaunchArgument> arguments);

/// The index of the buffer that holds a tensor, which is not empty.
size_t bufferOf(std::span<const std::span<std::byte>> buffers, std::span<std::byte> tensor);

/// Of all the values that a launch starts with.
int64_t inputChecksum(const Launch &launch);

/// The run that a file of outputs comes from.
struct BoardRun {
  std::string device;
  double timeUs = 0;
  int64_t inputChecksum = 0;
};

/// Writes an out.h5 that also says where it comes from.
void writeBoardOutputs(const std::filesystem::path &path, const Launch &launch, const BoardRun &run,
                       const Poll &poll = {});

/// Named arrays, which are read only when they are asked for.
struct ArrayFile {
  std::vector<std::string> names;
  /// A compressed array of over `maxBytes` is refused before it is unpacked.
  std::function<Array(size_t index, TensorStorage &storage, int64_t maxBytes)> read;
  std::optional<BoardRun> run;
};

/// Throws InputError if an array claims more than it may.
void checkClaimedBytes(std::string_view shownAs, uint64_t bytes, int64_t maxBytes);

/// Takes an out.h5, or any HDF5 file with datasets at its root. Throws InputError, as `read` does.
ArrayFile openOutputs(const std::filesystem::path &path);

} // namespace tlasim::traces
