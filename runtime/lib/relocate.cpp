#include "runtime/relocate.h"

#include "traces/array.h"

#include <algorithm>

namespace tlasim::runtime {

Launch relocate(const Launch &launch, const std::function<bool(size_t)> &isChosen,
                const std::function<std::byte *(std::span<std::byte>)> &place) {
  std::vector<LaunchArgument> chosen;
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    if (isChosen(i))
      chosen.push_back(launch.arguments[i]);
  std::vector<std::span<std::byte>> buffers = traces::findBuffers(chosen);
  std::vector<std::byte *> starts(buffers.size());
  std::ranges::transform(buffers, starts.begin(), place);
  Launch moved = launch;
  for (size_t i = 0; i < moved.arguments.size(); ++i) {
    std::span<std::byte> &data = moved.arguments[i].data;
    if (!isChosen(i) || data.empty())
      continue;
    size_t buffer = traces::bufferOf(buffers, data);
    data = {starts[buffer] + (data.data() - buffers[buffer].data()), data.size()};
  }
  return moved;
}

Launch copyOf(const Launch &launch, traces::TensorStorage &storage) {
  return relocate(
      launch, [](size_t) { return true; },
      [&](std::span<std::byte> buffer) {
        std::span<std::byte> copy = storage.allocate(std::ssize(buffer), "a copy of the tensors");
        std::ranges::copy(buffer, copy.begin());
        return copy.data();
      });
}

} // namespace tlasim::runtime
