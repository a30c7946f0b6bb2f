#include "traces/finding.h"

#include <fmt/core.h>

namespace tlasim::traces {
namespace {

std::string placeOf(const SourceLine &source) {
  return source.line > 0 ? fmt::format("{}:{}", source.file, source.line) : source.file;
}

std::string quote(const SourceLine &source) {
  return source.text.empty() ? "" : fmt::format("\n{:>6} | {}", source.line, source.text);
}

std::string formatLocation(const FindingLocation &location, bool namedInHeadline) {
  std::string text;
  if (!location.note.empty() || !namedInHeadline)
    text = fmt::format("\n{}{}note: {}", placeOf(location), location.file.empty() ? "" : ": ",
                       location.note.empty() ? "also here" : location.note);
  text += quote(location);
  for (const SourceLine &caller : location.callers)
    text += fmt::format("\n{}: note: called from {}{}", placeOf(caller),
                        caller.function.empty() ? "here" : caller.function, quote(caller));
  return text;
}

} // namespace

std::string formatFinding(const Finding &finding) {
  std::string text;
  if (!finding.locations.empty() && !finding.locations.front().file.empty())
    text = placeOf(finding.locations.front()) + ": ";
  text +=
      fmt::format("{}: {} [{}]", nameOf(finding.severity), finding.message, nameOf(finding.kind));
  if (finding.count > 1)
    text += fmt::format(" ({} times)", finding.count);
  for (const FindingLocation &location : finding.locations)
    text += formatLocation(location, &location == &finding.locations.front());
  if (!finding.fix.empty())
    text += "\nfix: " + finding.fix;
  return text;
}

} // namespace tlasim::traces
