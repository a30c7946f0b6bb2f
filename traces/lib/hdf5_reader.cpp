#include "hdf5_file.h"
#include "support/error.h"
#include "support/memory.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

namespace tlasim::traces::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
/// Where the superblock, which tells the file's length, ends.
constexpr uint64_t kSuperblockBytes = 48;

std::string pathOf(hid_t parent, std::string_view child) {
  std::array<char, 256> name{};
  H5Iget_name(parent, name.data(), name.size());
  std::string_view folder = name.data();
  return fmt::format("{}/{}", folder == "/" ? "" : folder, child);
}

} // namespace

Reader::Reader(const fs::path &path, const Format &format, Foreign foreign) : path(path.string()) {
  open();
  if (check(H5Aexists(file, "format")) == 0) {
    if (foreign == Foreign::taken)
      return;
    throw InputError("{}: an HDF5 file, but not a {} file", this->path, format.name);
  }
  if (std::string name = text(file, "format"); name != format.name)
    throw InputError("{}: a {} file, not a {} file", this->path, name, format.name);
  int64_t version = integer(file, "version");
  if (version > format.version)
    throw InputError("{}: its version is {}, newer than this release reads ({}); update tla-sim",
                     this->path, version, format.version);
  if (version < 1)
    failDamaged(fmt::format("its version is {}", version));
}

void Reader::open() {
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_regular_file(path, error))
    throw InputError("{}: cannot read: not a regular file", path);
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw InputError("{}: cannot read: {}", path, std::strerror(errno));
  std::array<char, kSignature.size()> start{};
  stream.read(start.data(), start.size());
  if (!kSignature.starts_with({start.data(), static_cast<size_t>(stream.gcount())}))
    throw InputError("{}: not an HDF5 file", path);
  fileBytes = fs::file_size(path, error);

  Handle access = prepareFileAccess();
  file = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file >= 0)
    return;
  std::string cause = lastError();
  if (fileBytes < kSuperblockBytes || cause.starts_with("truncated"))
    throw InputError("{}: truncated: it ends after {} bytes", path, fileBytes);
  failDamaged(cause);
}

bool Reader::has(hid_t parent, const std::string &name) const {
  return check(H5Lexists(parent, name.c_str(), H5P_DEFAULT)) > 0;
}

void Reader::requireChild(hid_t parent, const std::string &name) const {
  if (!has(parent, name))
    failDamaged(fmt::format("{} is missing", pathOf(parent, name)));
  H5L_info_t link{};
  check(H5Lget_info(parent, name.c_str(), &link, H5P_DEFAULT));
  if (link.type != H5L_TYPE_HARD)
    failDamaged(fmt::format("{} is a link", pathOf(parent, name)));
}

Handle Reader::group(hid_t parent, const std::string &name) const {
  requireChild(parent, name);
  return Handle(check(H5Gopen2(parent, name.c_str(), H5P_DEFAULT)));
}

int64_t Reader::childCount(hid_t group) const {
  H5G_info_t info{};
  check(H5Gget_info(group, &info));
  return static_cast<int64_t>(info.nlinks);
}

std::vector<std::string> Reader::datasetNames(hid_t group) const {
  std::vector<std::string> names;
  for (int64_t index = 0, count = childCount(group); index < count; ++index) {
    auto getName = [&](char *name, size_t size) {
      return check(H5Lget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, index, name, size,
                                      H5P_DEFAULT));
    };
    std::string name(getName(nullptr, 0), '\0');
    getName(name.data(), name.size() + 1);
    H5L_info_t link{};
    check(H5Lget_info(group, name.c_str(), &link, H5P_DEFAULT));
    if (link.type == H5L_TYPE_HARD &&
        H5Iget_type(Handle(check(H5Oopen(group, name.c_str(), H5P_DEFAULT)))) == H5I_DATASET)
      names.push_back(std::move(name));
  }
  return names;
}

Handle Reader::dataset(hid_t parent, const std::string &name) const {
  requireChild(parent, name);
  Handle opened(check(H5Dopen2(parent, name.c_str(), H5P_DEFAULT)));
  Handle creation(check(H5Dget_create_plist(opened)));
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
    failDamaged(fmt::format("{} keeps its data in another file", pathOf(parent, name)));
  return opened;
}

