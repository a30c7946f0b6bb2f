#include "traces/array.h"

#include "hdf5_file.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::traces {
namespace {

uintptr_t firstAddress(std::span<std::byte> bytes) {
  return reinterpret_cast<uintptr_t>(bytes.data());
}

} // namespace

std::string Array::typeName() const {
  if (kind == 'b')
    return "bool";
  const char *family = kind == 'i' ? "int" : kind == 'u' ? "uint" : kind == 'f' ? "float" : "void";
  return fmt::format("{}{}", family, 8 * itemBytes);
}

Array arrayOf(const LaunchArgument &tensor, TensorStorage &storage) {
  int64_t itemBytes = isa::bytesOf(tensor.type);
  auto size = static_cast<int64_t>(tensor.data.size());
  auto isStorable = [](const auto &shape) {
    return !shape.empty() && shape.size() <= H5S_MAX_RANK;
  };
  if (isStorable(tensor.arrayShape) && arrayBytes(tensor.arrayShape, itemBytes) == size)
    return {'V', itemBytes, tensor.arrayShape, tensor.data};

  std::vector<int64_t> shape = denseShape(tensor.layout);
  std::optional<int64_t> bytes = arrayBytes(shape, itemBytes);
  if (!isa::isLinear(tensor.layout.tag) || isa::bitsOf(tensor.type) < 8 || !isStorable(shape) ||
      !bytes)
    return {'V', itemBytes, {size / itemBytes}, tensor.data.first(size / itemBytes * itemBytes)};
  std::span<std::byte> dense = storage.allocate(*bytes, fmt::format("argument '{}'", tensor.name));
  gather(tensor.layout, itemBytes, tensor.data, dense);
  return {'V', itemBytes, shape, dense};
}

std::vector<std::span<std::byte>> findBuffers(std::span<const LaunchArgument> arguments) {
  std::vector<std::span<std::byte>> tensors, buffers;
  for (const LaunchArgument &argument : arguments)
    if (argument.isTensor && !argument.data.empty())
      tensors.push_back(argument.data);
  std::ranges::sort(tensors, {}, firstAddress);
  for (std::span<std::byte> tensor : tensors) {
    size_t offset = buffers.empty() ? 0 : firstAddress(tensor) - firstAddress(buffers.back());
    if (buffers.empty() || offset >= buffers.back().size())
      buffers.push_back(tensor);
    else
      buffers.back() = {buffers.back().data(),
                        std::max(buffers.back().size(), offset + tensor.size())};
  }
  return buffers;
}

size_t bufferOf(std::span<const std::span<std::byte>> buffers, std::span<std::byte> tensor) {
  auto after = std::ranges::upper_bound(buffers, firstAddress(tensor), {}, firstAddress);
  return after - buffers.begin() - 1;
}

int64_t inputChecksum(const Launch &launch) {
  std::vector<int64_t> parts;
  parts.reserve(launch.arguments.size());
  for (const LaunchArgument &argument : launch.arguments)
    parts.push_back(argument.isTensor ? hdf5::checksum(argument.data) : argument.scalar);
  return hdf5::checksum(std::as_bytes(std::span(parts)));
}

} // namespace tlasim::traces
