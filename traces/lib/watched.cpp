// Watched values as text and JSON.

#include "traces/watched.h"

#include "isa/number.h"
#include "isa/scalar.h"
#include "support/arithmetic.h"
#include "trace_description.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>

namespace tlasim::traces {
namespace {

/// The elements of one value.
class WatchedElements {
public:
  WatchedElements(const Watched &watched, const WatchedValue &value)
      : type(arrayType(watched.variables[value.variable].type)), bytes(watched.bytesOf(value)) {}

  /// Exact, even for 64-bit integers.
  long double number(int64_t index) const {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[index * isa::bytesOf(type)], isa::bytesOf(type));
    if (isa::isFloat(type))
      return isa::decodeFloat(type, bits);
    if (isa::isSigned(type))
      return isa::toRegister(type, bits);
    return bits;
  }

  std::string text(long double number) const {
    if (std::isnan(number))
      return "nan";
    return isa::isFloat(type) ? fmt::format("{:.6g}", static_cast<double>(number))
                              : fmt::format("{:.0f}", number);
  }

  Json json(int64_t index) const {
    long double value = number(index);
    if (!std::isfinite(value))
      return text(value);
    if (isa::isFloat(type))
      return static_cast<double>(value);
    if (type == isa::DType::i1)
      return value != 0;
    return value < 0 ? Json(static_cast<int64_t>(value)) : Json(static_cast<uint64_t>(value));
  }

private:
  isa::DType type;
  std::span<const std::byte> bytes;
};

std::string describeOccasion(const WatchedVariable &variable, const WatchedValue &value) {
  std::string text = fmt::format("block {}, {}", value.block, value.core);
  if (value.thread != WatchedValue::kNoThread)
    text += fmt::format(", thread {}", value.thread);
  text += fmt::format(", iteration {}", value.iteration);
  for (size_t i = 0; i < value.loops.size(); ++i)
    text += fmt::format(", {}={}", variable.loops[i], value.loops[i]);
  return text;
}

std::string describePosition(const std::vector<int64_t> &shape, int64_t index) {
  std::vector<int64_t> position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return shape.empty() ? "" : fmt::format(", at [{}]", fmt::join(position, ", "));
}

/// Of the values of one variable.
class WatchedSummary {
public:
  explicit WatchedSummary(const Watched &watched) : watched(watched) {}

  void add(const WatchedValue &value) {
    first = first != nullptr ? first : &value;
    ++count;
    shapes.insert(value.shape);
    WatchedElements elements(watched, value);
    for (int64_t i = 0, end = value.count(); i < end; ++i) {
      long double number = elements.number(i);
      if (std::isfinite(number)) {
        least = std::min(least.value_or(number), number);
        most = std::max(most.value_or(number), number);
      } else if (Oddity &oddity = std::isnan(number) ? nans : infinities; oddity.count++ == 0) {
        oddity.first = describeOccasion(watched.variables[value.variable], value) +
                       describePosition(value.shape, i);
      }
    }
  }

  std::string text() const {
    constexpr int64_t kShownElements = 8;
    const WatchedVariable &variable = watched.variables[first->variable];
    WatchedElements elements(watched, *first);
    std::string text = fmt::format(
        "{}:{} {}: {} {} {}{}{}{}", std::filesystem::path(variable.file).filename().string(),
        variable.line, variable.name, count, nameOf(variable.type), variable.kind,
        count == 1 ? "" : "s", variable.memory.empty() ? "" : " in " + variable.memory,
        describeShapes());
    if (least && most)
      text += fmt::format(", min {}, max {}", elements.text(*least), elements.text(*most));
    if (isa::isFloat(variable.type))
      text += fmt::format(", {} NaN, {} inf", nans.count, infinities.count);
    text += fmt::format("\n  {}:", describeOccasion(variable, *first));
    for (int64_t i = 0; i < std::min(first->count(), kShownElements); ++i)
      text += " " + elements.text(elements.number(i));
    text += first->count() > kShownElements ? " ...\n" : first->count() == 0 ? " empty\n" : "\n";
    for (const auto &[name, oddity] : {std::pair{"NaN", &nans}, std::pair{"inf", &infinities}})
      if (oddity->count > 0)
        text += fmt::format("  first {}: {}\n", name, oddity->first);
    return text;
  }

private:
  struct Oddity {
    int64_t count = 0;
    std::string first;
  };

