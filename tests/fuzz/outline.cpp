#include "outline.h"

#include "target.h"
#include "traces/lib/hdf5_file.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

namespace tlasim::fuzz {
namespace {

namespace hdf5 = traces::hdf5;
using hdf5::Handle;

constexpr hsize_t kMostElements = 1 << 14;
constexpr size_t kMostAxes = 9;

const std::map<std::string_view, hid_t> &numberTypes() {
  static const std::map<std::string_view, hid_t> types{
      {"i8", H5T_STD_I8LE},      {"i16", H5T_STD_I16LE},  {"i32", H5T_STD_I32LE},
      {"i64", H5T_STD_I64LE},    {"u8", H5T_STD_U8LE},    {"u16", H5T_STD_U16LE},
      {"u32", H5T_STD_U32LE},    {"u64", H5T_STD_U64LE},  {"i64be", H5T_STD_I64BE},
      {"f32be", H5T_IEEE_F32BE}, {"f32", H5T_IEEE_F32LE}, {"f64", H5T_IEEE_F64LE}};
  return types;
}

std::string_view takeUpTo(std::string_view &rest, std::string_view separator) {
  std::string_view head = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(head.size() + separator.size(), rest.size()));
  return head;
}

std::vector<int64_t> numbersIn(std::string_view text) {
  std::vector<int64_t> numbers;
  while (!text.empty())
    if (std::string_view word = takeUpTo(text, " "); !word.empty())
      std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
  return numbers;
}

/// The type, shape and bytes of an attribute or a dataset.
struct Content {
  Handle type;
  std::vector<hsize_t> extents;
  /// Empty if it stays unwritten.
  std::string bytes;

