#include "analysis/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tlasim::traces {
namespace {

struct LineCosts {
  int64_t count = 0, stall = 0, bytes = 0, critical = 0;
  std::array<int64_t, isa::kPipeCount> busy{};
  std::optional<isa::Pipe> pipe;

  void add(const LineCosts &other) {
    count += other.count;
    stall += other.stall;
    bytes += other.bytes;
    critical += other.critical;
    for (size_t i = 0; i < busy.size(); ++i)
      busy[i] += other.busy[i];
    pipe = pipe ? pipe : other.pipe;
  }
};

/// By location, from -1.
std::vector<LineCosts> costsByLocation(const Timeline &timeline,
                                       std::span<const PathSegment> path) {
  std::vector<LineCosts> costs(timeline.trace.locations.size() + 1);
  for (const Event &event : timeline.trace.events) {
    LineCosts &own = costs[event.location + 1];
    ++own.count;
    own.stall += event.stall;
    own.bytes += event.bytes;
    own.busy[static_cast<size_t>(event.pipe)] += event.busy;
    own.pipe = event.pipe;
    costs[event.scalarLocation + 1].busy[static_cast<size_t>(isa::Pipe::S)] += event.scalar;
  }
  for (const PathSegment &segment : path)
    costs[locationOf(timeline, segment) + 1].critical += segment.cycles;
  return costs;
}

/// Issuing a wait does not make its line one of the scalar unit's.
isa::Pipe mainPipeOf(const LineCosts &costs) {
  auto busiest = std::max_element(costs.busy.begin() + 1, costs.busy.end());
  return *busiest > 0 ? static_cast<isa::Pipe>(busiest - costs.busy.begin())
                      : costs.pipe.value_or(isa::Pipe::S);
}

} // namespace

Analysis::Analysis(const Trace &trace) : timeline(trace), path(findCriticalPath(timeline)) {
  Json sections{{"critical_path", describePath(timeline, path)},
                {"lines", describeLines(timeline, path)},
                {"pipes", describePipes(timeline)},
                {"routes", describeRoutes(timeline)},
                {"l2", describeL2(timeline)},
                {"roofline", describeRoofline(timeline)},
                {"balance", describeBalance(timeline)},
                {"vector_functions", describeVectorFunctions(timeline)}};
  report = summarize(timeline, path, sections);
  report.update(sections);
}

Json describePath(const Timeline &timeline, std::span<const PathSegment> path) {
  std::map<std::string_view, int64_t> byPipe;
  std::map<std::pair<Line, std::string_view>, int64_t> byLine;
  int64_t total = 0;
  for (const PathSegment &segment : path) {
    if (segment.cycles == 0)
      continue;
    std::string_view pipe = pipeOf(timeline, segment);
    byPipe[pipe] += segment.cycles;
    byLine[{timeline.lineOf(locationOf(timeline, segment)), pipe}] += segment.cycles;
    total += segment.cycles;
  }
  auto part = [&](std::string_view pipe, int64_t cycles) {
    return Json{{"pipe", pipe}, {"cycles", cycles}, {"share", timeline.shareOf(cycles)}};
  };
  Json pipes = Json::array(), lines = Json::array();
  for (auto [pipe, cycles] : byPipe)
    pipes.push_back(part(pipe, cycles));
  for (const auto &[key, cycles] : byLine)
    lines.push_back(timeline.describe(key.first, part(key.second, cycles)));
  return {{"cycles", total},
          {"by_pipe", largestFirst(pipes, "cycles")},
          {"by_line", largestFirst(lines, "cycles")}};
}

Json describeLines(const Timeline &timeline, std::span<const PathSegment> path) {
  std::vector<LineCosts> costs = costsByLocation(timeline, path);
  std::map<Line, LineCosts> lines, withCallees;
  for (int64_t location = 0; location < std::ssize(timeline.trace.locations); ++location) {
    const LineCosts &own = costs[location + 1];
    if (own.count == 0 && own.busy == LineCosts().busy)
      continue;
    lines[timeline.lineOf(location)].add(own);
    std::vector<Line> stack;
    for (int64_t at = location; at >= 0; at = timeline.trace.locations[at].caller)
      if (Line line = timeline.lineOf(at); std::ranges::count(stack, line) == 0)
        withCallees[stack.emplace_back(line)].add(own);
  }
  Json list = Json::array();
  for (const auto &[line, inclusive] : withCallees) {
    const LineCosts &cost = lines[line];
    list.push_back(
        timeline.describe(line, {{"pipe", nameOf(mainPipeOf(inclusive))},
                                 {"count", cost.count},
                                 {"busy_cycles", std::reduce(cost.busy.begin(), cost.busy.end())},
                                 {"stall_cycles", cost.stall},
                                 {"bytes", cost.bytes},
                                 {"critical_cycles", cost.critical},
                                 {"inclusive_critical_cycles", inclusive.critical}}));
  }
  return list;
}

Json largestFirst(Json list, const char *key) {
  std::vector<std::pair<double, size_t>> order;
  for (const Json &entry : list)
    order.emplace_back(-entry[key].get<double>(), order.size());
  std::ranges::sort(order);
  Json sorted = Json::array();
  for (auto [value, index] : order)
    sorted.push_back(std::move(list[index]));
  return sorted;
}

std::string placeOf(const Json &line) {
  std::string file = line["file"];
  if (file.empty())
    return "(no line)";
  return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), line["line"].get<int64_t>());
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

} // namespace tlasim::traces
