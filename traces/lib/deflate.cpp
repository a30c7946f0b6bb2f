#include "deflate.h"

#include <zlib.h>

#include <new>

namespace tlasim::traces {

std::string deflated(std::span<const std::byte> bytes) {
  uLongf size = compressBound(bytes.size());
  std::string stream(size, '\0');
  if (compress2(reinterpret_cast<Bytef *>(stream.data()), &size,
                reinterpret_cast<const Bytef *>(bytes.data()), bytes.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  stream.resize(size);
  return stream;
}

} // namespace tlasim::traces
