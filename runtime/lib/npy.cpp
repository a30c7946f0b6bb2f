#include "npy.h"

#include "describe.h"
#include "support/error.h"
#include "support/input_file.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <functional>

namespace tlasim::runtime {
namespace {

namespace fs = std::filesystem;
using traces::Array;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int kNewestVersion = 3;
constexpr uint32_t kMaxHeaderBytes = 1 << 20;
constexpr size_t kMaxArrayRank = 64;

struct Header {
  std::optional<std::string> descr;
  std::optional<bool> fortranOrder;
  std::optional<std::vector<int64_t>> shape;
};

/// Reads the Python dictionary that describes an array.
class HeaderParser {
public:
  HeaderParser(std::string_view text, const std::string &file) : rest(text), file(file) {}

  Header parse() {
    Header header;
    expect("{");
    while (!accept("}")) {
      parseEntry(header);
      accept(",");
    }
    if (!header.descr || !header.fortranOrder || !header.shape)
      fail("'descr', 'fortran_order' and 'shape'");
    return header;
  }

private:
  void parseEntry(Header &header) {
    std::string key = parseString();
    expect(":");
    if (key == "descr" && accept("["))
      throw InputError("{}: holds records with fields, not numbers", file);
    if (key == "descr") {
      header.descr = parseString();
    } else if (key == "shape") {
      header.shape = parseShape();
    } else if (key == "fortran_order") {
      header.fortranOrder = accept("True");
      if (!*header.fortranOrder)
        expect("False");
    } else {
      fail("only the keys 'descr', 'fortran_order' and 'shape'");
    }
  }

  std::string parseString() {
    char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    size_t end = rest.find(quote);
    if (quote == '\0' || end == std::string_view::npos)
      fail("a string");
    std::string text(rest.substr(0, end));
    rest.remove_prefix(end + 1);
    return text;
  }

  std::vector<int64_t> parseShape() {
    std::vector<int64_t> shape;
    expect("(");
    while (!accept(")")) {
      int64_t extent = 0;
      auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), extent);
      if (error != std::errc{} || extent < 0 || shape.size() == kMaxArrayRank)
        fail("a shape");
      shape.push_back(extent);
      rest.remove_prefix(end - rest.data());
      accept("L"); // Python 2's long
      if (accept(")"))
        break;
      expect(",");
    }
    return shape;
  }

  bool accept(std::string_view token) {
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t\r\n")));
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail(fmt::format("'{}'", token));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw InputError("{}: damaged .npy header: expected {}", file, expected);
  }

  std::string_view rest;
  const std::string &file;
};

class NpyReader {
public:
  /// Gives fewer bytes only at the end.
  using Source = std::function<size_t(void *target, size_t bytes)>;

  NpyReader(Source source, std::string file, std::optional<int64_t> size)
      : file(std::move(file)), source(std::move(source)), size(size) {}

  Array read(traces::TensorStorage &storage) {
    Header header = HeaderParser(readHeaderText(), file).parse();
    Array array = describedArray(*header.descr);
    array.shape = *header.shape;
    int64_t bytes = dataBytes(array);
    array.data = storage.allocate(bytes, file);
    if (*header.fortranOrder && array.shape.size() > 1 && bytes > 0)
      readFortranOrder(array);
    else
      readExactly(array.data.data(), bytes);
    if (header.descr->starts_with('>'))
      for (auto item = array.data.begin(); item != array.data.end(); item += array.itemBytes)
        std::reverse(item, item + array.itemBytes);
    return array;
  }

private:
  std::string readHeaderText() {
    std::string magic(kMagic.size(), '\0');
    magic.resize(readSome(magic.data(), kMagic.size()));
    if (!kMagic.starts_with(magic))
      throw InputError("{}: not a .npy file{}", file,
                       magic.starts_with("PK") ? ", but an archive; use numpy.save" : "");
    uint8_t version[2] = {};
    readExactly(version, sizeof version);
    if (version[0] < 1 || version[0] > kNewestVersion)
      throw InputError("{}: its .npy version is {}, but this release reads 1 to {}", file,
                       version[0], kNewestVersion);
    uint32_t length = 0;
    readExactly(&length, version[0] == 1 ? 2 : 4);
    if (length > kMaxHeaderBytes)
      throw InputError("{}: damaged .npy header: it claims {} bytes", file, length);
    std::string text(length, '\0');
    readExactly(text.data(), length);
    return text;
  }

  Array describedArray(std::string_view descr) const {
    std::string_view type = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    if (type.size() != 2 || std::string_view("biufV").find(type[0]) == std::string_view::npos ||
        std::string_view("1248").find(type[1]) == std::string_view::npos)
      throw InputError("{}: holds elements of type '{}', which no kernel takes", file, descr);
    return {type[0], type[1] - '0'};
  }

  int64_t dataBytes(const Array &array) const {
    std::optional<int64_t> bytes = traces::arrayBytes(array.shape, array.itemBytes);
    if (!bytes)
      throw InputError("{}: damaged .npy header: no array has the shape {}", file,
                       describeNumbers(array.shape));
    if (int64_t left = size.value_or(0) - position; size && left < *bytes)
      throw InputError("{}: truncated: shape {} of {} needs {} bytes of data, but it holds {}",
                       file, describeNumbers(array.shape), array.typeName(), *bytes, left);
    return *bytes;
  }

  void readFortranOrder(const Array &array) {
    traces::TensorStorage scratch;
    std::span<std::byte> stored = scratch.allocate(std::ssize(array.data), file);
    readExactly(stored.data(), std::ssize(stored));
    // Fortran's strides, walked in C's order. Strides count items, so any type will do.
    isa::Layout layout =
        isa::packedLayout(isa::LayoutTag::ColumnMajor, isa::DType::u8, array.shape);
    layout.tag = isa::LayoutTag::RowMajor;
    traces::gather(layout, array.itemBytes, stored, array.data);
  }

  int64_t readSome(void *target, int64_t bytes) {
    auto count = static_cast<int64_t>(source(target, bytes));
    position += count;
    return count;
  }

  void readExactly(void *target, int64_t bytes) {
    if (readSome(target, bytes) != bytes)
      throw InputError("{}: truncated: it ends after {} bytes", file, position);
  }

  std::string file;
  Source source;
  std::optional<int64_t> size;
  int64_t position = 0;
};

} // namespace

Array readNpy(const fs::path &path, traces::TensorStorage &storage) {
  InputFile file(path);
  return NpyReader(std::bind_front(&InputFile::read, &file), path.string(), file.size())
      .read(storage);
}

Array parseNpy(std::span<std::byte> content, const std::string &shownAs,
               traces::TensorStorage &storage) {
  auto take = [rest = content](void *target, size_t bytes) mutable {
    bytes = std::min(bytes, rest.size());
    std::ranges::copy(rest.first(bytes), static_cast<std::byte *>(target));
    rest = rest.subspan(bytes);
    return bytes;
  };
  return NpyReader(take, shownAs, std::ssize(content)).read(storage);
}

} // namespace tlasim::runtime
