#include "traces/case.h"

#include "hdf5_file.h"
#include "isa/scalar.h"
#include "support/error.h"
#include "traces/array.h"

#include <algorithm>
#include <cstring>

namespace tlasim::traces {
namespace {

using hdf5::Handle;
using Bytes = std::span<std::byte>;

constexpr hdf5::Format kFormat{"tla-sim case", 1};

constexpr std::pair<const char *, std::vector<int64_t> isa::Layout::*> kLayoutFields[] = {
    {"shape", &isa::Layout::shape},
    {"stride", &isa::Layout::stride},
    {"origin", &isa::Layout::origin},
    {"coord", &isa::Layout::coord}};

/// Numbers the buffers as arguments first use them, so that no host address shows in the file.
class CaseWriter {
public:
  CaseWriter(hdf5::Writer &file, const Launch &launch)
      : file(file), arguments(file.group(file.root(), "arguments")),
        bufferGroup(file.group(file.root(), "buffers")), buffers(findBuffers(launch.arguments)) {}

  void writeArgument(size_t index, const LaunchArgument &argument) {
    Handle group = file.group(arguments, std::to_string(index));
    file.setText(group, "name", argument.name);
    file.setText(group, "kind", argument.isTensor ? "tensor" : "scalar");
    file.setText(group, "dtype", nameOf(argument.type));
    if (!argument.isTensor)
      return file.setInteger(group, "bits", argument.scalar);
    file.setText(group, "layout", nameOf(argument.layout.tag));
    for (auto [name, field] : kLayoutFields)
      file.setIntegers(group, name, argument.layout.*field);
    file.setIntegers(group, "array_shape", argument.arrayShape);
    file.setInteger(group, "write_protected", argument.writeProtected ? 1 : 0);
    file.setInteger(group, "bytes", static_cast<int64_t>(argument.data.size()));
    if (!argument.data.empty())
      writePlace(group, argument.data);
  }

private:
  void writePlace(hid_t group, Bytes tensor) {
    Bytes buffer = buffers[bufferOf(buffers, tensor)];
    size_t number = std::ranges::find(written, buffer.data()) - written.begin();
    if (number == written.size()) {
      written.push_back(buffer.data());
      file.checkedBytes(bufferGroup, std::to_string(number), buffer);
    }
    file.setInteger(group, "buffer", static_cast<int64_t>(number));
    file.setInteger(group, "offset", tensor.data() - buffer.data());
  }

