// The analysis as text and as JSON.

#include "analysis/analysis.h"
#include "traces/finding_json.h"
#include "traces/view.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim::traces {
namespace {

constexpr size_t kLinesShown = 10;
constexpr size_t kStallsShown = 3;

/// Columns as wide as their cells. `alignment` has a `<` or `>` for each.
class Table {
public:
  Table(std::string_view alignment, std::vector<std::string> heads)
      : alignment(alignment), rows{std::move(heads)} {}

  void add(std::vector<std::string> cells) { rows.push_back(std::move(cells)); }

  /// Empty without rows.
  std::string format(std::string_view title) const {
    if (rows.size() == 1)
      return "";
    std::vector<size_t> widths(alignment.size());
    for (const std::vector<std::string> &row : rows)
      for (size_t i = 0; i < row.size(); ++i)
        widths[i] = std::max(widths[i], row[i].size());
    std::string text = fmt::format("\n{}\n", title);
    for (const std::vector<std::string> &row : rows) {
      for (size_t i = 0; i < row.size(); ++i) {
        std::string padding(widths[i] - row[i].size(), ' ');
        text += "  " + (alignment[i] == '<' ? row[i] + padding : padding + row[i]);
      }
      text.erase(text.find_last_not_of(' ') + 1);
      text += '\n';
    }
    return text;
  }

private:
  std::string_view alignment;
  std::vector<std::vector<std::string>> rows;
};

std::string cell(const Json &value) {
  if (value.is_string())
    return value;
  return value.is_number_float() ? fmt::format("{:.1f}", value.get<double>()) : dump(value);
}

std::string shareCell(const Json &share) {
  return fmt::format("{:.1f}%", 100 * share.get<double>());
}

std::span<const Json> firstOf(const Json &list, size_t most) {
  return std::span(list.get_ref<const Json::array_t &>()).first(std::min(list.size(), most));
}

std::string formatSentences(const Json &sentences) {
  std::string text;
  for (const Json &sentence : sentences)
    text += cell(sentence) + '\n';
  return text;
}

std::string formatPath(const Json &path) {
  Table pipes("<>>", {"pipe", "cycles", "share"});
  for (const Json &part : path["by_pipe"])
    pipes.add({cell(part["pipe"]), cell(part["cycles"]), shareCell(part["share"])});
  Table lines("<<>><", {"line", "pipe", "cycles", "share", ""});
  for (const Json &part : firstOf(path["by_line"], kLinesShown))
    lines.add({placeOf(part), cell(part["pipe"]), cell(part["cycles"]), shareCell(part["share"]),
               cell(part["text"])});
  return pipes.format("Critical path by pipe") + lines.format("Critical path by line");
}

std::string formatPipes(const Json &pipes) {
  Table table("<<><", {"cores", "pipe", "busy", "otherwise"});
  for (const Json &pipe : pipes) {
    std::vector<std::string> causes;
    for (const Json &stall : firstOf(pipe["stalls"], kStallsShown))
      causes.push_back(cell(stall["cause"]) + " " + shareCell(stall["share"]));
    table.add({cell(pipe["cores"]) + " " + cell(pipe["core"]), cell(pipe["pipe"]),
               shareCell(pipe["busy_share"]), fmt::format("{}", fmt::join(causes, ", "))});
  }
  return table.format("Pipes, on the average core");
}

std::string formatTraffic(const Json &routes, const Json &l2) {
  Table table("<>>>", {"route", "count", "bytes", "GB/s"});
  for (const Json &route : routes)
    table.add({cell(route["route"]), cell(route["count"]), cell(route["bytes"]),
               cell(route["gb_per_s"])});
  std::string text = table.format("Data moved");
  if (!l2["hit_rate"].is_null())
    text +=
        fmt::format("  L2 hit rate {} of {} bytes\n", shareCell(l2["hit_rate"]), cell(l2["bytes"]));
  return text;
}

std::string formatRoofline(const Json &roofline) {
  Table table("<>>", {"resource", "least cycles", "used"});
  for (const Json &limit : roofline["limits"])
    if (limit["cycles"] > 0)
      table.add({cell(limit["resource"]), fmt::format("{:.0f}", limit["cycles"].get<double>()),
                 shareCell(limit["share"])});
  return table.format(fmt::format("Roofline: {} cube TFLOP/s, {} GB/s of HBM",
                                  cell(roofline["tflops"]), cell(roofline["hbm_gb_per_s"])));
}

std::string formatBalance(const Json &kinds) {
  Table table("<>><<", {"cores", "used", "imbalance", "busiest", "idlest"});
  auto show = [](const Json &core) {
    return fmt::format("{}, {} cycles", cell(core["core"]), cell(core["busy_cycles"]));
  };
  for (const Json &kind : kinds) {
    Json cores = largestFirst(kind["cores"], "busy_cycles");
    table.add({cell(kind["core"]), cell(kind["cores_used"]) + " of " + cell(kind["cores_on_chip"]),
               shareCell(kind["imbalance"]), show(cores.front()), show(cores.back())});
  }
  return table.format("Balance");
}

std::string formatVectorFunctions(const Json &functions) {
  Table table("<>>>>>><", {"line", "calls", "cycles", "registers", "masks", "spills", "issue rate",
                           "bank conflicts"});
  for (const Json &function : functions) {
    std::vector<std::string> conflicts;
    for (const Json &conflict : firstOf(function["conflicts"], kStallsShown))
      conflicts.push_back(fmt::format("{} with {}, {} cycles", cell(conflict["buffers"][0]),
                                      cell(conflict["buffers"][1]), cell(conflict["cycles"])));
    table.add({placeOf(function), cell(function["calls"]), cell(function["cycles"]),
               cell(function["vector_registers"]), cell(function["mask_registers"]),
               cell(function["spills"]),
               fmt::format("{:.2f}", function["issue_rate"].get<double>()),
               conflicts.empty() ? "none" : fmt::format("{}", fmt::join(conflicts, "; "))});
  }
  return table.format("Vector functions");
}

std::string formatOne(const Trace &trace) {
  Analysis analysis(trace);
  const Json &report = analysis.report;
  std::string text = formatSentences(report["summary"]);
  for (const Finding &finding : trace.findings)
    text += '\n' + formatFinding(finding) + '\n';
  return text + formatPath(report["critical_path"]) + formatPipes(report["pipes"]) +
         formatTraffic(report["routes"], report["l2"]) + formatRoofline(report["roofline"]) +
         formatBalance(report["balance"]) + formatVectorFunctions(report["vector_functions"]);
}

std::vector<std::string> changeCells(const Json &cycles) {
  int64_t before = cycles[0], after = cycles[1];
  return {cell(before), cell(after), fmt::format("{:+}", after - before)};
}

std::string formatComparison(const Analysis &before, const Analysis &after) {
  Json changes = compare(before, after);
  Table pipes("<>>>>>", {"pipe", "before", "after", "change", "busy before", "busy after"});
  for (const Json &pair : changes["by_pipe"]) {
    std::vector<std::string> change = changeCells(pair["cycles"]);
    pipes.add({cell(pair["pipe"]), change[0], change[1], change[2],
               shareCell(pair["busy_share"][0]), shareCell(pair["busy_share"][1])});
  }
  Table lines("<<>>><", {"line", "pipe", "before", "after", "change", ""});
  for (const Json &pair : firstOf(changes["by_line"], kLinesShown)) {
    const Json &line = pair["lines"][pair["lines"][1].is_null() ? 0 : 1];
    std::vector<std::string> change = changeCells(pair["cycles"]);
    lines.add(
        {placeOf(line), cell(pair["pipe"]), change[0], change[1], change[2], cell(line["text"])});
  }
  return formatSentences(changes["summary"]) + "\nBefore\n" +
         formatSentences(before.report["summary"]) + "\nAfter\n" +
         formatSentences(after.report["summary"]) +
         pipes.format("Critical path by pipe, in cycles") +
         lines.format("Critical path by line, in cycles");
}

Json reportOf(const Analysis &analysis) {
  const Trace &trace = analysis.timeline.trace;
  Json json{
      {"kernel", trace.kernel},        {"chip", trace.chip.name},
      {"block_num", trace.blockCount}, {"time_us", analysis.timeline.microseconds(trace.cycles)},
      {"cycles", trace.cycles},        {"finished", trace.finished},
      {"events", trace.events.size()}, {"findings", Json::array()}};
  for (const Finding &finding : trace.findings)
    json["findings"].push_back(toJson(finding));
  json.update(analysis.report);
  return json;
}

} // namespace

std::string formatAnalysis(std::span<const Trace> traces) {
  std::string text = traces.size() == 1
                         ? formatOne(traces[0])
                         : formatComparison(Analysis(traces[0]), Analysis(traces[1]));
  // Names and source text must not steer the terminal.
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
  return text;
}

std::string formatJsonAnalysis(std::span<const Trace> traces) {
  Analysis first(traces[0]);
  if (traces.size() == 1)
    return dump(reportOf(first), 2) + '\n';
  Analysis second(traces[1]);
  Json json = compare(first, second);
  json["traces"] = Json::array({reportOf(first), reportOf(second)});
  return dump(json, 2) + '\n';
}

} // namespace tlasim::traces
