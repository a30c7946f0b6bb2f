#include "compare/csv.h"

#include "support/error.h"
#include "support/file.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace tlasim::runtime {
namespace {

using Row = CsvTable::Row;

constexpr size_t kMaxCsvBytes = size_t{1} << 28;
constexpr std::string_view kDigits = "0123456789";

void replaceEvery(std::string &text, std::string_view old, std::string_view with) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(old, done)) != std::string::npos; done = at + old.size())
    result.append(text, done, at - done).append(with);
  text = result.append(text, done);
}

/// Surrogates stay as they are, since only names could hold them.
std::string fromUtf16(std::string_view bytes, bool isBigEndian) {
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned unit = static_cast<uint8_t>(bytes[at + (isBigEndian ? 0 : 1)]) << 8 |
                    static_cast<uint8_t>(bytes[at + (isBigEndian ? 1 : 0)]);
    if (unit >= 0x800)
      text += static_cast<char>(0xE0 | unit >> 12);
    if (unit >= 0x80)
      text += static_cast<char>(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3F) : 0xC0 | unit >> 6);
    text += static_cast<char>(unit >= 0x80 ? 0x80 | (unit & 0x3F) : unit);
  }
  return text;
}

std::string readCsvText(const std::string &path) {
  std::string text = readFile(path, kMaxCsvBytes);
  if (text.starts_with("PK\3\4") || text.starts_with("\xD0\xCF\x11\xE0"))
    throw InputError("{}: a workbook or an archive; save the sheet as CSV", path);
  bool isBigEndian = text.starts_with("\xFE\xFF") || text.starts_with('\0');
  if (isBigEndian || text.starts_with("\xFF\xFE") || (text.size() > 1 && text[1] == '\0'))
    text = fromUtf16(text, isBigEndian);
  if (text.find('\0') != std::string::npos)
    throw InputError("{}: not a text file", path);
  for (std::string_view invisible : {"\uFEFF", "\u200B", "\x1A"})
    replaceEvery(text, invisible, "");
  for (std::string_view space : {"\u00A0", "\u202F"})
    replaceEvery(text, space, " ");
  for (std::string_view micro : {"\u00B5s", "\u03BCs", "\xB5s"})
    replaceEvery(text, micro, "us");
  for (std::string_view lineEnd : {"\r\n", "\r"})
    replaceEvery(text, lineEnd, "\n");
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlank)));
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

struct SplitText {
  std::vector<Row> rows;
  bool endsInQuotes = false;
};

SplitText splitRows(std::string_view text, char delimiter) {
  SplitText split{{{1, {""}}}};
  int64_t line = 1;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    std::string &cell = split.rows.back().cells.back();
    line += c == '\n' ? 1 : 0;
    if (split.endsInQuotes && text.substr(at, 2) == "\"\"")
      cell += text[++at];
    else if (c == '"' && (split.endsInQuotes || trimmed(cell).empty()))
      split.endsInQuotes = !split.endsInQuotes;
    else if (split.endsInQuotes || (c != delimiter && c != '\n'))
      cell += c;
    else if (c == delimiter)
      split.rows.back().cells.emplace_back();
    else
      split.rows.push_back({line, {""}});
  }
  for (Row &row : split.rows)
    for (std::string &cell : row.cells)
      cell = std::string(trimmed(cell));
  return split;
}

std::string keyOf(std::string_view heading) {
  std::string key;
  for (char c : heading)
    if (c >= 'A' && c <= 'Z')
      key += static_cast<char>(c - 'A' + 'a');
    else if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'))
      key += c;
  return key;
}

bool isMissingValue(std::string_view cell) {
  constexpr std::array<std::string_view, 4> kWords{"na", "nan", "null", "none"};
  return cell.empty() || cell == "-" || std::ranges::count(kWords, keyOf(cell)) > 0;
}

bool isSummaryLabel(std::string_view cell) {
  constexpr std::array<std::string_view, 7> kWords{"total", "totals", "grandtotal", "sum",
                                                   "mean",  "avg",    "average"};
  return std::ranges::count(kWords, keyOf(cell)) > 0;
}

/// Whether this is digits, parted into threes by the mark.
bool isGrouped(std::string_view whole, char mark) {
  if (whole.size() < 5 || whole.size() % 4 == 0 || whole.front() == '0')
    return false;
  for (size_t at = 0; at < whole.size(); ++at)
    if ((whole.size() - at) % 4 == 0 ? whole[at] != mark
                                     : kDigits.find(whole[at]) == std::string_view::npos)
      return false;
  return true;
}