Handle Reader::attribute(hid_t object, const char *name, H5T_class_t typeClass) const {
  if (check(H5Aexists(object, name)) == 0)
    failDamaged(fmt::format("the attribute {} is missing", pathOf(object, name)));
  Handle attribute(check(H5Aopen(object, name, H5P_DEFAULT)));
  Handle type(check(H5Aget_type(attribute)));
  Handle space(check(H5Aget_space(attribute)));
  auto count = static_cast<uint64_t>(check(H5Sget_simple_extent_npoints(space)));
  if (H5Tget_class(type) != typeClass || count > fileBytes || H5Tget_size(type) > fileBytes ||
      (typeClass == H5T_STRING && count != 1))
    failDamaged(fmt::format("the attribute {} must hold {}", pathOf(object, name),
                            typeClass == H5T_STRING ? "one string" : "integers"));
  return attribute;
}

std::vector<int64_t> Reader::integers(hid_t object, const char *name) const {
  Handle found = attribute(object, name, H5T_INTEGER);
  std::vector<int64_t> values(H5Sget_simple_extent_npoints(Handle(H5Aget_space(found))));
  if (!values.empty())
    check(H5Aread(found, H5T_NATIVE_INT64, values.data()));
  return values;
}

int64_t Reader::integer(hid_t object, const char *name) const {
  std::vector<int64_t> values = integers(object, name);
  if (values.size() != 1)
    failDamaged(fmt::format("the attribute {} must hold one integer", pathOf(object, name)));
  return values.front();
}

std::string Reader::text(hid_t object, const char *name) const {
  Handle found = attribute(object, name, H5T_STRING);
  Handle type(check(H5Aget_type(found)));
  if (H5Tis_variable_str(type) > 0) { // as h5py writes a str
    char *characters = nullptr;
    check(H5Aread(found, type, static_cast<void *>(&characters)));
    std::string text = characters == nullptr ? "" : characters;
    H5free_memory(characters);
    return text;
  }
  std::string text(H5Tget_size(type), '\0');
  check(H5Aread(found, type, text.data()));
  return text.substr(0, text.find('\0'));
}

std::span<std::byte> Reader::bytes(hid_t parent, const std::string &name,
                                   TensorStorage &storage) const {
  requireChild(parent, name);
  Handle dataset(check(H5Dopen2(parent, name.c_str(), H5P_DEFAULT)));
  Handle creation(check(H5Dget_create_plist(dataset)));
  if (H5Tequal(Handle(H5Dget_type(dataset)), H5T_STD_U8LE) <= 0 ||
      H5Pget_layout(creation) != H5D_CONTIGUOUS || H5Pget_external_count(creation) != 0)
    failDamaged(fmt::format("{} must be contiguous uint8 data", pathOf(parent, name)));
  int64_t size = check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
  if (static_cast<uint64_t>(size) > fileBytes)
    failDamaged(fmt::format("{} claims {} bytes, but the file has {}", pathOf(parent, name), size,
                            fileBytes));
  std::span<std::byte> data = storage.allocate(size, path);
  requireRoomFor(kWorkingBytes);
  check(H5Dread(dataset, H5T_STD_U8LE, H5S_ALL, H5S_ALL, H5P_DEFAULT, data.data()));
  if (checksum(data) != integer(dataset, kChecksumName))
    failDamaged(fmt::format("{} does not match its checksum", pathOf(parent, name)));
  return data;
}

size_t Reader::rowsOf(hid_t parent, const std::string &name, hid_t type) const {
  /// The most that deflate can pack.
  constexpr uint64_t kMaxCompression = 1032;
  requireChild(parent, name);
  Handle dataset(check(H5Dopen2(parent, name.c_str(), H5P_DEFAULT)));
  Handle creation(check(H5Dget_create_plist(dataset)));
  Handle space(check(H5Dget_space(dataset)));
  if (H5Tequal(Handle(H5Dget_type(dataset)), type) <= 0 || H5Sget_simple_extent_ndims(space) != 1 ||
      H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
    failDamaged(fmt::format("{} is not a list of the right type", pathOf(parent, name)));
  auto rows = static_cast<uint64_t>(check(H5Sget_simple_extent_npoints(space)));
  if (rows / kMaxCompression > std::min<uint64_t>(H5Dget_storage_size(dataset), fileBytes))
    failDamaged(fmt::format("{} claims {} rows, more than it holds", pathOf(parent, name), rows));
  return rows;
}

std::vector<std::byte> Reader::column(hid_t parent, const std::string &name, hid_t type) const {
  std::vector<std::byte> values(rowsOf(parent, name, type) * H5Tget_size(type));
  requireRoomFor(kWorkingBytes);
  Handle dataset(check(H5Dopen2(parent, name.c_str(), H5P_DEFAULT)));
  if (!values.empty())
    check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return values;
}

void Reader::failDamaged(std::string_view cause) const {
  throw InputError("{}: damaged or altered: {}", path, cause);
}

hid_t Reader::check(hid_t status) const {
  if (status < 0)
    failDamaged(lastError());
  return status;
}

} // namespace tlasim::traces::hdf5
