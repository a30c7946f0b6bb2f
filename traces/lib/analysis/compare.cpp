#include "analysis/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tlasim::traces {
namespace {

using Sides = std::array<const Analysis *, 2>;

/// Pairs what the two sides have under one key, in the order in which the keys first appear.
class Pairing {
public:
  explicit Pairing(Json blank) : blank(std::move(blank)) {}

  Json &operator[](const std::string &key) {
    auto [entry, isNew] = places.try_emplace(key, pairs.size());
    return isNew ? pairs.emplace_back(blank) : pairs[entry->second];
  }

  Json largestChangeFirst() && {
    for (Json &pair : pairs)
      pair["change"] =
          std::abs(pair["cycles"][1].get<int64_t>() - pair["cycles"][0].get<int64_t>());
    Json sorted = largestFirst(std::move(pairs), "change");
    for (Json &pair : sorted)
      pair.erase("change");
    return sorted;
  }

private:
  Json blank, pairs = Json::array();
  std::map<std::string, size_t> places;
};

Json comparePipes(const Sides &sides) {
  Pairing pipes({{"pipe", ""}, {"cycles", {0, 0}}, {"busy_share", {0.0, 0.0}}});
  for (size_t side = 0; side < sides.size(); ++side) {
    auto pairOf = [&](const Json &entry) -> Json & {
      Json &pair = pipes[entry["pipe"].get<std::string>()];
      pair["pipe"] = entry["pipe"];
      return pair;
    };
    for (const Json &part : sides[side]->report["critical_path"]["by_pipe"])
      pairOf(part)["cycles"][side] = part["cycles"];
    for (const Json &pipe : sides[side]->report["pipes"]) {
      Json &share = pairOf(pipe)["busy_share"][side];
      share = std::max(share.get<double>(), pipe["busy_share"].get<double>());
    }
  }
  return std::move(pipes).largestChangeFirst();
}

/// The nth line with some text pairs with the nth on the other side.
Json compareLines(const Sides &sides) {
  Pairing lines({{"lines", {nullptr, nullptr}},
                 {"pipe", ""},
                 {"cycles", {0, 0}},
                 {"busy_cycles", {0, 0}},
                 {"count", {0, 0}}});
  for (size_t side = 0; side < sides.size(); ++side) {
    std::map<std::string, int> seen;
    for (const Json &line : sides[side]->report["lines"]) {
      if (line["count"] == 0 && line["busy_cycles"] == 0)
        continue;
      std::string text = line["text"];
      if (text.empty())
        text = placeOf(line);
      Json &pair = lines[fmt::format("{} {}", seen[text]++, text)];
      pair["lines"][side] = {
          {"file", line["file"]}, {"line", line["line"]}, {"text", line["text"]}};
      pair["pipe"] = line["pipe"];
      pair["cycles"][side] = line["critical_cycles"];
      pair["busy_cycles"][side] = line["busy_cycles"];
      pair["count"][side] = line["count"];
    }
  }
  return std::move(lines).largestChangeFirst();
}

std::string describeTimes(const Sides &sides, double before, double after) {
  const Trace &first = sides[0]->timeline.trace, &second = sides[1]->timeline.trace;
  if (!first.finished || !second.finished)
    return fmt::format("The run of {} did not finish, so the times cannot be compared.",
                       (first.finished ? second : first).label);
  if (before == after || std::min(before, after) == 0)
    return fmt::format("{} takes {:.3f} us, and {} {:.3f} us.", first.label, before, second.label,
                       after);
  return fmt::format("{} takes {:.3f} us against {:.3f} us for {}: {:.2f} times as {}.",
                     second.label, after, before, first.label,
                     std::max(before, after) / std::min(before, after),
                     after < before ? "fast" : "slow");
}

void describeChange(const Json &pair, const std::string &what, std::vector<std::string> &summary) {
  int64_t before = pair["cycles"][0], after = pair["cycles"][1];
  if (before != after)
    summary.push_back(fmt::format("{} changed most: from {} to {} cycles of the critical path.",
                                  what, before, after));
}

} // namespace

Json compare(const Analysis &before, const Analysis &after) {
  Sides sides{&before, &after};
  auto timeOf = [](const Analysis &run) {
    return run.timeline.microseconds(run.timeline.trace.cycles);
  };
  Json pipes = comparePipes(sides), lines = compareLines(sides);
  std::vector<std::string> summary{describeTimes(sides, timeOf(before), timeOf(after))};
  if (!pipes.empty())
    describeChange(pipes[0], "Of the pipes, " + pipes[0]["pipe"].get<std::string>(), summary);
  if (!lines.empty()) {
    const Json &both = lines[0]["lines"];
    describeChange(lines[0], "Of the lines, " + placeOf(both[both[1].is_null() ? 0 : 1]), summary);
  }
  return {{"summary", summary},
          {"time_us", {timeOf(before), timeOf(after)}},
          {"by_pipe", pipes},
          {"by_line", lines}};
}

} // namespace tlasim::traces
