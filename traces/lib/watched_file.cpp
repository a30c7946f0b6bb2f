// The group /watched of a trace.

#include "hdf5_file.h"
#include "support/error.h"
#include "trace_description.h"
#include "trace_format.h"
#include "traces/watched.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tlasim::traces {
namespace {

int64_t integerAt(const Json &entry, const char *key) { return integerOf(entry.at(key), key); }

std::vector<int64_t> integersAt(const Json &entry, const char *key) {
  std::vector<int64_t> numbers;
  for (const Json &number : entry.at(key).get_ref<const Json::array_t &>())
    numbers.push_back(integerOf(number, key));
  return numbers;
}

WatchedVariable parseWatchedVariable(const Json &entry) {
  std::optional<isa::DType> type = parseEnum<isa::DType>(entry.at("dtype").get<std::string>());
  if (!type)
    throw InputError("a variable has an unknown dtype");
  const Json &memory = entry.at("memory");
  return {entry.at("name"),
          entry.at("file"),
          integerAt(entry, "line"),
          entry.at("kind"),
          *type,
          memory.is_null() ? "" : memory.get<std::string>(),
          entry.at("loops")};
}

WatchedValue parseWatchedValue(const Json &entry, const Watched &watched) {
  WatchedValue value{integerAt(entry, "variable"),
                     entry.at("core"),
                     integerAt(entry, "block"),
                     integerAt(entry, "sub_block"),
                     entry.at("thread").is_null() ? WatchedValue::kNoThread
                                                  : integerAt(entry, "thread"),
                     integerAt(entry, "iteration"),
                     integersAt(entry, "loops"),
                     integersAt(entry, "shape"),
                     integerAt(entry, "offset")};
  if (value.variable < 0 || value.variable >= std::ssize(watched.variables) ||
      value.loops.size() != watched.variables[value.variable].loops.size())
    throw InputError("a value does not match any variable");
  std::optional<int64_t> bytes =
      arrayBytes(value.shape, isa::bytesOf(arrayType(watched.variables[value.variable].type)));
  if (!bytes || value.offset < 0 || *bytes > std::ssize(watched.data) - value.offset)
    throw InputError("a value lies outside /watched/data");
  // Or else a small file could stand for any number of elements.
  if (!watched.values.empty() &&
      value.offset <
          watched.values.back().offset + std::ssize(watched.bytesOf(watched.values.back())))
    throw InputError("a value starts before the end of the one before it");
  return value;
}

} // namespace

void addWatched(const std::filesystem::path &trace, const Watched &watched) {
  std::string index = dump(indexOf(watched));
  hdf5::Reader plain(trace, kTraceFormat);
  hdf5::Writer::write(trace, kTraceFormat, {}, [&](hdf5::Writer &file) {
    for (const char *name : {"events", "run"})
      file.copy(plain.root(), file.root(), name);
    hdf5::Handle group = file.group(file.root(), "watched");
    file.checkedBytes(group, "index", std::as_bytes(std::span(index)));
    file.checkedBytes(group, "data", watched.data);
  });
}

Watched readWatched(const std::filesystem::path &trace) {
  hdf5::Reader file(trace, kTraceFormat);
  Watched watched;
  if (!file.has(file.root(), "watched"))
    return watched;
  hdf5::Handle group = file.group(file.root(), "watched");
  TensorStorage storage;
  std::span<std::byte> text = file.bytes(group, "index", storage);
  std::span<std::byte> data = file.bytes(group, "data", storage);
  watched.data.assign(data.begin(), data.end());
  try {
    std::string_view characters(reinterpret_cast<const char *>(text.data()), text.size());
    Json index = parseJson(characters);
    for (const Json &entry : index.at("variables"))
      watched.variables.push_back(parseWatchedVariable(entry));
    for (const Json &entry : index.at("values"))
      watched.values.push_back(parseWatchedValue(entry, watched));
    index.at("notes").get_to(watched.notes);
  } catch (const Json::exception &error) {
    file.failDamaged(fmt::format("/watched/index: {}", error.what()));
  } catch (const InputError &error) {
    file.failDamaged(fmt::format("/watched/index: {}", error.what()));
  }
  return watched;
}

} // namespace tlasim::traces