std::optional<double> parseDecimal(std::string_view cell, char decimalMark) {
  // A spreadsheet's ways to keep a number as text.
  if (cell.starts_with("=\"") && cell.ends_with('"') && cell.size() > 2)
    cell = cell.substr(2, cell.size() - 3);
  cell.remove_prefix(cell.starts_with('\'') || cell.starts_with('+') ? 1 : 0);
  size_t mark = std::min(cell.find(decimalMark), cell.size());
  std::string text(cell.substr(0, mark));
  for (char separator : {',', '.', ' ', '\''})
    if (isGrouped(text, separator))
      std::erase(text, separator);
  if (text.find('.') != std::string::npos)
    return std::nullopt;
  if (mark < cell.size())
    text.append(".").append(cell.substr(mark + 1));
  double value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

} // namespace

CsvTable::CsvTable(std::string file, const std::function<bool(std::string_view)> &isKnown)
    : path(std::move(file)) {
  std::string text = readCsvText(path);
  SplitText best;
  size_t header = 0;
  int64_t mostKnown = 0;
  auto knownCells = [&](const Row &row) {
    return std::ranges::count_if(row.cells, [&](const auto &cell) { return isKnown(keyOf(cell)); });
  };
  for (char delimiter : {',', ';', '\t', '|'}) {
    SplitText split = splitRows(text, delimiter);
    auto found = std::ranges::find_if(split.rows, knownCells);
    if (found != split.rows.end() && knownCells(*found) > mostKnown) {
      mostKnown = knownCells(*found);
      header = found - split.rows.begin();
      best = std::move(split);
    }
  }
  if (mostKnown == 0)
    return;
  if (best.endsInQuotes)
    throw InputError("{}:{}: a quote is never closed", path, best.rows.back().line);
  takeRows(std::move(best.rows), header);
  findDecimalMark();
}

void CsvTable::takeRows(std::vector<Row> all, size_t header) {
  auto isFilled = [](const std::string &cell) { return !cell.empty(); };
  auto filledWidth = [&](const std::vector<std::string> &cells) {
    return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), isFilled);
  };
  headings = all[header].cells;
  headings.resize(filledWidth(headings));
  for (const std::string &heading : headings)
    keys.push_back(keyOf(heading));
  for (Row &row : std::span(all).subspan(header + 1)) {
    auto first = std::ranges::find_if(row.cells, isFilled);
    if (first == row.cells.end() || isSummaryLabel(*first))
      continue;
    bool isNote = keys.size() > 1 && std::ranges::count_if(row.cells, isFilled) == 1 &&
                  first->find(' ') != std::string::npos;
    bool isComment = first->starts_with('#') && row.cells.size() != all[header].cells.size();
    if (isNote || isComment || row.cells == all[header].cells)
      continue;
    if (row.cells.size() < keys.size() || filledWidth(row.cells) > std::ssize(keys))
      throw InputError("{}:{}: the row has {} cells, but the header has {}", path, row.line,
                       row.cells.size(), keys.size());
    rows.push_back(std::move(row));
  }
}

void CsvTable::findDecimalMark() {
  bool point = false, comma = false;
  for (const Row &row : rows)
    for (const std::string &cell : row.cells) {
      bool withPoint = parseDecimal(cell, '.').has_value();
      bool withComma = parseDecimal(cell, ',').has_value();
      point |= withPoint && !withComma;
      comma |= withComma && !withPoint;
    }
  decimalMark = point == comma ? '\0' : point ? '.' : ',';
}

std::optional<double> CsvTable::number(const Row &row, size_t column) const {
  const std::string &cell = row.cells[column];
  if (isMissingValue(cell))
    return std::nullopt;
  std::optional<double> point = parseDecimal(cell, '.'), comma = parseDecimal(cell, ',');
  if (!point && !comma)
    fail(row, column, "is not a number");
  if (!point || !comma || point == comma)
    return point ? point : comma;
  // The profiler itself writes points.
  if (decimalMark == 0 && cell.find(',') != std::string::npos)
    fail(row, column, "may have a decimal or a thousands comma; save it with a decimal point");
  return decimalMark == ',' ? comma : point;
}

void CsvTable::fail(const Row &row, size_t column, std::string_view cause) const {
  throw InputError("{}:{}: '{}' under '{}' {}", path, row.line, row.cells[column], headings[column],
                   cause);
}

} // namespace tlasim::runtime
