#pragma once

#include "hdf5_output.h"
#include "traces/case.h"

#include <hdf5.h>

#include <utility>

/// What the project's HDF5 files share: a format name, a version, and errors that name the cause.
namespace tlasim::traces::hdf5 {

struct Format {
  std::string_view name;
  int64_t version;
};

/// Owns an identifier of any kind.
class Handle {
public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id(id) {}
  Handle(Handle &&other) noexcept : id(std::exchange(other.id, H5I_INVALID_HID)) {}
  Handle &operator=(Handle &&other) noexcept {
    std::swap(id, other.id);
    return *this;
  }
  ~Handle() {
    if (id >= 0)
      H5Idec_ref(id);
  }

  operator hid_t() const { return id; }
  hid_t release() { return std::exchange(id, H5I_INVALID_HID); }

private:
  hid_t id;
};

/// Readies the library for this thread, and gives the properties to open a file with.
Handle prepareFileAccess();

/// The library's own words for the last failure.
std::string lastError();

/// HDF5 lays the file out, and the datasets' bytes are then written past it. So a long write can
/// be interrupted.
class Writer {
public:
  /// Writes `path` whole or not at all.
  static void write(const std::filesystem::path &path, const Format &format, const Poll &poll,
                    const std::function<void(Writer &)> &fill);

  hid_t root() const { return file; }
  Handle group(hid_t parent, const std::string &name);
  /// With all that it holds, from another file.
  void copy(hid_t from, hid_t parent, const char *name);
  void setInteger(hid_t object, const char *name, int64_t value);
  void setIntegers(hid_t object, const char *name, std::span<const int64_t> values);
  void setText(hid_t object, const char *name, std::string_view text);
  /// `bytes` must stay as they are until `write` returns.
  Handle dataset(hid_t parent, const std::string &name, hid_t type, std::span<const int64_t> shape,
                 std::span<const std::byte> bytes);
  /// A dataset of bytes with their checksum, as Reader::bytes takes it.
  void checkedBytes(hid_t parent, const std::string &name, std::span<const std::byte> bytes);
  /// An empty list of numbers that grows by chunks.
  Handle column(hid_t parent, const std::string &name, hid_t type, hsize_t chunkRows);
  /// `chunk` is a whole chunk, shuffled and deflated, of which the first `rows` count.
  void appendChunk(hid_t column, hsize_t firstRow, hsize_t rows, std::string_view chunk);

private:
  Writer(const std::filesystem::path &temporary, std::string shownAs, const Poll &poll);
  Handle creationProperties(hid_t kind) const;
  void setAttribute(hid_t object, const char *name, hid_t type, hid_t space, const void *value);
  void finish();
  hid_t check(hid_t status) const;

  std::string shownAs;
  Poll poll;
  /// Before the handle, which writes as it closes.
  Output output;
  Handle file;
  std::vector<std::pair<haddr_t, std::span<const std::byte>>> pending;
};

/// Every call throws InputError, naming the file, for anything that is not as expected.
class Reader {
public:
  /// What becomes of a file that names no format, as those of other programs do.
  enum class Foreign : uint8_t { refused, taken };

  Reader(const std::filesystem::path &path, const Format &format,
         Foreign foreign = Foreign::refused);

  hid_t root() const { return file; }
  bool has(hid_t parent, const std::string &name) const;
  Handle group(hid_t parent, const std::string &name) const;
  int64_t childCount(hid_t group) const;
  /// Links and groups are left out.
  std::vector<std::string> datasetNames(hid_t group) const;
  /// One whose data lies in this file.
  Handle dataset(hid_t parent, const std::string &name) const;
  int64_t integer(hid_t object, const char *name) const;
  std::vector<int64_t> integers(hid_t object, const char *name) const;
  std::string text(hid_t object, const char *name) const;
  std::span<std::byte> bytes(hid_t parent, const std::string &name, TensorStorage &storage) const;
  /// Of a list of numbers of exactly this type.
  size_t rowsOf(hid_t parent, const std::string &name, hid_t type) const;
  std::vector<std::byte> column(hid_t parent, const std::string &name, hid_t type) const;

  [[noreturn]] void failDamaged(std::string_view cause) const;
  hid_t check(hid_t status) const;

private:
  void open();
  void requireChild(hid_t parent, const std::string &name) const;
  Handle attribute(hid_t object, const char *name, H5T_class_t typeClass) const;

  std::string path;
  Handle file;
  /// Nothing in the file can be larger, whatever its header claims.
  uint64_t fileBytes = 0;
};

/// CRC-32, as zlib and Python's zlib.crc32 give it.
int64_t checksum(std::span<const std::byte> bytes, const Poll &poll = {});

constexpr const char *kChecksumName = "crc32";
/// Long work polls after each such piece.
constexpr size_t kPieceBytes = 8 << 20;
/// The library may crash when an allocation fails, so it is given this much room to work in.
constexpr size_t kWorkingBytes = 8 << 20;

} // namespace tlasim::traces::hdf5
