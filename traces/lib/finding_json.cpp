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

} // namespace

Json toJson(const FindingLocation &location) {
  Json json = lineToJson(location);
  json["note"] = location.note;
  json["callers"] = Json::array();
  for (const SourceLine &caller : location.callers)
    json["callers"].push_back(lineToJson(caller));
  if (!location.core.empty())
    json.update({{"core", location.core},
                 {"pipe", location.pipe},
                 {"block", location.block},
                 {"iterations", location.iterations}});
  return json;
}

Json toJson(const Finding &finding) {
  Json locations = Json::array();
  for (const FindingLocation &location : finding.locations)
    locations.push_back(toJson(location));
  Json json = {{"kind", nameOf(finding.kind)}, {"severity", nameOf(finding.severity)},
               {"message", finding.message},   {"locations", locations},
               {"fix", finding.fix},           {"count", finding.count}};
  if (!finding.buffer.empty())
    json.update({{"buffer", finding.buffer}, {"bytes", {finding.firstByte, finding.endByte}}});
  return json;
}

} // namespace tlasim::traces
