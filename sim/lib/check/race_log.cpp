#include "check/race_log.h"

#include "check/flag_places.h"
#include "check/wording.h"
#include "sim/allocation_ends.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tlasim::sim {

using traces::FindingKind;

namespace {

/// On one core, program order tells. Between cores, those of a block loop in step, and within an
/// iteration data is written before it is read.
bool isMeantFirst(const AccessRecord &a, const AccessRecord &b, const isa::Kernel &kernel) {
  const Occasion &one = a.occasion, &other = b.occasion;
  if (one.core == other.core && one.block == other.block)
    return one.sequence < other.sequence;
  for (int i = 0; one.block == other.block && i < std::min(one.depth, other.depth); ++i)
    if (one.iterations[i] != other.iterations[i])
      return one.iterations[i] < other.iterations[i];
  // The numbers of locations need not follow the source.
  if (a.kind == b.kind && a.instruction != b.instruction)
    if (auto [itsLine, otherLine] = linesOf(kernel, a.instruction, b.instruction);
        itsLine != otherLine)
      return itsLine < otherLine;
  auto rank = [](const AccessRecord &access) {
    return std::tuple(!access.writes(), access.kind, access.instruction, access.occasion.block,
                      access.occasion.core.number());
  };
  return rank(a) < rank(b);
}

/// Puts first the instance that comes early in the lowest block, whichever was simulated first.
auto earlinessOf(const AccessRecord &first, const AccessRecord &second, HostRun shared) {
  const Occasion &a = first.occasion, &b = second.occasion;
  return std::tuple(std::max(a.block, b.block), std::min(a.block, b.block), b.core.slot,
                    a.core.slot, b.sequence, ~a.sequence, shared.begin - second.runs.begin);
}

std::string_view doingOf(const AccessRecord &access) {
  return access.kind == AccessKind::Read    ? "reads"
         : access.kind == AccessKind::Write ? "writes"
                                            : "adds to";
}

std::string hazardOf(const AccessRecord &first, const AccessRecord &second,
                     const std::string &bytes) {
  const Occasion &a = first.occasion, &b = second.occasion;
  auto who = [&](const Occasion &occasion) {
    std::string pipe(occasion.pipe == isa::Pipe::S ? "the scalar unit" : nameOf(occasion.pipe));
    if (a.block != b.block)
      return fmt::format("{} of block {}", pipe, occasion.block);
    return a.core == b.core ? pipe : fmt::format("{} of {}", pipe, occasion.core.name());
  };
  std::string earlier = who(a) == who(b) ? "an earlier instruction of the same pipe" : who(a);
  std::string_view verb = !second.writes()                   ? "read"
                          : second.kind == AccessKind::Write ? "overwrite"
                                                             : "add to";
  return fmt::format("{} may {} {} before {} has {} them", who(b), verb, bytes, earlier,
                     first.writes() ? "written" : "read");
}

} // namespace

RaceLog::Reach RaceLog::reachOf(const Occasion &a, const Occasion &b) {
  return a.block != b.block ? Reach::Launch : a.core == b.core ? Reach::Core : Reach::Block;
}

RaceLog::Key RaceLog::keyOf(const AccessRecord &old, const AccessRecord &access,
                            bool behindUnitFlag) {
  auto [lower, higher] = std::minmax(old.instruction, access.instruction);
  return {lower, higher, reachOf(old.occasion, access.occasion), behindUnitFlag,
          old.kind == AccessKind::Write && access.kind == AccessKind::Write};
}

bool RaceLog::hasEnoughOf(const AccessRecord &old, const AccessRecord &access) const {
  constexpr int64_t kPlenty = 128;
  return added > kPlenty && std::ranges::find(counted, keyOf(old, access, false)) != counted.end();
}

bool RaceLog::isSilenced(const AccessRecord &access) {
  return std::ranges::any_of(std::array{access.site, access.instruction}, [&](auto line) {
    auto [known, isNew] = silencedLines.try_emplace(line);
    if (isNew)
      known->second = findings.silences(line, FindingKind::race);
    return known->second;
  });
}

void RaceLog::add(const AccessRecord &old, const AccessRecord &access, HostRun shared,
                  bool behindUnitFlag) {
  if (const AccessRecord &read = old.writes() ? access : old; !read.writes())
    racingReads.emplace(read.site, read.memory,
                        AllocationEnds{kernel.allocations}.ownerOf(read.memory, read.start));
  if (isSilenced(old) || isSilenced(access))
    return;
  Key key = keyOf(old, access, behindUnitFlag);
  Race &race = races[key];
  ++added;
  if (std::ranges::find(counted, key) == counted.end()) {
    counted.push_back(key);
    ++race.count;
  }

  const AccessRecord &first = isMeantFirst(old, access, kernel) ? old : access;
  const AccessRecord &second = &first == &old ? access : old;
  std::optional<Instance> &kept = race.ways[first.instruction == key.lower ? 0 : 1];
  if (!kept ||
      earlinessOf(first, second, shared) < earlinessOf(kept->first, kept->second, kept->shared))
    kept = Instance{first, second, shared};

  if (!key.isOfWrites || behindUnitFlag)
    return;
  if (!race.changesBytes)
    race.changesBytes = std::make_shared<std::atomic<bool>>();
  WriteWatch watch{old.runs, access.runs, race.changesBytes};
  if (!*race.changesBytes && (watches.empty() || watches.back() != watch))
    watches.push_back(std::move(watch));
}

