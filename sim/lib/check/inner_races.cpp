#include "check/inner_races.h"

#include "check/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace tlasim::sim {
namespace {

using Party = InnerRace::Party;

std::string memType(isa::AccessClass access) {
  std::string name(nameOf(access));
  std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
  return "tla.params.MemType." + name;
}

std::string_view verbOf(const Party &party) { return isStore(party.access) ? "writes" : "reads"; }

std::string_view nounOf(const Party &party) { return isStore(party.access) ? "store" : "load"; }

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
  describe(race, nameBytes(race.bytes, kernel, *finding),
           linesOf(kernel, race.earlier.location, race.later.location), *finding);
  for (const Party *party : {&race.later, &race.earlier}) {
    std::string thread = party->thread ? fmt::format("thread {} ", *party->thread) : "";
    finding->locations.push_back(log.locate(
        party->location, fmt::format("{}{} them", thread, verbOf(*party)), call.occasion));
  }
}

void reportMissedBarrier(isa::LocationId barrier, const Operation &call, FindingLog &log) {
  traces::Finding *finding =
      log.report({traces::FindingKind::deadlock, traces::Severity::warning, barrier});
  if (finding == nullptr)
    return;
  finding->message =
      "some threads end without reaching this sync_threads, so the others may wait for ever";
  finding->locations.push_back(log.locate(barrier, "waits here", call.occasion));
  finding->fix =
      "call tla.arch.sync_threads() outside any branch or loop that differs between threads";
}

} // namespace tlasim::sim
