#include "check/inner_races.h"

#include "sim/allocation_ends.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace tlasim::sim {
namespace {

using Party = InnerRace::Party;

/// The lines that lead to a location, outermost first.
std::vector<int> pathTo(const isa::Kernel &kernel, isa::LocationId id) {
  std::vector<int> lines;
  for (; id != isa::kNoLocation; id = kernel.locations[id].caller)
    lines.insert(lines.begin(), kernel.locations[id].line);
  return lines.empty() ? std::vector{0} : lines;
}

/// The lines of the two accesses in the innermost function that leads to both.
std::pair<int, int> linesOf(const InnerRace &race, const isa::Kernel &kernel) {
  std::vector<int> earlier = pathTo(kernel, race.earlier.location);
  std::vector<int> later = pathTo(kernel, race.later.location);
  auto [first, second] = std::ranges::mismatch(earlier, later);
  return {first == earlier.end() ? earlier.back() : *first,
          second == later.end() ? later.back() : *second};
}

std::string placeBetween(std::pair<int, int> lines) {
  auto [earlier, later] = lines;
  if (earlier < later)
    return fmt::format("between lines {} and {}", earlier, later);
  return fmt::format("after line {}, before the next iteration reaches line {}", earlier, later);
}

std::string memType(isa::AccessClass access) {
  std::string name(nameOf(access));
  std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
  return "tla.params.MemType." + name;
}

std::string_view verbOf(const Party &party) { return isStore(party.access) ? "writes" : "reads"; }

std::string_view nounOf(const Party &party) { return isStore(party.access) ? "store" : "load"; }

/// Fills in the finding's buffer and bytes, and returns them as text.
std::string nameBytes(const Box &box, const isa::Kernel &kernel, traces::Finding &finding) {
  const isa::Allocation *owner = AllocationEnds{kernel.allocations}.ownerOf(box.memory, box.start);
  bool isGlobal = box.memory == isa::Memory::gm;
  finding.buffer = isGlobal ? kernel.arguments[box.start.owner()].name : "ub";
  finding.firstByte = box.start.offset();
  if (owner != nullptr) {
    finding.buffer = owner->name;
    finding.firstByte -= owner->address;
  }
  finding.endByte = finding.firstByte + box.bytes;
  return fmt::format("bytes {} to {} of {}'{}'", finding.firstByte, finding.endByte - 1,
                     isGlobal ? "tensor " : "", finding.buffer);
}

void describeSimd(const InnerRace &race, const std::string &bytes, std::pair<int, int> lines,
                  traces::Finding &finding) {
  finding.message = fmt::format("a {} may overtake an earlier {} of {} in the same vector function",
                                nounOf(race.later), nounOf(race.earlier), bytes);
  finding.fix = fmt::format("add tla.local_mem_bar({}, {}) {}", memType(race.earlier.access),
                            memType(race.later.access), placeBetween(lines));
}

void describeSimt(const InnerRace &race, const std::string &bytes, std::pair<int, int> lines,
                  traces::Finding &finding) {
  bool bothWrite = isStore(race.earlier.access) && isStore(race.later.access);
  finding.message = fmt::format(
      "one thread {} {} while another {} them{}", verbOf(race.later), bytes, verbOf(race.earlier),
      race.isIdentical ? "; both write the same value" : ", with no barrier in between");
  auto [first, last] = std::minmax(lines.first, lines.second);
  if (first != last)
    finding.fix = fmt::format("add tla.arch.sync_threads() {}", placeBetween(lines));
  else if (bothWrite)
    finding.fix = "give each thread its own element, or let only one thread write it";
  else
    finding.fix = fmt::format("split line {} into its read and its write, and call "
                              "tla.arch.sync_threads() between them, or give each thread its own "
                              "element",
                              first);
}

} // namespace

void reportInnerRace(const InnerRace &race, const Operation &call, const isa::Kernel &kernel,
                     FindingLog &log) {
  bool isSimt = race.later.thread.has_value();
  auto severity = isSimt && !race.isIdentical ? traces::Severity::error : traces::Severity::warning;
  traces::Finding *finding =
      log.report({traces::FindingKind::race, severity, race.later.location, race.earlier.location});
  if (finding == nullptr)
    return;
  auto *describe = isSimt ? describeSimt : describeSimd;
  describe(race, nameBytes(race.bytes, kernel, *finding), linesOf(race, kernel), *finding);
  for (const Party *party : {&race.later, &race.earlier}) {
    std::string thread = party->thread ? fmt::format("thread {} ", *party->thread) : "";
    finding->locations.push_back(log.locate(
        party->location, fmt::format("{}{} them", thread, verbOf(*party)), call.occasion));
  }
}

} // namespace tlasim::sim
