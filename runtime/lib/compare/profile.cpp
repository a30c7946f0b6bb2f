#include "compare/csv.h"
#include "runtime/times.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace tlasim::runtime {
namespace {

namespace fs = std::filesystem;
using isa::FunctionKind;
using isa::Pipe;

struct TimeColumn {
  std::string_view key;
  std::optional<Pipe> pipe;
  FunctionKind core{};
};

/// As `msprof op` heads them; the summary of plain `msprof` says "mac" for "cube".
constexpr TimeColumn kTimeColumns[] = {{"taskduration"},
                                       {"aicscalartime", Pipe::S, FunctionKind::cube},
                                       {"aicmte1time", Pipe::MTE1, FunctionKind::cube},
                                       {"aicmte2time", Pipe::MTE2, FunctionKind::cube},
                                       {"aiccubetime", Pipe::M, FunctionKind::cube},
                                       {"aicmactime", Pipe::M, FunctionKind::cube},
                                       {"aicfixpipetime", Pipe::FIX, FunctionKind::cube},
                                       {"aivscalartime", Pipe::S, FunctionKind::vector},
                                       {"aivmte2time", Pipe::MTE2, FunctionKind::vector},
                                       {"aivmte3time", Pipe::MTE3, FunctionKind::vector},
                                       {"aivvectime", Pipe::V, FunctionKind::vector}};

constexpr std::pair<std::string_view, double> kMicrosecondsPerUnit[] = {
    {"", 1}, {"us", 1}, {"ns", 1e-3}, {"ms", 1e3}, {"s", 1e6}};

/// The factor to microseconds, if the key is that column's.
std::optional<double> unitOf(const TimeColumn &column, std::string_view key) {
  if (key.starts_with(column.key))
    for (auto [unit, factor] : kMicrosecondsPerUnit)
      if (key.substr(column.key.size()) == unit)
        return factor;
  return std::nullopt;
}

bool isTimeKey(std::string_view key) {
  return std::ranges::any_of(kTimeColumns,
                             [&](const TimeColumn &each) { return unitOf(each, key).has_value(); });
}

std::optional<size_t> columnNamed(const CsvTable &table, std::string_view key) {
  auto found = std::ranges::find(table.keys, key);
  return found == table.keys.end() ? std::nullopt
                                   : std::optional<size_t>(found - table.keys.begin());
}

/// A summary lists every kernel of a program. The profiler may add to a name, as in `k_mix_aic`.
void keepRowsOf(const isa::Kernel &kernel, CsvTable &table, Profile &profile) {
  std::optional<size_t> column = columnNamed(table, "opname");
  if (!column)
    return;
  std::set<std::string> names;
  for (const CsvTable::Row &row : table.rows)
    names.insert(row.cells[*column]);
  std::vector<std::string> fitting;
  for (const std::string &name : names)
    if (names.contains(kernel.name) ? name == kernel.name
                                    : name.find(kernel.name) != std::string::npos)
      fitting.push_back(name);
  if (fitting.size() == 1)
    std::erase_if(table.rows, [&](const auto &row) { return row.cells[*column] != fitting[0]; });
  else if (names.size() > 1)
    throw InputError("{}: cannot tell which of its kernels ({}) is '{}'; keep only its rows",
                     table.path, fmt::join(names, ", "), kernel.name);
  else if (names.size() == 1)
    profile.notes.push_back(
        fmt::format("{} profiles '{}', not '{}'", table.path, *names.begin(), kernel.name));
}

void checkProfiledBlocks(const CsvTable &table, int64_t blockCount, Profile &profile) {
  std::optional<size_t> column = columnNamed(table, "blockdim");
  if (!column || table.rows.empty())
    return;
  std::optional<double> blocks = table.number(table.rows.front(), *column);
  if (blocks && *blocks != static_cast<double>(blockCount))
    profile.notes.push_back(fmt::format("{} profiles {} blocks, but this launch has {}", table.path,
                                        *blocks, blockCount));
}

/// The mean of rows that are blocks, or the median of rows that are launches.
std::optional<double> typicalValue(const CsvTable &table, size_t column, bool rowsAreBlocks) {
  std::vector<double> values;
  for (const CsvTable::Row &row : table.rows)
    if (std::optional<double> value = table.number(row, column)) {
      if (*value < 0)
        table.fail(row, column, "is a negative time");
      // In any unit. Beyond these, a sum or a ratio of times could overflow.
      if (*value > 1e18 || (*value > 0 && *value < 1e-18))
        table.fail(row, column, "is no time that a kernel takes");
      values.push_back(*value);
    }
  if (values.empty())
    return std::nullopt;
  std::ranges::sort(values);
  if (rowsAreBlocks)
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  return std::midpoint(values[values.size() / 2], values[(values.size() - 1) / 2]);
}

void readProfileTable(const std::string &path, const isa::Kernel &kernel, int64_t blockCount,
                      Profile &profile) {
  CsvTable table(path, isTimeKey);
  if (table.keys.empty())
    throw InputError("{}: has no column such as 'Task Duration(us)' or 'aiv_vec_time(us)'; give "
                     "the profiler's OpBasicInfo.csv, PipeUtilization.csv or op_summary.csv",
                     path);
  keepRowsOf(kernel, table, profile);
  checkProfiledBlocks(table, blockCount, profile);
  bool rowsAreBlocks = !columnNamed(table, "opname") && !columnNamed(table, "taskdurationus");
  size_t before = profile.times.size();
  for (const TimeColumn &wanted : kTimeColumns)
    for (size_t column = 0, seen = 0; column < table.keys.size(); ++column) {
      std::optional<double> unit = unitOf(wanted, table.keys[column]);
      if (!unit)
        continue;
      if (++seen > 1)
        throw InputError("{}: column {} repeats an earlier one", path, column + 1);
      if (std::optional<double> value = typicalValue(table, column, rowsAreBlocks && wanted.pipe))
        profile.times.push_back(
            {wanted.pipe, wanted.core, *value * *unit, rowsAreBlocks, fs::path(path).filename()});
    }
  if (profile.times.size() == before)
    throw InputError("{}: holds no times under its header", path);
}

std::vector<std::string> tablesIn(const std::string &folder) {
  std::vector<std::string> tables;
  for (std::string_view stem : {"OpBasicInfo", "PipeUtilization", "op_summary"}) {
    std::set<std::string> found;
    for (const fs::directory_entry &entry : fs::recursive_directory_iterator(folder))
      if (entry.path().filename().string().starts_with(stem) && entry.path().extension() == ".csv")
        found.insert(entry.path());
    if (found.size() > 1)
      throw InputError("{}: holds several runs ({}); give the folder or the files of one", folder,
                       fmt::join(found, ", "));
    tables.insert(tables.end(), found.begin(), found.end());
  }
  if (tables.empty())
    throw InputError("{}: holds no OpBasicInfo.csv, PipeUtilization.csv or op_summary.csv", folder);
  return tables;
}

} // namespace

Profile readProfile(std::span<const std::string> paths, const isa::Kernel &kernel,
                    int64_t blockCount) {
  Profile profile;
  for (const std::string &path : paths) {
    std::error_code ignored;
    for (const std::string &table :
         fs::is_directory(path, ignored) ? tablesIn(path) : std::vector{path})
      readProfileTable(table, kernel, blockCount, profile);
  }
  return profile;
}

} // namespace tlasim::runtime
