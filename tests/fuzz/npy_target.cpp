// .npy and .npz files, as an --arg and as the outputs that tla-diff compares with.

#define ZLIB_CONST

#include "launches.h"
#include "runtime/lib/npy.h"
#include "target.h"

#include <zlib.h>

#include <algorithm>

namespace tlasim::fuzz {
namespace {

using isa::DType;
using isa::LayoutTag;

/// Of version 1: the magic, the version and the header's length.
constexpr size_t kNpyPrefixBytes = 10;

void appendNumber(std::string &bytes, uint64_t number, int size) {
  for (int i = 0; i < size; ++i)
    bytes += static_cast<char>(number >> 8 * i);
}

std::string npyOf(std::string_view header, std::string_view data, int version = 1) {
  std::string file = "\x93NUMPY";
  appendNumber(file, version, 2);
  appendNumber(file, header.size(), version == 1 ? 2 : 4);
  return file.append(header).append(data);
}

/// Without zlib's header and checksum.
std::string deflatedRaw(std::string_view content) {
  uLongf size = compressBound(content.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef *>(packed.data()), &size,
           reinterpret_cast<const Bytef *>(content.data()), content.size());
  return packed.substr(2, size - 6);
}

std::string npzOf(const std::vector<std::pair<std::string, std::string>> &members, bool deflates,
                  bool isZip64) {
  using Fields = std::initializer_list<std::pair<uint64_t, int>>;
  auto record = [](std::string bytes, Fields fields) {
    for (auto [number, size] : fields)
      appendNumber(bytes, number, size);
    return bytes;
  };
  auto narrow = [&](uint64_t number) { return std::pair(isZip64 ? UINT32_MAX : number, 4); };
  std::string file, directory;
  for (const auto &[name, content] : members) {
    std::string packed = deflates ? deflatedRaw(content) : content;
    uint64_t crc = crc32(0, reinterpret_cast<const Bytef *>(content.data()), content.size());
    std::string extra =
        record("", {{1, 2}, {24, 2}, {content.size(), 8}, {packed.size(), 8}, {file.size(), 8}});
    extra.resize(isZip64 ? extra.size() : 0);
    std::string shared = record("", {{45, 2},
                                     {0, 2},
                                     {deflates ? 8 : 0, 2},
                                     {0, 4},
                                     {crc, 4},
                                     narrow(packed.size()),
                                     narrow(content.size()),
                                     {name.size(), 2},
                                     {extra.size(), 2}});
    directory +=
        record(record("PK\1\2", {{45, 2}}) + shared, {{0, 8}, {0, 2}, narrow(file.size())});
    directory += name + extra;
    file.append("PK\3\4").append(shared).append(name).append(extra).append(packed);
  }
  uint64_t count = members.size(), start = file.size();
  file += directory;
  if (isZip64)
    file +=
        record(
            "PK\6\6",
            {{44, 8}, {0, 4}, {0, 8}, {count, 8}, {count, 8}, {directory.size(), 8}, {start, 8}}) +
        record("PK\6\7", {{0, 4}, {file.size(), 8}, {1, 4}});
  return file +
         record("PK\5\6",
                {{0, 4}, {count, 2}, {count, 2}, {directory.size(), 4}, narrow(start), {0, 2}});
}

DType likelyType(const traces::Array &array, Random &choices) {
  for (int tries = 0; tries < 100; ++tries)
    if (auto type = choices.anyOf<DType>();
        isa::bytesOf(type) == array.itemBytes &&
        (array.kind == 'V' || array.kind == nameOf(type).front() ||
         (array.kind == 'b' && type == DType::i1)))
      return type;
  return choices.anyOf<DType>();
}

/// A scalar, a tensor of any size, or one with a sample that may have gaps or fractals.
isa::Argument argumentFor(const traces::Array &array, bool hasSample, Random &choices) {
  isa::Argument argument{.name = "y", .type = likelyType(array, choices)};
  if (array.shape.empty() && !hasSample)
    return argument;
  argument.isTensor = true;
  auto tag = choices.oneOf({LayoutTag::RowMajor, LayoutTag::RowMajor, LayoutTag::ColumnMajor,
                            choices.anyOf<LayoutTag>()});
  std::vector<int64_t> origin = array.shape;
  origin.resize(isa::isLinear(tag) ? std::clamp<size_t>(origin.size(), 1, isa::kMaxRank) : 2, 1);
  if (tag == LayoutTag::ColumnMajor)
    std::ranges::reverse(origin);
  bool isSmall = traces::arrayBytes(origin, 1).value_or(INT64_MAX) < 4096 &&
                 std::ranges::count(origin, 0) == 0;
  if (!isSmall)
    std::ranges::fill(origin, 2);
  argument.layout = isa::packedLayout(tag, argument.type, origin, choices.oneIn(2));
  if (hasSample) {
    argument.sampleLayout = argument.layout;
    argument.sampleShape = choices.oneIn(2) ? array.shape : std::vector<int64_t>();
  }
  for (std::vector<int64_t> *numbers :
       {&argument.layout.shape, &argument.layout.stride, &argument.layout.origin})
    std::ranges::fill(*numbers, isa::kDynamic);
  return argument;
}

void compareWithSamples(const std::filesystem::path &file, const traces::Array &array,
                        Random &choices) {
  isa::Argument argument = argumentFor(array, true, choices);
  if (choices.oneIn(2))
    argument.type = choices.anyOf<DType>();
  isa::Kernel kernel = kernelOver({argument});
  if (std::optional<runtime::Inputs> inputs = smallInputs(kernel))
    runAgainst(file, kernel, *inputs);
}

void runNpy(std::string_view input) {
  Random choices = choicesFor(input);
  traces::TensorStorage storage;
  if (input.starts_with("PK")) {
    std::filesystem::path file = scratchFile("outputs.npz", input);
    traces::ArrayFile archive = runtime::openNpz(file);
    for (size_t i = 0; i < archive.names.size(); ++i)
      if (traces::Array array = archive.read(i, storage, 1 << 24); i == 0)
        accepts([&] { compareWithSamples(file, array, choices); });
    return;
  }
  std::filesystem::path file = scratchFile("y.npy", input);
  traces::Array array = runtime::readNpy(file, storage);
  if (choices.oneIn(3))
    return compareWithSamples(file, array, choices);
  isa::Kernel kernel = kernelOver({argumentFor(array, choices.oneIn(2), choices)});
  runtime::Inputs inputs =
      runtime::gatherInputs(kernel, "kernel.bin", {.arguments = {"y=" + file.string()}});
  runAgainst(file, kernel, inputs);
}

std::string mutateNpy(std::string input, Mutation &mutation) {
  if (input.starts_with("PK") || input.size() < kNpyPrefixBytes || mutation.oneIn(4))
    return mutation.bytes(std::move(input));
  if (mutation.oneIn(12))
    return npzOf({{mutation.oneOf({"y.npy", "arr_0.npy", "time_us.npy"}), input}},
                 mutation.oneIn(2), mutation.oneIn(2));
  size_t end = std::max(std::min(input.find('\n'), input.size() - 1) + 1, kNpyPrefixBytes);
  std::string data = input.substr(end);
  for (int64_t more = mutation.oneIn(4) ? mutation.below(512) : 0; more > 0; --more)
    data += static_cast<char>(mutation.bits());
  return npyOf(mutation.text(input.substr(kNpyPrefixBytes, end - kNpyPrefixBytes)), data);
}

std::vector<std::string> npySeeds() {
  Random random(1);
  std::string data;
  for (int i = 0; i < 32; ++i)
    appendNumber(data, random.bits(), 8);
  auto header = [](std::string_view type, std::string_view shape, bool isFortran = false) {
    return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                       isFortran ? "True" : "False", shape);
  };
  std::vector<std::string> seeds;
  for (const char *type : {"<f4", ">f2", "<f8", "|b1", "|i1", "<u2", ">i4", "<u8", "|V1", "<V2"})
    for (const char *shape : {"", "8,", "4, 8", "2L, 3L, 4L", "0, 3"})
      seeds.push_back(npyOf(header(type, shape, random.oneIn(3)), data, random.oneOf({1, 1, 2})));
  std::string matrix = npyOf(header("<f4", "4, 8"), data), time = npyOf(header("<f8", ""), data);
  for (bool deflates : {false, true})
    for (bool isZip64 : {false, true})
      seeds.push_back(npzOf({{"y.npy", matrix}, {"time_us.npy", time}}, deflates, isZip64));
  return seeds;
}

std::vector<std::string> npyWords() {
  return {"f1", "f2", "f4", "f8",   "b8",    "i2", "i8",     "u1",     "u4",     "V4",
          "V8", "O",  "c8", "True", "False", "[(", "PK\1\2", "PK\3\4", "PK\5\6", "PK\6\7"};
}

} // namespace

const Target kNpyTarget{"npy", runNpy, mutateNpy, npySeeds, npyWords};

} // namespace tlasim::fuzz
