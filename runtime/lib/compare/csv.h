#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tlasim::runtime {

/// A table as a program or a spreadsheet has saved it. Throws InputError, naming file and line.
class CsvTable {
public:
  struct Row {
    int64_t line = 0;
    std::vector<std::string> cells;
  };

  /// The header is the first row with a cell whose key `isKnown` takes. Without one, the table has
  /// no columns.
  CsvTable(std::string path, const std::function<bool(std::string_view key)> &isKnown);

  /// Empty for a blank cell, and for such as "NA".
  std::optional<double> number(const Row &row, size_t column) const;
  [[noreturn]] void fail(const Row &row, size_t column, std::string_view cause) const;

  const std::string path;
  /// Of each column: the letters and digits of its heading, in lower case.
  std::vector<std::string> keys;
  /// Without blank rows, notes, totals and repeats of the header. Each has a cell for each key.
  std::vector<Row> rows;

private:
  void takeRows(std::vector<Row> all, size_t header);
  void findDecimalMark();

  std::vector<std::string> headings;
  /// Zero if no number shows it.
  char decimalMark = 0;
};

} // namespace tlasim::runtime