  hdf5::Writer &file;
  Handle arguments, bufferGroup;
  std::vector<Bytes> buffers;
  std::vector<const std::byte *> written;
};

template <NamedEnum E> E readEnum(const hdf5::Reader &file, hid_t object, const char *name) {
  std::string spelling = file.text(object, name);
  if (std::optional<E> value = parseEnum<E>(spelling))
    return *value;
  file.failDamaged(fmt::format("'{}' is not a known {}", spelling, name));
}

Bytes readPlace(const hdf5::Reader &file, hid_t group, const std::vector<Bytes> &buffers) {
  auto size = static_cast<size_t>(file.integer(group, "bytes"));
  if (size == 0)
    return {};
  auto buffer = static_cast<size_t>(file.integer(group, "buffer"));
  auto offset = static_cast<size_t>(file.integer(group, "offset"));
  if (buffer >= buffers.size() || offset > buffers[buffer].size() ||
      size > buffers[buffer].size() - offset)
    file.failDamaged(
        fmt::format("argument '{}' lies outside its buffer", file.text(group, "name")));
  return buffers[buffer].subspan(offset, size);
}

LaunchArgument readArgument(const hdf5::Reader &file, hid_t group,
                            const std::vector<Bytes> &buffers) {
  std::string kind = file.text(group, "kind");
  if (kind != "tensor" && kind != "scalar")
    file.failDamaged(fmt::format("'{}' is not a known kind of argument", kind));
  LaunchArgument argument{file.text(group, "name"), kind == "tensor",
                          readEnum<isa::DType>(file, group, "dtype")};
  if (!argument.isTensor) {
    argument.scalar = isa::toRegister(argument.type, file.integer(group, "bits"));
    return argument;
  }
  argument.layout.tag = readEnum<isa::LayoutTag>(file, group, "layout");
  for (auto [name, field] : kLayoutFields)
    argument.layout.*field = file.integers(group, name);
  argument.arrayShape = file.integers(group, "array_shape");
  argument.writeProtected = file.integer(group, "write_protected") != 0;
  argument.data = readPlace(file, group, buffers);
  return argument;
}

/// The numbers of one CachedRun in a file.
using RunRecord = std::array<int64_t, 5>;

std::vector<RunRecord> recordsOf(const std::vector<CachedRun> &runs) {
  std::vector<RunRecord> records;
  records.reserve(runs.size());
  for (const CachedRun &run : runs)
    records.push_back({run.argument, run.argument == CachedRun::kElsewhere ? 0 : run.offset,
                       run.bytes, run.recency, run.isDirty ? 1 : 0});
  return records;
}

void readL2(const hdf5::Reader &file, Launch &launch, TensorStorage &storage) {
  constexpr int64_t kMaxBytes = int64_t{1} << 40;
  Handle group = file.group(file.root(), "l2");
  launch.l2 = readEnum<L2State>(file, group, "state");
  if (!file.has(group, "contents"))
    return;
  Bytes bytes = file.bytes(group, "contents", storage);
  if (bytes.size() % sizeof(RunRecord) != 0)
    file.failDamaged("the contents of L2 end inside a run");
  for (size_t done = 0; done < bytes.size(); done += sizeof(RunRecord)) {
    RunRecord record{};
    std::memcpy(&record, &bytes[done], sizeof record);
    auto [argument, offset, size, recency, isDirty] = record;
    if (argument < CachedRun::kElsewhere || argument >= std::ssize(launch.arguments) ||
        offset < 0 || offset > kMaxBytes || size < 1 || size > kMaxBytes || recency < 0 ||
        recency > CachedRun::kMaxRecency)
      file.failDamaged("the contents of L2 are out of range");
    launch.l2Contents.push_back({argument, offset, size, recency, isDirty != 0});
  }
}

} // namespace

void writeCase(const std::filesystem::path &path, const Case &recorded, const Poll &poll) {
  std::vector<RunRecord> cached = recordsOf(recorded.launch.l2Contents);
  hdf5::Writer::write(path, kFormat, poll, [&](hdf5::Writer &file) {
    const Launch &launch = recorded.launch;
    file.setText(file.root(), "kernel", recorded.kernelName);
    file.setInteger(file.root(), "block_num", launch.blockCount);
    file.setInteger(file.root(), "dynamic_ub_bytes", launch.dynamicUbBytes);
    file.setText(file.root(), "chip", recorded.chipName);
    if (!recorded.chipFile.empty())
      file.checkedBytes(file.root(), "chip_file", std::as_bytes(std::span(recorded.chipFile)));
    if (launch.l2 != L2State::cold) {
      Handle l2 = file.group(file.root(), "l2");
      file.setText(l2, "state", nameOf(launch.l2));
      if (!cached.empty())
        file.checkedBytes(l2, "contents", std::as_bytes(std::span(cached)));
    }
    CaseWriter writer(file, launch);
    for (size_t index = 0; index < launch.arguments.size(); ++index)
      writer.writeArgument(index, launch.arguments[index]);
  });
}

Case readCase(const std::filesystem::path &path, TensorStorage &storage) {
  hdf5::Reader file(path, kFormat);
  Case recorded{file.text(file.root(), "kernel")};
  recorded.launch.blockCount = file.integer(file.root(), "block_num");
  recorded.launch.dynamicUbBytes = file.integer(file.root(), "dynamic_ub_bytes");
  recorded.chipName = file.text(file.root(), "chip");
  if (file.has(file.root(), "chip_file")) {
    Bytes text = file.bytes(file.root(), "chip_file", storage);
    recorded.chipFile.assign(reinterpret_cast<const char *>(text.data()), text.size());
  }

  std::vector<Bytes> buffers;
  Handle bufferGroup = file.group(file.root(), "buffers");
  for (int64_t index = 0, count = file.childCount(bufferGroup); index < count; ++index)
    buffers.push_back(file.bytes(bufferGroup, std::to_string(index), storage));
  Handle arguments = file.group(file.root(), "arguments");
  for (int64_t index = 0, count = file.childCount(arguments); index < count; ++index)
    recorded.launch.arguments.push_back(
        readArgument(file, file.group(arguments, std::to_string(index)), buffers));
  if (file.has(file.root(), "l2"))
    readL2(file, recorded.launch, storage);
  return recorded;
}

} // namespace tlasim::traces
