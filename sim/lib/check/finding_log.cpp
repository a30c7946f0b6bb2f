#include "check/finding_log.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim::sim {

namespace {

/// Whether the line ends in a comment such as `# tlasim: ignore[race, cache]` that names the kind.
bool hasIgnoreComment(std::string_view line, std::string_view kind) {
  std::string packed(line.substr(std::min(line.find_first_of("#;/"), line.size())));
  std::erase_if(packed, [](char c) { return c == ' ' || c == '\t'; });
  constexpr std::string_view kOpening = "tlasim:ignore[";
  size_t start = packed.find(kOpening), end = packed.find(']', start);
  if (end == std::string::npos)
    return false;
  start += kOpening.size();
  return fmt::format(",{},", packed.substr(start, end - start)).find(fmt::format(",{},", kind)) !=
         std::string::npos;
}

/// The source lines of the loops around an occasion, outermost first.
std::vector<int> loopLines(const isa::Kernel &kernel, const Occasion &occasion) {
  using enum isa::Opcode;
  const isa::Function *program = kernel.program(occasion.core.kind());
  std::vector<int> lines;
  int closed = 0;
  for (int64_t i = occasion.innermostLoop; i >= 0 && std::ssize(lines) < occasion.depth; --i) {
    const isa::Instruction &instruction = program->code[i];
    bool isLoop = instruction.opcode == For || instruction.opcode == Loop;
    if (instruction.opcode == End)
      ++closed;
    else if (closed > 0)
      closed -= isLoop || instruction.opcode == If ? 1 : 0;
    else if (isLoop)
      lines.push_back(instruction.location == isa::kNoLocation
                          ? 0
                          : kernel.locations[instruction.location].line);
  }
  std::ranges::reverse(lines);
  return lines;
}

} // namespace

traces::Finding *FindingLog::report(const Identity &identity) { return count(identity, true); }

traces::Finding *FindingLog::reportFault(const Identity &identity) {
  return count(identity, false);
}

traces::Finding *FindingLog::count(const Identity &identity, bool canBeSilenced) {
  auto [entry, isNew] = entries.try_emplace(identity);
  traces::Finding *&finding = entry->second;
  if (!isNew) {
    if (finding != nullptr)
      ++finding->count;
    return nullptr;
  }
  if (!canBeSilenced ||
      !(silences(identity.first, identity.kind) || silences(identity.second, identity.kind)))
    finding = &findings.emplace_back(traces::Finding{identity.kind, identity.severity});
  return finding;
}

bool FindingLog::silences(isa::LocationId line, traces::FindingKind kind) const {
  for (; line != isa::kNoLocation; line = kernel.locations[line].caller)
    if (hasIgnoreComment(kernel.sourceLine(line), nameOf(kind)))
      return true;
  return false;
}

traces::FindingLocation FindingLog::locate(isa::LocationId line, std::string role) const {
  auto sourceOf = [&](isa::LocationId at) -> traces::SourceLine {
    const isa::Location &location = kernel.locations[at];
    return {kernel.sources[location.file].path, location.line, location.function,
            std::string(kernel.sourceLine(at))};
  };
  if (line == isa::kNoLocation)
    return {{}, std::move(role)};
  traces::FindingLocation found{sourceOf(line), std::move(role)};
  while ((line = kernel.locations[line].caller) != isa::kNoLocation)
    found.callers.push_back(sourceOf(line));
  return found;
}

traces::FindingLocation FindingLog::locate(isa::LocationId line, const std::string &role,
                                           const Occasion &occasion) const {
  traces::FindingLocation found =
      locate(line, fmt::format("{}{}on {} of {}, in block {}", role, role.empty() ? "" : ", ",
                               nameOf(occasion.pipe), occasion.core.name(), occasion.block));
  found.core = occasion.core.name();
  found.pipe = nameOf(occasion.pipe);
  found.block = occasion.block;
  found.sequence = occasion.sequence;
  found.iterations.assign(occasion.iterations.begin(),
                          occasion.iterations.begin() + occasion.depth);
  if (occasion.depth > 0) {
    std::string_view plural = occasion.depth > 1 ? "s" : "";
    found.note +=
        fmt::format(", iteration{0} {1} of the loop{0} at line{0} {2}", plural,
                    fmt::join(found.iterations, "/"), fmt::join(loopLines(kernel, occasion), "/"));
  }
  return found;
}

std::vector<traces::Finding> FindingLog::take() {
  std::vector<traces::Finding> all;
  for (traces::Severity severity : {traces::Severity::error, traces::Severity::warning})
    for (traces::Finding &finding : findings)
      if (finding.severity == severity)
        all.push_back(std::move(finding));
  entries.clear();
  findings.clear();
  return all;
}

} // namespace tlasim::sim
