#pragma once

#include "isa/types.h"

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

/// The values that watched lines produced; docs/formats.md says how a trace holds them.
namespace tlasim::traces {

/// A variable or tile of one watched line.
struct WatchedVariable {
  std::string name, file;
  int64_t line = 0;
  /// "tile", "register", "mask" or "scalar".
  std::string kind;
  isa::DType type{};
  /// Empty unless it is a tile.
  std::string memory;
  /// The variables of the run-time loops around it, outermost first.
  std::vector<std::string> loops;

  bool operator==(const WatchedVariable &) const = default;
};

struct WatchedValue {
  static constexpr int64_t kNoThread = -1;

  int64_t variable = 0;
  std::string core;
  int64_t block = 0, subBlock = 0, thread = kNoThread;
  /// How many values of that name the line had given on this core or thread, in this block.
  int64_t iteration = 0;
  std::vector<int64_t> loops, shape;
  /// Where its elements start in Watched::data, in C order, as the variable's `arrayType`.
  int64_t offset = 0;

  int64_t count() const;
};

struct Watched {
  std::vector<WatchedVariable> variables;
  /// By line, block, core, thread and program order.
  std::vector<WatchedValue> values;
  std::vector<std::byte> data;
  /// What was left out, and what speaks against the values.
  std::vector<std::string> notes;

  bool empty() const { return variables.empty(); }
  std::span<const std::byte> bytesOf(const WatchedValue &value) const;
  /// Gives the value its offset.
  void add(WatchedValue value, std::span<const std::byte> bytes);
};

/// The floats that NumPy lacks are kept as f32, which is exact.
constexpr isa::DType arrayType(isa::DType type) {
  return isa::isFloat(type) && type != isa::DType::f16 ? isa::DType::f32 : type;
}
/// NumPy's name for that.
std::string arrayTypeName(isa::DType type);

/// A few lines for each variable among these values, and then the notes.
std::string formatWatched(const Watched &watched, std::span<const size_t> chosen);
std::string formatWatched(const Watched &watched);

/// All but the data, as a trace and a page hold it.
nlohmann::ordered_json indexOf(const Watched &watched);
/// Each value with its elements, as `--json` reports it.
nlohmann::ordered_json toJson(const Watched &watched);

/// Adds them to a trace.h5, whole or not at all.
void addWatched(const std::filesystem::path &trace, const Watched &watched);
/// Empty for a trace without any. Throws InputError, naming the file and the cause.
Watched readWatched(const std::filesystem::path &trace);

} // namespace tlasim::traces
