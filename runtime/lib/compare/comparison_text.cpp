#include "describe.h"
#include "runtime/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tlasim::runtime {
namespace {

constexpr size_t kShownItems = 8, kShownStretches = 12;

template <class T> std::span<const T> firstFew(const std::vector<T> &items, size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

std::string numberText(isa::DType type, long double value) {
  if (!isa::isFloat(type) && value == std::floor(value))
    return fmt::format("{:.0f}", value);
  auto real = static_cast<double>(value);
  return std::isnan(real)                   ? "nan"
         : static_cast<float>(real) == real ? fmt::format("{}", static_cast<float>(real))
                                            : fmt::format("{:.9g}", real);
}

std::string lineText(const traces::SourceLine &line) {
  return line.file.empty() ? "an unknown line" : fmt::format("{}:{}", line.file, line.line);
}

std::string binText(size_t bin) {
  if (bin >= kUlpBins.size())
    return bin == kUlpBins.size() ? fmt::format("over {}", kUlpBins.back()) : "NaN or infinity";
  int64_t low = bin == 0 ? 0 : kUlpBins[bin - 1] + 1;
  return low == kUlpBins[bin] ? std::to_string(low) : fmt::format("{}-{}", low, kUlpBins[bin]);
}

std::string toleranceText(const Tolerance &allowed) {
  std::vector<std::string> parts;
  if (allowed.rtol > 0 || allowed.atol > 0)
    parts.push_back(fmt::format("rtol {:.3g}, atol {:.3g}", allowed.rtol, allowed.atol));
  if (allowed.ulp > 0)
    parts.push_back(fmt::format("{} ulp", allowed.ulp));
  return parts.empty() ? "exact" : fmt::format("{}", fmt::join(parts, ", or "));
}

std::string spreadText(const Spread &spread) {
  std::vector<std::string> parts;
  int64_t shown = 0;
  for (const Stretch &stretch : firstFew(spread.stretches, kShownStretches)) {
    parts.push_back(stretch.first == stretch.last
                        ? std::to_string(stretch.first)
                        : fmt::format("{}-{}", stretch.first, stretch.last));
    shown += stretch.last - stretch.first + 1;
  }
  return fmt::format("{}{} ({} of {})", fmt::join(parts, ", "),
                     shown < spread.affected ? ", ..." : "", spread.affected, spread.extent);
}

/// As NumPy's slices, if the tile is a box.
std::string extentText(const TileMismatches &tile) {
  std::vector<std::string> slices;
  int64_t volume = 1;
  for (size_t axis = 0; axis < tile.first.size(); ++axis) {
    int64_t first = tile.first[axis], last = tile.last[axis];
    volume *= std::max<int64_t>(last - first + 1, 0);
    slices.push_back(first == last ? std::to_string(first) : fmt::format("{}:{}", first, last + 1));
  }
  if (volume < tile.elements)
    return fmt::format("[{}] to [{}]", fmt::join(tile.first, ", "), fmt::join(tile.last, ", "));
  return fmt::format("[{}]", fmt::join(slices, ", "));
}

/// The share of a cell's elements that are mismatches.
double cellShare(const TensorComparison &tensor, int64_t down, int64_t across) {
  const MismatchMap &map = tensor.map;
  int64_t width = tensor.columns.extent, top = down * map.cellRows, left = across * map.cellColumns;
  int64_t rows = std::min(map.cellRows, tensor.rows.extent - top);
  int64_t columns = std::min(map.cellColumns, width - left);
  // The last row of a flat array may be short.
  int64_t inLastRow =
      std::clamp<int64_t>(tensor.elements - (top + rows - 1) * width - left, 0, columns);
  return static_cast<double>(map.cells[down][across]) /
         static_cast<double>(std::max<int64_t>((rows - 1) * columns + inLastRow, 1));
}

class TensorText {
public:
  TensorText(const TensorComparison &tensor, std::string_view ours, std::string_view theirs)
      : tensor(tensor), ours(ours), theirs(theirs) {}

  std::string format() {
    text = fmt::format("{}: {} {}: {} ({})\n", tensor.name, nameOf(tensor.type),
                       describeNumbers(tensor.shape), verdict(), toleranceText(tensor.tolerance));
    for (const Difference &difference : firstFew(tensor.first, kShownItems))
      add("first", differenceText(difference));
    if (tensor.largest && tensor.mismatches != 1)
      add("largest", differenceText(*tensor.largest));
    addHistogram();
    if (tensor.mismatches == 0)
      return text;
    add("rows", spreadText(tensor.rows));
    if (tensor.columns.extent > tensor.lanes.extent)
      add("columns", spreadText(tensor.columns));
    add("lanes", spreadText(tensor.lanes));
    addTiles();
    addLines();
    addMap();
    return text;
  }

private:
  void add(std::string_view label, std::string_view line) {
    text += fmt::format("  {:<8} {}\n", label == lastLabel ? "" : label, line);
    lastLabel = label;
  }

  std::string verdict() const {
    if (tensor.mismatches == 0)
      return fmt::format("all {} elements agree", tensor.elements);
    return fmt::format("{} of {} elements differ{}", tensor.mismatches, tensor.elements,
                       tensor.mismatches == 1 ? "s" : "");
  }

  std::string differenceText(const Difference &difference) const {
    return fmt::format("{}[{}]: {} {}, {} {}{}", tensor.name, fmt::join(difference.index, ", "),
                       ours, numberText(tensor.type, difference.got), theirs,
                       numberText(tensor.type, difference.expected),
                       difference.ulp ? fmt::format(" ({} ulp)", *difference.ulp) : "");
  }

  void addHistogram() {
    for (size_t bin = 0; bin < tensor.histogram.size(); ++bin)
      if (tensor.histogram[bin] > 0)
        add("ulp", fmt::format("{:<15} {:>10}", binText(bin), tensor.histogram[bin]));
  }

  void addTiles() {
    for (const TileMismatches &tile : firstFew(tensor.tiles, kShownItems)) {
      std::string head = fmt::format("{}: {}", extentText(tile), tile.mismatches);
      if (tile.writer)
        add("tiles", fmt::format("{} of {} wrong, written at {} {}", head, tile.elements,
                                 lineText(*tile.writer), tile.writer->note));
      else
        add("tiles", head + (tensor.knowsWriters ? " wrong, never written" : " wrong"));
    }
    if (int64_t more = tensor.tileCount - static_cast<int64_t>(kShownItems); more > 0)
      add("tiles", fmt::format("and {} more", more));
  }

  void addLines() {
    auto addSource = [&](const traces::SourceLine &line) {
      if (!line.text.empty())
        add("lines", fmt::format("{:>6} | {}", line.line, line.text));
    };
    for (const LineMismatches &group : firstFew(tensor.lines, kShownItems)) {
      add("lines",
          fmt::format("{} last wrote {} of them, on {}{}", lineText(group.line), group.mismatches,
                      fmt::join(firstFew(group.cores, kShownItems), ", "),
                      group.cores.size() > kShownItems
                          ? fmt::format(" and {} more", group.cores.size() - kShownItems)
                          : ""));
      addSource(group.line);
      for (const traces::SourceLine &caller : group.line.callers) {
        add("lines", "called from " + lineText(caller));
        addSource(caller);
      }
    }
  }

  void addMap() {
    const MismatchMap &map = tensor.map;
    add("map", fmt::format("a mark is {} x {} elements: . right, x some wrong, # all wrong",
                           map.cellRows, map.cellColumns));
    for (int64_t down = 0; down < std::ssize(map.cells); ++down) {
      text += fmt::format("  {:>8} ", down * map.cellRows);
      for (int64_t across = 0; across < std::ssize(map.cells[down]); ++across) {
        double share = cellShare(tensor, down, across);
        text += share == 0 ? '.' : share < 1 ? 'x' : '#';
      }
      text += '\n';
    }
  }

  const TensorComparison &tensor;
  std::string_view ours, theirs, lastLabel;
  std::string text;
};

constexpr int64_t kCellPixels = 12, kLeftPixels = 72, kPicturePixels = 860;

std::string xmlText(std::string_view text) {
  std::string escaped;
  for (char c : text)
    escaped += c == '<'                              ? "&lt;"
               : c == '>'                            ? "&gt;"
               : c == '&'                            ? "&amp;"
               : static_cast<unsigned char>(c) < ' ' ? " "
                                                     : std::string(1, c);
  return escaped;
}

std::string drawMapRow(const TensorComparison &tensor, int64_t down, int64_t y) {
  const MismatchMap &map = tensor.map;
  std::string svg = fmt::format(R"(<text x="{}" y="{}" text-anchor="end" font-size="10">{}</text>)",
                                kLeftPixels - 4, y + kCellPixels - 2, down * map.cellRows);
  for (int64_t across = 0; across < std::ssize(map.cells[down]); ++across) {
    double share = cellShare(tensor, down, across);
    svg += fmt::format(R"(<rect x="{0}" y="{1}" width="{2}" height="{2}" )",
                       kLeftPixels + across * kCellPixels, y, kCellPixels - 1);
    svg += share == 0
               ? R"(fill="#e4e8ec"/>)"
               : fmt::format(R"(fill="#c0201c" fill-opacity="{:.2f}"><title>{} wrong, from row {} )"
                             "and column {}</title></rect>",
                             0.45 + 0.55 * share, map.cells[down][across], down * map.cellRows,
                             across * map.cellColumns);
  }
  return svg + '\n';
}

} // namespace

std::string formatComparison(const Comparison &comparison, std::string_view ours,
                             std::string_view theirs) {
  std::string text;
  for (const TensorComparison &tensor : comparison.tensors)
    text += TensorText(tensor, ours, theirs).format();
  return text;
}

std::string drawComparison(const Comparison &comparison) {
  std::string body;
  int64_t y = 0;
  for (const TensorComparison &tensor : comparison.tensors) {
    const MismatchMap &map = tensor.map;
    y += 2 * kCellPixels;
    body += fmt::format(
        "<text x=\"4\" y=\"{}\">{} {}: {} of {} wrong{}</text>\n", y - kCellPixels / 2,
        xmlText(tensor.name), describeNumbers(tensor.shape), tensor.mismatches, tensor.elements,
        map.cells.empty() ? ""
                          : fmt::format("; a square is {} x {}", map.cellRows, map.cellColumns));
    for (int64_t down = 0; down < std::ssize(map.cells); ++down, y += kCellPixels)
      body += drawMapRow(tensor, down, y);
  }
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" )"
                     R"(font-family="monospace" font-size="13">)"
                     R"(<rect width="100%" height="100%" fill="white"/>)"
                     "\n{}</svg>\n",
                     kPicturePixels, y + kCellPixels, body);
}

} // namespace tlasim::runtime
