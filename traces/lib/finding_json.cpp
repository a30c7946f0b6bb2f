#include "traces/finding_json.h"

#include <nlohmann/json.hpp>

namespace tlasim::traces {
namespace {

using Json = nlohmann::ordered_json;

Json lineToJson(const SourceLine &source) {
  return {{"file", source.file},
          {"line", source.line},
          {"function", source.function},
          {"text", source.text}};
}

Json locationToJson(const FindingLocation &location) {
  Json json = lineToJson(location);
  json["note"] = location.note;
  json["callers"] = Json::array();
  for (const SourceLine &caller : location.callers)
    json["callers"].push_back(lineToJson(caller));
  return json;
}

} // namespace

Json toJson(const Finding &finding) {
  Json locations = Json::array();
  for (const FindingLocation &location : finding.locations)
    locations.push_back(locationToJson(location));
  return {{"kind", nameOf(finding.kind)}, {"severity", nameOf(finding.severity)},
          {"message", finding.message},   {"locations", locations},
          {"fix", finding.fix},           {"count", finding.count}};
}

} // namespace tlasim::traces