void RaceLog::addOverlap(const Box &rows, const Operation &copy) {
  traces::Finding *finding =
      findings.report({FindingKind::race, traces::Severity::warning, copy.location});
  if (finding == nullptr)
    return;
  int64_t stride = rows.axes[0].stride;
  finding->message = fmt::format(
      "two rows of one copy write {}, in no fixed order",
      nameBytes({rows.memory, rows.start + stride, rows.bytes - stride}, kernel, *finding));
  finding->locations.push_back(findings.locate(copy.location, "writes them", copy.occasion));
  finding->fix =
      fmt::format("put the destination's rows at least {} bytes apart, not {}", rows.bytes, stride);
}

std::vector<WriteWatch> RaceLog::takeWatches() {
  counted.clear();
  added = 0;
  return std::exchange(watches, {});
}

void RaceLog::report() const {
  int64_t number = 0;
  for (const auto &[key, race] : races) {
    // A function that reads and writes the same bytes needs one fix for both.
    if (key.isOfWrites && races.contains({key.lower, key.higher, key.reach, false, false}))
      continue;
    bool isIdentical = race.changesBytes && !*race.changesBytes;
    auto severity =
        isIdentical || key.behindUnitFlag ? traces::Severity::warning : traces::Severity::error;
    traces::Finding *finding =
        findings.report({FindingKind::race, severity, key.lower, key.higher, ++number});
    if (finding != nullptr)
      describe(key, race, isIdentical, *finding);
  }
}

void RaceLog::describe(const Key &key, const Race &race, bool isIdentical,
                       traces::Finding &finding) const {
  std::vector<Instance> ways;
  for (const std::optional<Instance> &way : race.ways)
    if (way)
      ways.push_back(*way);
  std::ranges::sort(
      ways, {}, [](const Instance &way) { return earlinessOf(way.first, way.second, way.shared); });
  const auto &[first, second, shared] = ways.front();

  finding.count = race.count;
  finding.message = hazardOf(first, second, nameBytes(second.boxOf(shared), kernel, finding));
  if (isIdentical)
    finding.message += "; both write the same values";
  if (key.behindUnitFlag)
    finding.message += "; the unit flag orders only their reads of L0C";
  for (const AccessRecord *access : {&second, &first}) {
    std::string buffer = bufferAt(kernel, access->memory, access->start);
    std::string through = buffer == finding.buffer ? "" : fmt::format(" through '{}'", buffer);
    finding.locations.push_back(findings.locate(
        access->site, fmt::format("{} them{}", doingOf(*access), through), access->occasion));
  }
  for (const AccessRecord *access : {&second, &first})
    if (access->site != access->instruction && (access == &second || key.lower != key.higher))
      finding.locations.push_back(
          locateVectorFunction(findings, {access->instruction, access->occasion}));
  finding.fix = fixOf(ways.front(), key.reach);
  if (ways.size() > 1 && key.reach != Reach::Launch)
    finding.fix += ". Also " + fixOf(ways.back(), key.reach);
}

std::string RaceLog::fixOf(const Instance &race, Reach reach) const {
  const Occasion &a = race.first.occasion, &b = race.second.occasion;
  std::pair lines = linesOf(kernel, race.first.instruction, race.second.instruction);
  std::string from = pipeInPython(a.pipe), to = pipeInPython(b.pipe);
  if (reach == Reach::Core && a.pipe == b.pipe)
    return fmt::format("add tla.pipe_barrier({}) {}", from, placeBetween(lines));
  FlagPlaces places = placeFlag(kernel, {race.first.instruction, a}, {race.second.instruction, b});
  if (reach == Reach::Core)
    return fmt::format(
        "add a flag from {} to {}, tla.flag(name, {}, {}): set it {}, and wait for it {}{}",
        nameOf(a.pipe), nameOf(b.pipe), from, to, places.set, places.wait, places.priming);
  std::string signal = fmt::format(
      "tla.cross_core_set_flag(flag, {}) {}, and tla.cross_core_wait_flag(flag, {}) {}{}", from,
      places.set, to, places.wait, places.priming);
  std::string pipes = fmt::format("from {} to {}", nameOf(a.pipe), nameOf(b.pipe));
  bool isOneKind = a.core.isCube() == b.core.isCube();
  if (reach == Reach::Block && !isOneKind)
    return fmt::format("add a cross-core flag {}: {}", pipes, signal);
  std::string apart = reach == Reach::Block
                          ? "give each vector core its own bytes, by tla.arch.sub_block_idx()"
                          : "give each block its own bytes";
  if (race.first.instruction == race.second.instruction)
    return apart + ", or let only one of them write";
  if (!isOneKind)
    return fmt::format("{}, or after line {} let all {} cores meet at a cross-core flag of mode 0, "
                       "and then signal line {} with one of mode 2",
                       apart, lines.first, nameOf(a.core.kind()), lines.second);
  if (a.pipe == isa::Pipe::S || b.pipe == isa::Pipe::S)
    signal += "; that mode cannot use the scalar pipe, so go through another, with a flag";
  return fmt::format("{}, or add a cross-core flag of mode {} {}, on every core: {}", apart,
                     reach == Reach::Block ? 1 : 0, pipes, signal);
}

} // namespace tlasim::sim