  Handle space() const {
    return Handle(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
  }
};

/// `text` must outlive the result, which may point to it.
Content contentFor(std::string_view type, std::string_view shape, const std::string &text) {
  std::vector<int64_t> extents = numbersIn(shape);
  extents.resize(std::min(extents.size(), kMostAxes));
  Content content{Handle(), {extents.begin(), extents.end()}};
  std::optional<int64_t> count = traces::arrayBytes(extents, 1);
  hsize_t written = count && static_cast<hsize_t>(*count) <= kMostElements ? *count : 0;
  if (!count)
    return content;
  if (type == "bytes" || type == "words") {
    std::vector<int64_t> words = numbersIn(type == "words" ? text : "");
    content.bytes = type == "bytes" ? text : std::string(8 * words.size(), '\0');
    std::ranges::replace(content.bytes, '\v', '\n');
    std::copy_n(reinterpret_cast<const char *>(words.data()), 8 * words.size(),
                content.bytes.begin());
    return {Handle(H5Tcopy(H5T_STD_U8LE)), {content.bytes.size()}, content.bytes};
  }
  if (type == "text" || type == "vartext") {
    const char *characters = text.c_str();
    std::string_view item =
        type == "text" ? std::string_view(characters, text.size() + 1)
                       : std::string_view(reinterpret_cast<char *>(&characters), sizeof characters);
    content.type = Handle(H5Tcopy(H5T_C_S1));
    H5Tset_size(content.type, type == "text" ? item.size() : H5T_VARIABLE);
    for (hsize_t i = 0; written <= kMostAxes && i < written; ++i)
      content.bytes += item;
  } else if (auto known = numberTypes().find(type); known != numberTypes().end()) {
    std::vector<int64_t> given = numbersIn(text), values(written);
    for (size_t i = 0; !given.empty() && i < values.size(); ++i)
      values[i] = given[i % given.size()];
    content.type = Handle(H5Tcopy(known->second));
    if (written > 0 && H5Tconvert(H5T_NATIVE_INT64, content.type, written, values.data(), nullptr,
                                  H5P_DEFAULT) >= 0)
      content.bytes.assign(reinterpret_cast<char *>(values.data()),
                           written * H5Tget_size(content.type));
  }
  return content;
}

void addAttribute(hid_t object, const char *name, const Content &content) {
  Handle attribute(
      H5Acreate2(object, name, content.type, content.space(), H5P_DEFAULT, H5P_DEFAULT));
  if (attribute >= 0)
    H5Awrite(attribute, content.type, content.bytes.data());
}

void addDataset(hid_t parent, const char *name, std::string_view role, const Content &content) {
  Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  if (role == "compact" && !content.bytes.empty())
    H5Pset_layout(creation, H5D_COMPACT);
  if (role == "deflated" && !content.bytes.empty()) {
    H5Pset_chunk(creation, static_cast<int>(content.extents.size()), content.extents.data());
    H5Pset_deflate(creation, 1);
  }
  Handle dataset(
      H5Dcreate2(parent, name, content.type, content.space(), H5P_DEFAULT, creation, H5P_DEFAULT));
  if (dataset >= 0 && role != "unwritten" && !content.bytes.empty())
    H5Dwrite(dataset, content.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, content.bytes.data());
  if (dataset >= 0 && H5Tequal(content.type, H5T_STD_U8LE) > 0) {
    std::string crc = std::to_string(hdf5::checksum(std::as_bytes(std::span(content.bytes))));
    addAttribute(dataset, hdf5::kChecksumName, contentFor("i64", "", crc));
  }
}

void addLine(hid_t file, std::string_view line) {
  std::string_view head = takeUpTo(line, " : "), role = takeUpTo(head, " ");
  std::string values(line), parentPath(takeUpTo(head, " ")), name(takeUpTo(head, " "));
  std::string_view type = takeUpTo(head, " ");
  Handle parent(H5Oopen(file, parentPath.c_str(), H5P_DEFAULT));
  if (parent < 0)
    return;
  if (role == "group") {
    Handle group(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  } else if (role == "softlink") {
    H5Lcreate_soft("/", parent, name.c_str(), H5P_DEFAULT, H5P_DEFAULT);
  } else if (role == "hardlink") {
    H5Lcreate_hard(file, "/", parent, name.c_str(), H5P_DEFAULT, H5P_DEFAULT);
  } else if (Content content = contentFor(type, head, values); content.type < 0) {
    return;
  } else if (role != "attribute") {
    addDataset(parent, name.c_str(), role, content);
  } else if (!content.bytes.empty() || std::ranges::count(content.extents, 0) > 0) {
    addAttribute(parent, name.c_str(), content);
  }
}

int attributeCount(hid_t object) {
  auto count = [](hid_t, const char *, const H5A_info_t *, void *total) {
    ++*static_cast<int *>(total);
    return herr_t{0};
  };
  int total = 0;
  H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, count, &total);
  return total;
}

using ReadAs = std::function<void(hid_t type, void *into)>;

std::string describeNumbers(hid_t type, hid_t space, const ReadAs &read, size_t most) {
  std::string text = H5Tget_class(type) != H5T_INTEGER
                         ? "f32"
                         : fmt::format("{}{}", H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i',
                                       8 * H5Tget_size(type));
  std::vector<hsize_t> extents(H5Sget_simple_extent_ndims(space));
  H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  for (hsize_t extent : extents)
    text += fmt::format(" {}", extent);
  text += " : ";
  std::vector<int64_t> values(H5Sget_simple_extent_npoints(space));
  if (!values.empty())
    read(H5T_NATIVE_INT64, values.data());
  for (size_t i = 0; i < std::min(values.size(), most); ++i)
    text += fmt::format("{} ", values[i]);
  return text;
}

std::string describeDataset(hid_t dataset, std::string_view name) {
  constexpr size_t kNumbersOfTensor = 4;
  Handle type(H5Dget_type(dataset)), space(H5Dget_space(dataset));
  ReadAs read = [&](hid_t as, void *into) {
    H5Dread(dataset, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, into);
  };
  std::string bytes(H5Sget_simple_extent_npoints(space), '\0');
  if (name == "run" || name == "index" || name == "chip_file") {
    read(H5T_STD_U8LE, bytes.data());
    std::ranges::replace(bytes, '\n', '\v');
    return "bytes : " + bytes;
  }
  if (name != "contents")
    return describeNumbers(type, space, read,
                           attributeCount(dataset) > 0 ? kNumbersOfTensor : SIZE_MAX);
  std::vector<int64_t> words(bytes.size() / 8);
  read(H5T_STD_U8LE, words.data());
  std::string text = "words : ";
  for (int64_t word : words)
    text += fmt::format("{} ", word);
  return text;
}

void describeAttributes(hid_t object, const std::string &path, std::string &outline) {
  for (int i = 0; i < attributeCount(object); ++i) {
    Handle attribute(
        H5Aopen_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_INC, i, H5P_DEFAULT, H5P_DEFAULT));
    std::string name(H5Aget_name(attribute, 0, nullptr), '\0');
    H5Aget_name(attribute, name.size() + 1, name.data());
    if (name == hdf5::kChecksumName)
      continue;
    Handle type(H5Aget_type(attribute)), space(H5Aget_space(attribute));
    ReadAs read = [&](hid_t as, void *into) { H5Aread(attribute, as, into); };
    std::string text(H5Tget_size(type), '\0');
    bool isText = H5Tget_class(type) == H5T_STRING;
    if (isText)
      read(type, text.data());
    outline += fmt::format("attribute {} {} {}\n", path, name,
                           isText ? "text : " + text.substr(0, text.find('\0'))
                                  : describeNumbers(type, space, read, SIZE_MAX));
  }
}

void describeObject(hid_t object, const std::string &path, std::string &outline) {
  describeAttributes(object, path, outline);
  H5G_info_t group{};
  if (H5Iget_type(object) == H5I_DATASET || H5Gget_info(object, &group) < 0)
    return;
  for (hsize_t i = 0; i < group.nlinks; ++i) {
    std::array<char, 256> name{};
    H5Lget_name_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_INC, i, name.data(), name.size(),
                       H5P_DEFAULT);
    Handle child(H5Oopen(object, name.data(), H5P_DEFAULT));
    outline += H5Iget_type(child) == H5I_DATASET
                   ? fmt::format("contiguous {} {} {}\n", path, name.data(),
                                 describeDataset(child, name.data()))
                   : fmt::format("group {} {}\n", path, name.data());
    describeObject(child, (path == "/" ? path : path + "/") + name.data(), outline);
  }
}

} // namespace

std::string outlineOf(const std::filesystem::path &file) {
  Handle access = hdf5::prepareFileAccess();
  Handle opened(H5Fopen(file.c_str(), H5F_ACC_RDONLY, access));
  require(opened >= 0, "a seed opens");
  std::string outline;
  describeObject(opened, "/", outline);
  return outline;
}

void writeOutlined(const std::filesystem::path &file, std::string_view outline) {
  Handle access = hdf5::prepareFileAccess();
  Handle created(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  require(created >= 0, "the temporary folder takes a file");
  while (!outline.empty())
    addLine(created, takeUpTo(outline, "\n"));
}

std::vector<std::string> outlineWords() {
  std::vector<std::string> words{"group",    "attribute", "contiguous", "compact",
                                 "deflated", "unwritten", "softlink",   "hardlink",
                                 "bytes",    "words",     "text",       "vartext"};
  for (const auto &[name, type] : numberTypes())
    words.emplace_back(name);
  return words;
}

} // namespace tlasim::fuzz
