#include "hdf5_file.h"
#include "support/error.h"
#include "support/file.h"
#include "support/memory.h"

#include <algorithm>
#include <cstring>

namespace tlasim::traces::hdf5 {

namespace fs = std::filesystem;

void Writer::write(const fs::path &path, const Format &format, const Poll &poll,
                   const std::function<void(Writer &)> &fill) {
  replaceFile(path, [&](const fs::path &temporary) {
    Writer writer(temporary, path.string(), poll);
    writer.setText(writer.root(), "format", format.name);
    writer.setInteger(writer.root(), "version", format.version);
    fill(writer);
    writer.finish();
  });
}

Writer::Writer(const fs::path &temporary, std::string shownAs, const Poll &poll)
    : shownAs(std::move(shownAs)), poll(poll), output(temporary) {
  Handle access = prepareFileAccess();
  check(output.serve(access));
  // The oldest encoding that has a checksum on all of its structure, and a small index of chunks.
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  Handle creation = creationProperties(H5P_FILE_CREATE);
  check(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  file = Handle(check(H5Fcreate(temporary.c_str(), H5F_ACC_TRUNC, creation, access)));
}

Handle Writer::creationProperties(hid_t kind) const {
  Handle properties(check(H5Pcreate(kind)));
  // Without time stamps, equal contents give equal files.
  check(H5Pset_obj_track_times(properties, false));
  return properties;
}

Handle Writer::group(hid_t parent, const std::string &name) {
  Handle creation = creationProperties(H5P_GROUP_CREATE);
  return Handle(check(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, creation, H5P_DEFAULT)));
}

void Writer::copy(hid_t from, hid_t parent, const char *name) {
  check(H5Ocopy(from, name, parent, name, H5P_DEFAULT, H5P_DEFAULT));
}

void Writer::setAttribute(hid_t object, const char *name, hid_t type, hid_t space,
                          const void *value) {
  Handle attribute(check(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT)));
  if (value != nullptr)
    check(H5Awrite(attribute, type, value));
}

void Writer::setInteger(hid_t object, const char *name, int64_t value) {
  setAttribute(object, name, H5T_NATIVE_INT64, Handle(H5Screate(H5S_SCALAR)), &value);
}

void Writer::setIntegers(hid_t object, const char *name, std::span<const int64_t> values) {
  hsize_t count = values.size();
  setAttribute(object, name, H5T_NATIVE_INT64, Handle(H5Screate_simple(1, &count, nullptr)),
               values.data());
}

void Writer::setText(hid_t object, const char *name, std::string_view text) {
  // Of fixed length, since HDF5 keeps other strings outside its checksums.
  std::string terminated(text);
  Handle type(check(H5Tcopy(H5T_C_S1)));
  check(H5Tset_size(type, terminated.size() + 1));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  setAttribute(object, name, type, Handle(H5Screate(H5S_SCALAR)), terminated.c_str());
}

Handle Writer::dataset(hid_t parent, const std::string &name, hid_t type,
                       std::span<const int64_t> shape, std::span<const std::byte> bytes) {
  std::vector<hsize_t> extents(shape.begin(), shape.end());
  Handle space(check(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr)));
  Handle link(check(H5Pcreate(H5P_LINK_CREATE)));
  check(H5Pset_char_encoding(link, H5T_CSET_UTF8));
  Handle creation = creationProperties(H5P_DATASET_CREATE);
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  Handle dataset(check(H5Dcreate2(parent, name.c_str(), type, space, link, creation, H5P_DEFAULT)));
  if (!bytes.empty())
    pending.emplace_back(H5Dget_offset(dataset), bytes);
  return dataset;
}

void Writer::checkedBytes(hid_t parent, const std::string &name, std::span<const std::byte> bytes) {
  auto size = static_cast<int64_t>(bytes.size());
  setInteger(dataset(parent, name, H5T_STD_U8LE, {&size, 1}, bytes), kChecksumName,
             checksum(bytes, poll));
}

Handle Writer::column(hid_t parent, const std::string &name, hid_t type, hsize_t chunkRows) {
  requireRoomFor(kWorkingBytes);
  hsize_t none = 0, unlimited = H5S_UNLIMITED;
  Handle space(check(H5Screate_simple(1, &none, &unlimited)));
  Handle creation = creationProperties(H5P_DATASET_CREATE);
  check(H5Pset_chunk(creation, 1, &chunkRows));
  check(H5Pset_shuffle(creation));
  check(H5Pset_deflate(creation, 1));
  return Handle(
      check(H5Dcreate2(parent, name.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT)));
}

void Writer::appendChunk(hid_t column, hsize_t firstRow, hsize_t rows, std::string_view chunk) {
  requireRoomFor(kWorkingBytes);
  hsize_t length = firstRow + rows;
  check(H5Dset_extent(column, &length));
  check(H5Dwrite_chunk(column, H5P_DEFAULT, 0, &firstRow, chunk.size(), chunk.data()));
}

void Writer::finish() {
  check(H5Fclose(file.release()));
  for (auto [offset, bytes] : pending)
    for (size_t at = 0; output.error == 0 && at < bytes.size(); at += kPieceBytes) {
      output.write(offset + at, bytes.subspan(at, std::min(kPieceBytes, bytes.size() - at)));
      if (poll)
        poll();
    }
  output.close();
  check(0);
}

hid_t Writer::check(hid_t status) const {
  if (status >= 0 && output.error == 0)
    return status;
  throw InputError("{}: cannot write: {}", shownAs,
                   output.error != 0 ? std::strerror(output.error) : lastError());
}

} // namespace tlasim::traces::hdf5
