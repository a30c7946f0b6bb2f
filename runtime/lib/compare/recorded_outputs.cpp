#include "compare/pairing.h"
#include "npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

namespace tlasim::runtime {
namespace {

constexpr std::string_view kTimeName = "time_us";

/// Allows for 4-bit elements that are stored as doubles, and lets a modest array of the wrong shape
/// be refused for its shape.
int64_t mostBytesFor(size_t tensorBytes) {
  constexpr int64_t kWidening = 16, kModest = int64_t{256} << 20;
  return static_cast<int64_t>(tensorBytes) * kWidening + kModest;
}

/// Goes by the content, since names are often wrong.
traces::ArrayFile openArrayFile(const std::string &path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored))
    throw InputError("{}: cannot read: not a regular file", path);
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw InputError("{}: cannot read: {}", path, std::strerror(errno));
  std::string start(4, '\0');
  stream.read(start.data(), std::ssize(start));
  if (start.starts_with("PK"))
    return openNpz(path);
  if (start == "\x89HDF")
    return traces::openOutputs(path);
  if (start != "\x93NUM")
    throw InputError("{}: not an HDF5, .npz or .npy file", path);
  return {
      {std::filesystem::path(path).stem()},
      [path](size_t, traces::TensorStorage &storage, int64_t) { return readNpy(path, storage); }};
}

/// For each argument, the index of its array. A lone array of another name is the lone output.
std::vector<std::optional<size_t>> matchArrays(const isa::Kernel &kernel,
                                               const std::vector<std::string> &names,
                                               std::vector<std::string> &notes) {
  const std::vector<isa::Argument> &arguments = kernel.arguments;
  std::vector<std::optional<size_t>> matches(arguments.size());
  std::vector<size_t> strangers;
  for (size_t index = 0; index < names.size(); ++index) {
    auto argument = std::ranges::find(arguments, names[index], &isa::Argument::name);
    if (argument != arguments.end() && argument->isTensor && argument->bytesPerBlock == 0)
      matches[argument - arguments.begin()] = index;
    else if (argument == arguments.end() && names[index] != kTimeName)
      strangers.push_back(index);
  }
  size_t output = std::ranges::find_if(arguments, isOutput) - arguments.begin();
  if (std::ranges::count_if(arguments, isOutput) == 1 && strangers.size() == 1 &&
      !matches[output]) {
    matches[output] = strangers.front();
    notes.push_back(fmt::format("the array '{}' is taken for '{}', the only output",
                                names[strangers.front()], arguments[output].name));
    return matches;
  }
  for (size_t index : strangers)
    notes.push_back(fmt::format("the array '{}' is no argument, and is left out", names[index]));
  return matches;
}

void takeTime(const traces::ArrayFile &file, const std::string &path, RecordedOutputs &recorded) {
  auto name = std::ranges::find(file.names, kTimeName);
  if (name == file.names.end())
    return;
  traces::TensorStorage scratch;
  std::string shownAs = fmt::format("{}: {}", path, kTimeName);
  double time =
      onlyNumberOf(file.read(name - file.names.begin(), scratch, mostBytesFor(0)), shownAs);
  if (!std::isfinite(time) || time <= 0)
    throw InputError("{}: expected a time above 0, got {}", shownAs, time);
  recorded.timeUs = time;
}

} // namespace

bool isOutput(const isa::Argument &argument) {
  return argument.isTensor && !argument.readOnly && argument.bytesPerBlock == 0;
}

Expectation expectationFrom(size_t argument, const LaunchArgument &tensor, std::string source,
                            traces::TensorStorage &storage) {
  traces::Array array = traces::arrayOf(tensor, storage);
  if (!isa::isFloat(tensor.type))
    array.kind = isa::isSigned(tensor.type) ? 'i' : 'u';
  else if (tensor.type == isa::DType::f16 || tensor.type == isa::DType::f32)
    array.kind = 'f';
  return {argument, std::move(array), std::move(source)};
}

RecordedOutputs readRecordedOutputs(const std::string &path, const isa::Kernel &kernel,
                                    const Launch &launch, traces::TensorStorage &storage) {
  traces::ArrayFile file = openArrayFile(path);
  RecordedOutputs recorded;
  if (file.run) {
    if (file.run->inputChecksum != traces::inputChecksum(launch))
      throw InputError("{}: was recorded with other inputs; give the case that it was made with",
                       path);
    recorded.device = file.run->device;
    recorded.timeUs = file.run->timeUs;
  }
  if (std::ranges::count(kernel.arguments, kTimeName, &isa::Argument::name) == 0)
    takeTime(file, path, recorded);

  std::vector<std::optional<size_t>> matches = matchArrays(kernel, file.names, recorded.notes);
  std::vector<std::string_view> missing;
  for (size_t i = 0; i < matches.size(); ++i) {
    if (std::optional<size_t> index = matches[i])
      recorded.expectations.push_back(
          {i, file.read(*index, storage, mostBytesFor(launch.arguments[i].data.size())), path});
    else if (isOutput(kernel.arguments[i]))
      missing.push_back(kernel.arguments[i].name);
  }
  if (!missing.empty() && std::ssize(missing) == std::ranges::count_if(kernel.arguments, isOutput))
    throw InputError("{}: holds the arrays ({}), but none of the outputs of '{}' ({})", path,
                     fmt::join(file.names, ", "), kernel.name, fmt::join(missing, ", "));
  if (recorded.expectations.empty())
    throw InputError("{}: holds no tensor of '{}'", path, kernel.name);
  for (std::string_view name : missing)
    recorded.notes.push_back(
        fmt::format("the output '{}' is not compared: {} lacks it", name, path));
  return recorded;
}

} // namespace tlasim::runtime
