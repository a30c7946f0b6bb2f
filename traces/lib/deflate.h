#pragma once

#include <zlib.h>

#include <cstddef>
#include <map>
#include <span>
#include <string>

namespace tlasim::traces {

/// Makes zlib streams, for speed before size.
class Deflater {
public:
  Deflater();
  Deflater(const Deflater &) = delete;
  ~Deflater() { deflateEnd(&stream); }

  /// Packs each piece on its own. One that repeats a single byte, as the high bytes of a shuffled
  /// column do, is packed only once.
  std::string deflated(std::span<const std::byte> bytes, size_t pieceBytes = 1 << 20);

private:
  std::string blocksOf(std::span<const std::byte> piece);

  z_stream stream{};
  /// By the byte and its count.
  std::map<std::pair<std::byte, size_t>, std::string> constantPieces;
};

} // namespace tlasim::traces
