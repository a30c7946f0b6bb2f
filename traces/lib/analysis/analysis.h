#pragma once

#include "analysis/critical_path.h"

#include <nlohmann/json.hpp>

namespace tlasim::traces {

/// All that is worked out from one trace. traces/viewer/data.d.ts describes the report.
struct Analysis {
  explicit Analysis(const Trace &trace);

  Timeline timeline;
  std::vector<PathSegment> path;
  Json report;
};

// The sections of the report.
Json describePath(const Timeline &timeline, std::span<const PathSegment> path);
Json describeLines(const Timeline &timeline, std::span<const PathSegment> path);
Json describePipes(const Timeline &timeline);
Json describeRoutes(const Timeline &timeline);
Json describeL2(const Timeline &timeline);
Json describeRoofline(const Timeline &timeline);
Json describeBalance(const Timeline &timeline);
Json describeVectorFunctions(const Timeline &timeline);
/// `summary` and `bound`, from the other sections.
Json summarize(const Timeline &timeline, std::span<const PathSegment> path, const Json &sections);

Json compare(const Analysis &before, const Analysis &after);

/// Sorts a list of objects by one of their numbers, keeping the order of equals.
Json largestFirst(Json list, const char *key);
/// Such as "kernel.py:12", of an object with `file` and `line`.
std::string placeOf(const Json &line);
std::string percent(double share);

} // namespace tlasim::traces
