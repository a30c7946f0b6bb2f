#include "deflate.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace tlasim::traces {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kHeader = "\x78\x01";
constexpr std::string_view kEmptyLastBlock = "\x03\x00"sv;
/// Of zlib's memory. Its hash table is cleared for every piece, so a small one is faster.
constexpr int kMemoryLevel = 6;
constexpr size_t kFlushBytes = 16;

const Bytef *zlibBytes(std::span<const std::byte> bytes) {
  return reinterpret_cast<const Bytef *>(bytes.data());
}

} // namespace

Deflater::Deflater() {
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

std::string Deflater::deflated(std::span<const std::byte> bytes, size_t pieceBytes) {
  std::string packed(kHeader);
  for (size_t at = 0; at < bytes.size(); at += pieceBytes) {
    std::span piece = bytes.subspan(at, std::min(pieceBytes, bytes.size() - at));
    if (std::memcmp(piece.data(), piece.data() + 1, piece.size() - 1) != 0) {
      packed += blocksOf(piece);
      continue;
    }
    std::string &known = constantPieces[{piece.front(), piece.size()}];
    if (known.empty())
      known = blocksOf(piece);
    packed += known;
  }
  packed += kEmptyLastBlock;
  uLong checksum = adler32_z(1, zlibBytes(bytes), bytes.size());
  for (int shift : {24, 16, 8, 0})
    packed += static_cast<char>(checksum >> shift);
  return packed;
}

/// They end on a byte and refer to nothing before them, so they can follow any others.
std::string Deflater::blocksOf(std::span<const std::byte> piece) {
  deflateReset(&stream);
  std::string blocks(deflateBound(&stream, piece.size()) + kFlushBytes, '\0');
  stream.next_in = const_cast<Bytef *>(zlibBytes(piece));
  stream.avail_in = piece.size();
  stream.next_out = reinterpret_cast<Bytef *>(blocks.data());
  stream.avail_out = blocks.size();
  deflate(&stream, Z_SYNC_FLUSH);
  blocks.resize(blocks.size() - stream.avail_out);
  return blocks;
}

} // namespace tlasim::traces
