#include "npy.h"
#include "support/error.h"
#include "support/file.h"
#include "support/memory.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <limits>

namespace tlasim::runtime {
namespace {

constexpr std::string_view kDirectoryEntry = "PK\1\2", kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEnd = "PK\5\6", kZip64Locator = "PK\6\7";
constexpr uint64_t kInZip64Field = 0xFFFFFFFF;
constexpr uint64_t kStored = 0, kDeflated = 8;
/// The most that deflate can pack.
constexpr uint64_t kMaxCompression = 1032;

struct ZipMember {
  std::string name;
  uint64_t flags = 0, method = 0, crc = 0, packedBytes = 0, bytes = 0, headerOffset = 0;
};

bool inflateAll(std::string_view packed, std::span<std::byte> content) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef *>(packed.data());
  stream.next_out = reinterpret_cast<Bytef *>(content.data());
  constexpr size_t kPiece = std::numeric_limits<uInt>::max();
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min(kPiece, packed.size() - stream.total_in);
    stream.avail_out = std::min(kPiece, content.size() - stream.total_out);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.total_out == content.size();
}

/// Offsets within records are those of the ZIP specification.
class ZipArchive {
public:
  explicit ZipArchive(const std::filesystem::path &path)
      : file(path.string()), data(readFile(path, hostMemoryBytes() / 2)) {
    size_t end = data.rfind(kDirectoryEnd);
    if (end == std::string::npos)
      throw InputError("{}: truncated: the archive has no directory", file);
    uint64_t count = number(end + 10, 2), offset = number(end + 16, 4);
    if (end >= 20 && slice(end - 20, 4) == kZip64Locator) {
      uint64_t record = number(end - 12, 8);
      count = number(record + 32, 8);
      offset = number(record + 48, 8);
    }
    for (; count > 0; --count)
      offset = readEntry(offset);
  }

  traces::Array read(const ZipMember &member, traces::TensorStorage &storage,
                     int64_t maxBytes) const {
    std::string shownAs = fmt::format("{}: {}", file, member.name);
    if ((member.flags & 1) != 0 || (member.method != kStored && member.method != kDeflated))
      throw InputError("{}: encrypted, or compressed in a way that NumPy does not use", shownAs);
    uint64_t header = member.headerOffset;
    if (slice(header, 4) != kLocalHeader || member.bytes / kMaxCompression > member.packedBytes)
      failDamaged();
    std::string_view packed =
        slice(header + 30 + number(header + 26, 2) + number(header + 28, 2), member.packedBytes);
    traces::checkClaimedBytes(shownAs, member.bytes, maxBytes);
    traces::TensorStorage scratch;
    std::span<std::byte> content = scratch.allocate(static_cast<int64_t>(member.bytes), shownAs);
    if (member.method == kStored)
      std::memcpy(content.data(), packed.data(), std::min(packed.size(), content.size()));
    else if (!inflateAll(packed, content))
      failDamaged();
    if (crc32_z(0, reinterpret_cast<const Bytef *>(content.data()), content.size()) != member.crc)
      throw InputError("{}: damaged: it does not match its checksum", shownAs);
    return parseNpy(content, shownAs, storage);
  }

  std::vector<ZipMember> members;

private:
  /// Gives the offset of the next entry.
  uint64_t readEntry(uint64_t at) {
    if (slice(at, 4) != kDirectoryEntry)
      failDamaged();
    ZipMember member{.name = std::string(slice(at + 46, number(at + 28, 2))),
                     .flags = number(at + 8, 2),
                     .method = number(at + 10, 2),
                     .crc = number(at + 16, 4),
                     .packedBytes = number(at + 20, 4),
                     .bytes = number(at + 24, 4),
                     .headerOffset = number(at + 42, 4)};
    uint64_t extra = at + 46 + member.name.size(), extraEnd = extra + number(at + 30, 2);
    for (; extra + 4 <= extraEnd; extra += 4 + number(extra + 2, 2))
      if (number(extra, 2) == 1)
        readZip64Fields(extra + 4, member);
    if (member.name.ends_with(".npy"))
      members.push_back(std::move(member));
    return extraEnd + number(at + 32, 2);
  }

  void readZip64Fields(uint64_t at, ZipMember &member) const {
    for (uint64_t *field : {&member.bytes, &member.packedBytes, &member.headerOffset})
      if (*field == kInZip64Field) {
        *field = number(at, 8);
        at += 8;
      }
  }

  std::string_view slice(uint64_t at, uint64_t bytes) const {
    if (at > data.size() || bytes > data.size() - at)
      failDamaged();
    return std::string_view(data).substr(at, bytes);
  }

  uint64_t number(uint64_t at, size_t bytes) const {
    uint64_t value = 0;
    std::memcpy(&value, slice(at, bytes).data(), bytes);
    return value;
  }

  [[noreturn]] void failDamaged() const { throw InputError("{}: a damaged .npz archive", file); }

  std::string file, data;
};

} // namespace

traces::ArrayFile openNpz(const std::filesystem::path &path) {
  auto archive = std::make_shared<ZipArchive>(path);
  traces::ArrayFile arrays;
  for (const ZipMember &member : archive->members)
    arrays.names.push_back(member.name.substr(0, member.name.rfind('.')));
  arrays.read = [archive](size_t index, traces::TensorStorage &storage, int64_t maxBytes) {
    return archive->read(archive->members[index], storage, maxBytes);
  };
  return arrays;
}

} // namespace tlasim::runtime
