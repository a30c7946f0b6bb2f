#include "runtime/compare.h"
#include "runtime/times.h"
#include "traces/finding_json.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace tlasim::runtime {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no NaN and no infinity, so those are strings.
Json numberJson(isa::DType type, long double value) {
  if (!std::isfinite(value))
    return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
  if (isa::isFloat(type) || value != std::floor(value) || value < -0x1p63L || value >= 0x1p64L)
    return static_cast<double>(value);
  return value < 0 ? Json(static_cast<int64_t>(value)) : Json(static_cast<uint64_t>(value));
}

template <class T> Json orNull(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}

Json writerJson(const std::optional<traces::FindingLocation> &writer) {
  return writer ? traces::toJson(*writer) : Json();
}

Json differenceJson(isa::DType type, const Difference &difference) {
  return {{"index", difference.index},
          {"got", numberJson(type, difference.got)},
          {"expected", numberJson(type, difference.expected)},
          {"ulp", orNull(difference.ulp)}};
}

Json histogramJson(const TensorComparison &tensor) {
  Json bins = Json::array();
  if (!isa::isFloat(tensor.type))
    return bins;
  for (size_t bin = 0; bin <= kUlpBins.size(); ++bin)
    bins.push_back({{"from", bin == 0 ? 0 : kUlpBins[bin - 1] + 1},
                    {"to", bin < kUlpBins.size() ? Json(kUlpBins[bin]) : Json()},
                    {"count", tensor.histogram[bin]}});
  return bins;
}

Json spreadJson(const Spread &spread) {
  Json stretches = Json::array();
  for (const Stretch &stretch : spread.stretches)
    stretches.push_back(
        {{"first", stretch.first}, {"last", stretch.last}, {"mismatches", stretch.mismatches}});
  return {{"extent", spread.extent}, {"affected", spread.affected}, {"stretches", stretches}};
}

Json groupsJson(const TensorComparison &tensor) {
  Json first = Json::array(), tiles = Json::array(), lines = Json::array();
  for (const Difference &difference : tensor.first) {
    first.push_back(differenceJson(tensor.type, difference));
    first.back()["writer"] = writerJson(difference.writer);
  }
  for (const TileMismatches &tile : tensor.tiles)
    tiles.push_back({{"first", tile.first},
                     {"last", tile.last},
                     {"mismatches", tile.mismatches},
                     {"writer", writerJson(tile.writer)}});
  for (const LineMismatches &group : tensor.lines) {
    Json line = traces::toJson(group.line);
    for (const char *ofOneWrite : {"note", "core", "block", "iterations"})
      line.erase(ofOneWrite);
    line.update({{"mismatches", group.mismatches}, {"tiles", group.tiles}, {"cores", group.cores}});
    lines.push_back(std::move(line));
  }
  return {{"first", first},
          {"never_written", tensor.knowsWriters ? Json(tensor.neverWritten) : Json()},
          {"tile_count", tensor.tileCount},
          {"tiles", tiles},
          {"lines", lines},
          {"rows", spreadJson(tensor.rows)},
          {"columns", spreadJson(tensor.columns)},
          {"lanes", spreadJson(tensor.lanes)},
          {"map",
           {{"cell_rows", tensor.map.cellRows},
            {"cell_columns", tensor.map.cellColumns},
            {"cells", tensor.map.cells}}}};
}

} // namespace

Json toJson(const Comparison &comparison) {
  Json tensors = Json::array();
  for (const TensorComparison &tensor : comparison.tensors) {
    const Tolerance &allowed = tensor.tolerance;
    tensors.push_back(
        {{"name", tensor.name},
         {"dtype", nameOf(tensor.type)},
         {"shape", tensor.shape},
         {"elements", tensor.elements},
         {"mismatches", tensor.mismatches},
         {"tolerance", {{"rtol", allowed.rtol}, {"atol", allowed.atol}, {"ulp", allowed.ulp}}},
         {"ulp_histogram", histogramJson(tensor)},
         {"not_finite", tensor.histogram.back()},
         {"largest", tensor.largest ? differenceJson(tensor.type, *tensor.largest) : Json()}});
    tensors.back().update(groupsJson(tensor));
  }
  return tensors;
}

Json toJson(std::span<const TimeRow> rows) {
  Json times = Json::array();
  for (const TimeRow &row : rows)
    times.push_back({{"what", row.what},
                     {"source", row.source},
                     {"simulated_us", row.simulatedUs},
                     {"measured_us", row.measuredUs},
                     {"error", orNull(row.error())}});
  return times;
}

} // namespace tlasim::runtime
