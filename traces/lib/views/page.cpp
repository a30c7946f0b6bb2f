// Fills the viewer's page with the data that traces/viewer/data.d.ts declares.

#include "analysis/analysis.h"
#include "deflate.h"
#include "traces/finding_json.h"
#include "views/page_template.h"
#include "views/slices.h"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace tlasim::traces {
namespace {

using Of = Slice::Of;

constexpr std::string_view kPlaceholder = "@DATA@";

std::string base64(std::string_view bytes) {
  namespace steps = boost::archive::iterators;
  using Encoder = steps::base64_from_binary<steps::transform_width<const char *, 6, 8>>;
  std::string text(Encoder(bytes.begin()), Encoder(bytes.end()));
  return text.append((4 - text.size() % 4) % 4, '=');
}

template <class Number> Json packAs(const char *type, std::span<const int64_t> values, bool delta) {
  std::vector<Number> narrow(values.begin(), values.end());
  return {{"type", type},
          {"delta", delta},
          {"data", base64(Deflater().deflated(std::as_bytes(std::span(narrow))))}};
}

Json pack(std::vector<int64_t> values, bool delta = false) {
  if (delta)
    std::adjacent_difference(values.begin(), values.end(), values.begin());
  int64_t least = 0, most = 0;
  for (int64_t value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  if (least == 0 && most <= UINT8_MAX)
    return packAs<uint8_t>("u8", values, delta);
  if (least == 0 && most <= UINT16_MAX)
    return packAs<uint16_t>("u16", values, delta);
  if (least >= INT32_MIN && most <= INT32_MAX)
    return packAs<int32_t>("i32", values, delta);
  return packAs<double>("f64", values, delta);
}

/// One trace's part of the page.
class TraceData {
public:
  TraceData(const Analysis &analysis, const Window &window)
      : analysis(analysis), timeline(analysis.timeline), trace(timeline.trace), window(window),
        lanes(layOut(timeline, window, analysis.path)), indexOfRow(trace.events.size(), -1),
        indexOfScalarWork(indexOfRow) {
    for (const Lane &lane : lanes)
      for (const Slice &slice : lane.slices) {
        if (slice.of != Of::unitFlag)
          (slice.of == Of::scalar ? indexOfScalarWork : indexOfRow)[slice.row] = std::ssize(slices);
        slices.push_back(&slice);
      }
  }

  Json describe(const std::string &note) const {
    Json run = toJson(trace), memories = Json::array();
    for (const ChipPeaks::Amount &memory : trace.chip.memories)
      memories.push_back({{"name", memory.name}, {"bytes", memory.value}});
    Json data{{"label", trace.label},
              {"time_us", timeline.microseconds(trace.cycles)},
              {"memories", memories},
              {"operations", operations()},
              {"findings", findings()},
              {"analysis", analysis.report},
              {"window",
               {{"start", window.start},
                {"end", window.end},
                {"events", window.countEvents(timeline)},
                {"total_events", trace.events.size()},
                {"note", note}}},
              {"lanes", describeLanes()},
              {"events", events()},
              {"path", path()}};
    for (const char *key : {"kernel", "block_num", "cycles", "chip", "finished", "sources",
                            "locations", "buffers", "subjects", "vector_functions"})
      data[key] = std::move(run[key]);
    return data;
  }

private:
  /// The trace's own, and then those that slices add.
  Json operations() const {
    Json list = Json::array();
    for (const std::string &name : trace.operations) {
      Event event{.operation = static_cast<uint16_t>(list.size())};
      list.push_back({{"name", name}, {"role", nameOf(timeline.roleOf(event))}});
    }
    for (Of of : {Of::scalar, Of::unitFlag})
      list.push_back({{"name", operationOf(timeline, {.of = of})},
                      {"role", nameOf(roleOf(timeline, {.of = of}))}});
    return list;
  }

  int64_t indexOf(Row row) const { return row == kNoRow ? -1 : indexOfRow[row]; }

  Json findings() const {
    Json list = Json::array();
    for (const Finding &finding : trace.findings) {
      Json &entry = list.emplace_back(toJson(finding));
      for (size_t i = 0; i < finding.locations.size(); ++i) {
        Row row = timeline.find(finding.locations[i]);
        int64_t index = indexOf(row), unshown = row == kNoRow ? -1 : timeline[row].start;
        entry["locations"][i].update(
            {{"event", index}, {"cycle", index < 0 ? unshown : slices[index]->start}});
      }
    }
    return list;
  }

  Json describeLanes() const {
    Json list = Json::array();
    size_t first = 0;
    for (const Lane &lane : lanes) {
      list.push_back({{"core", trace.cores[lane.core].name},
                      {"cluster", trace.cores[lane.core].cluster},
                      {"kind", nameOf(trace.cores[lane.core].kind())},
                      {"pipe", nameOf(lane.pipe)},
                      {"first", first},
                      {"count", lane.slices.size()}});
      first += lane.slices.size();
    }
    return list;
  }

  /// What the page shows of a slice's event.
  Event detailsOf(const Slice &slice) const {
    const Event &event = timeline[slice.row];
    if (slice.of == Of::instruction)
      return event;
    bool isScalar = slice.of == Of::scalar;
    return {.issue = isScalar ? slice.start : event.issue,
            .waitedFor = isScalar ? kNoRow : event.waitedFor,
            .location = static_cast<int32_t>(locationOf(timeline, slice)),
            .block = event.block,
            .operation = static_cast<uint16_t>(trace.operations.size() + (isScalar ? 0 : 1))};
  }

  Json events() const {
    constexpr std::array kNames{"start",   "busy",     "tail",  "queued",    "operation",
                                "subject", "location", "block", "bytes",     "l2_miss_bytes",
                                "src",     "dst",      "marks", "waited_for"};
    std::array<std::vector<int64_t>, kNames.size()> columns;
    for (const Slice *slice : slices) {
      Event event = detailsOf(*slice);
      bool unfinished = slice->of == Of::instruction && timeline.isUnfinished(slice->row);
      std::array<int64_t, kNames.size()> values{slice->start,
                                                slice->busy,
                                                slice->tail,
                                                slice->start - event.issue,
                                                event.operation,
                                                event.subject,
                                                event.location,
                                                event.block,
                                                event.bytes,
                                                event.l2MissBytes,
                                                event.src,
                                                event.dst,
                                                (slice->critical ? 1 : 0) + (unfinished ? 2 : 0),
                                                indexOf(event.waitedFor)};
      for (size_t i = 0; i < values.size(); ++i)
        columns[i].push_back(values[i]);
    }
    Json packed{{"count", slices.size()}};
    for (size_t i = 0; i < columns.size(); ++i)
      packed[kNames[i]] = pack(std::move(columns[i]), i == 0);
    return packed;
  }

  Json path() const {
    std::vector<int64_t> starts, cycles, indices;
    for (const PathSegment &segment : analysis.path) {
      if (segment.cycles == 0 || !window.overlaps(segment.start, segment.start + segment.cycles))
        continue;
      int64_t index = segment.part == PathSegment::Part::scalar
                          ? indexOfMerged(segment, indices.empty() ? -1 : indices.back())
                          : indexOf(segment.row);
      if (!indices.empty() && indices.back() == index) {
        cycles.back() += segment.cycles;
        continue;
      }
      starts.push_back(segment.start);
      cycles.push_back(segment.cycles);
      indices.push_back(index);
    }
    return {{"count", starts.size()},
            {"start", pack(starts, true)},
            {"cycles", pack(cycles)},
            {"event", pack(indices)}};
  }

  /// Scalar work without a slice of its own has been merged into the one before it.
  int64_t indexOfMerged(const PathSegment &segment, int64_t before) const {
    int64_t own = indexOfScalarWork[segment.row];
    return own < 0 && before >= 0 && slices[before]->of == Of::scalar ? before : own;
  }

  const Analysis &analysis;
  const Timeline &timeline;
  const Trace &trace;
  const Window &window;
  std::vector<Lane> lanes;
  std::vector<const Slice *> slices;
  std::vector<int64_t> indexOfRow, indexOfScalarWork;
};

/// Each variable keeps its first values, within an equal share of what a page can hold.
Json describeWatched(const Watched &all) {
  constexpr int64_t kMostBytes = 32 << 20, kBytesPerValue = 1024;
  Watched shown{.variables = all.variables, .notes = all.notes};
  std::vector<int64_t> used(all.variables.size());
  for (const WatchedValue &value : all.values) {
    std::span<const std::byte> bytes = all.bytesOf(value);
    used[value.variable] += std::max(std::ssize(bytes), kBytesPerValue);
    if (used[value.variable] <= kMostBytes / std::ssize(used))
      shown.add(value, bytes);
  }
  if (shown.values.size() < all.values.size())
    shown.notes.push_back(fmt::format("this page holds {} of the trace's {} values; to see others, "
                                      "watch fewer, as with :block=3",
                                      shown.values.size(), all.values.size()));
  Json index = indexOf(shown);
  index["data"] = {
      {"type", "u8"}, {"delta", false}, {"data", base64(Deflater().deflated(shown.data))}};
  return index;
}

/// No text can then close the script element, or open a comment in it.
std::string withoutAngleBrackets(std::string_view json) {
  std::string safe;
  for (size_t at = 0; (at = json.find('<')) != std::string::npos; json.remove_prefix(at + 1))
    safe.append(json.substr(0, at)).append("\\u003c");
  return safe.append(json);
}

} // namespace

Page makePage(std::span<const Trace> traces, const Selection &selection, int64_t maxEvents,
              std::span<const Watched> watched) {
  Page page{std::string(pageTemplate())};
  std::vector<Analysis> analyses(traces.begin(), traces.end());
  Json data{{"traces", Json::array()}, {"comparison", nullptr}};
  for (const Analysis &analysis : analyses) {
    Window window(analysis.timeline, selection);
    std::string note = window.shrink(analysis.timeline, maxEvents);
    data["traces"].push_back(TraceData(analysis, window).describe(note));
    if (!note.empty())
      page.notes.push_back(note);
  }
  for (size_t i = 0; i < traces.size(); ++i)
    data["traces"][i]["watched"] =
        i < watched.size() ? describeWatched(watched[i]) : describeWatched({});
  if (analyses.size() == 2)
    data["comparison"] = compare(analyses[0], analyses[1]);
  page.html.replace(page.html.find(kPlaceholder), kPlaceholder.size(),
                    withoutAngleBrackets(dump(data)));
  return page;
}

} // namespace tlasim::traces