  std::string describeShapes() const {
    constexpr size_t kShownShapes = 3;
    std::string text;
    size_t shown = 0;
    for (const std::vector<int64_t> &shape : shapes) {
      if (shown == kShownShapes)
        return text + " or others";
      if (!shape.empty())
        text += fmt::format("{}{}", shown++ == 0 ? " of " : " or ", fmt::join(shape, "x"));
    }
    return text;
  }

  const Watched &watched;
  const WatchedValue *first = nullptr;
  int64_t count = 0;
  std::set<std::vector<int64_t>, std::greater<>> shapes;
  std::optional<long double> least, most;
  Oddity nans, infinities;
};

Json describeVariable(const WatchedVariable &variable) {
  return {{"name", variable.name},
          {"file", variable.file},
          {"line", variable.line},
          {"kind", variable.kind},
          {"dtype", nameOf(variable.type)},
          {"array_dtype", arrayTypeName(variable.type)},
          {"memory", variable.memory.empty() ? Json() : Json(variable.memory)},
          {"loops", variable.loops}};
}

Json describeValue(const WatchedValue &value) {
  return {{"block", value.block},
          {"core", value.core},
          {"sub_block", value.subBlock},
          {"thread", value.thread == WatchedValue::kNoThread ? Json() : Json(value.thread)},
          {"iteration", value.iteration},
          {"shape", value.shape}};
}

} // namespace

int64_t WatchedValue::count() const {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::span<const std::byte> Watched::bytesOf(const WatchedValue &value) const {
  return std::span(data).subspan(
      value.offset, isa::bytesOf(arrayType(variables[value.variable].type), value.count()));
}

void Watched::add(WatchedValue value, std::span<const std::byte> bytes) {
  data.resize(roundUp(std::ssize(data), sizeof(int64_t)));
  value.offset = std::ssize(data);
  data.insert(data.end(), bytes.begin(), bytes.end());
  values.push_back(std::move(value));
}

std::string arrayTypeName(isa::DType type) {
  if (type == isa::DType::i1)
    return "bool";
  const char *stem = isa::isFloat(type) ? "float" : isa::isSigned(type) ? "int" : "uint";
  return fmt::format("{}{}", stem, isa::bitsOf(arrayType(type)));
}

std::string formatWatched(const Watched &watched, std::span<const size_t> chosen) {
  std::map<int64_t, WatchedSummary> summaries;
  for (size_t index : chosen) {
    const WatchedValue &value = watched.values.at(index);
    summaries.try_emplace(value.variable, watched).first->second.add(value);
  }
  std::string text;
  for (const auto &[variable, summary] : summaries)
    text += summary.text();
  for (const std::string &note : watched.notes)
    text += fmt::format("note: {}\n", note);
  return text;
}

std::string formatWatched(const Watched &watched) {
  std::vector<size_t> all(watched.values.size());
  std::iota(all.begin(), all.end(), 0);
  return formatWatched(watched, all);
}

Json indexOf(const Watched &watched) {
  Json variables = Json::array(), values = Json::array();
  for (const WatchedVariable &variable : watched.variables)
    variables.push_back(describeVariable(variable));
  for (const WatchedValue &value : watched.values)
    values.emplace_back(describeValue(value))
        .update({{"variable", value.variable}, {"loops", value.loops}, {"offset", value.offset}});
  return {
      {"variables", std::move(variables)}, {"values", std::move(values)}, {"notes", watched.notes}};
}

Json toJson(const Watched &watched) {
  Json values = Json::array();
  for (const WatchedValue &value : watched.values) {
    const WatchedVariable &variable = watched.variables[value.variable];
    Json &entry = values.emplace_back(describeVariable(variable));
    entry.update(describeValue(value));
    entry["loops"] = Json::object();
    for (size_t i = 0; i < value.loops.size(); ++i)
      entry["loops"][variable.loops[i]] = value.loops[i];
    Json &list = entry["elements"] = Json::array();
    WatchedElements elements(watched, value);
    for (int64_t i = 0, end = value.count(); i < end; ++i)
      list.push_back(elements.json(i));
  }
  return {{"values", std::move(values)}, {"notes", watched.notes}};
}

} // namespace tlasim::traces
