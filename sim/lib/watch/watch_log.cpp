#include "watch/watch_log.h"

#include "traces/tensor_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <utility>

namespace tlasim::sim {

namespace {

/// What a value counts for besides its elements, so that the limit bounds scalars too.
constexpr int64_t kBytesPerValue = 256;

traces::WatchedVariable variableOf(const isa::Probe &probe) {
  return {probe.name,
          probe.file,
          probe.line,
          std::string(probe.kind == isa::ProbeKind::vector ? "register" : nameOf(probe.kind)),
          probe.type,
          std::string(probe.kind == isa::ProbeKind::tile ? nameOf(probe.shownMemory) : ""),
          probe.loops};
}

std::string placeOfLine(const std::string &file, int64_t line) {
  return fmt::format("{}:{}", std::filesystem::path(file).filename().string(), line);
}

} // namespace

WatchLog::WatchLog(const isa::Kernel &twin, std::span<const isa::WatchedLine> lines,
                   int64_t maxBytes)
    : lines(lines), maxBytes(maxBytes), room(maxBytes), hasRun(lines.size()) {
  std::vector<Site *> inOrder;
  sites.resize(twin.texts.size());
  for (size_t i = 0; i < sites.size(); ++i)
    if (std::optional<isa::Probe> probe = isa::Probe::parse(twin.texts[i]);
        probe && probe->watch < std::ssize(lines))
      inOrder.push_back(&sites[i].emplace(Site{*probe}));
  std::ranges::sort(inOrder, {},
                    [](const Site *site) { return std::pair(site->probe.watch, site); });
  std::map<std::tuple<int64_t, std::string, isa::ProbeKind>, int64_t> counters;
  for (Site *site : inOrder) {
    const isa::Probe &probe = site->probe;
    traces::WatchedVariable variable = variableOf(probe);
    site->variable = std::ranges::find(watched.variables, variable) - watched.variables.begin();
    if (site->variable == std::ssize(watched.variables))
      watched.variables.push_back(variable);
    site->counter =
        counters.try_emplace({probe.watch, probe.name, probe.kind}, counters.size()).first->second;
  }
}

const WatchLog::Site *WatchLog::siteOf(int64_t text) const {
  if (text >= std::ssize(sites))
    return nullptr;
  const std::optional<Site> &site = sites[text];
  return site ? &*site : nullptr;
}

bool WatchLog::isChosen(const Site &site, const traces::WatchedValue &value) const {
  const std::vector<std::string> &loops = site.probe.loops;
  return std::ranges::all_of(lines[site.probe.watch].filters, [&](const auto &filter) {
    int64_t number = -1;
    if (auto coordinate = parseEnum<isa::WatchCoordinate>(filter.name))
      number = std::array{value.block, value.subBlock, value.thread,
                          value.iteration}[static_cast<size_t>(*coordinate)];
    else if (auto loop = std::ranges::find(loops, filter.name); loop != loops.end())
      number = value.loops[loop - loops.begin()];
    return number >= filter.least && number <= filter.most;
  });
}

WatchLog::Entry *WatchLog::admit(const Site &site, CoreId core, traces::WatchedValue value) {
  auto &[block, count] = iterations[{site.counter, core.number(), value.thread}];
  if (std::exchange(block, value.block) != value.block)
    count = 0;
  value.iteration = count++;
  hasRun[site.probe.watch] = true;
  if (!isChosen(site, value))
    return nullptr;
  std::optional<int64_t> bytes =
      traces::arrayBytes(value.shape, isa::bytesOf(traces::arrayType(site.probe.type)));
  isFull = isFull || !bytes || *bytes + kBytesPerValue > room;
  if (isFull || !bytes) {
    ++leftOut.try_emplace(site.variable, LeftOut{0, value.block, value.iteration})
          .first->second.count;
    return nullptr;
  }
  room -= *bytes + kBytesPerValue;
  value.variable = site.variable;
  value.core = core.name();
  return &entries.emplace_back(Entry{&site, core.number(), entries.size(), std::move(value)});
}

void WatchLog::addNotes() {
  std::set<int64_t> probed, kept;
  std::map<int64_t, int64_t> outside;
  for (const std::optional<Site> &site : sites)
    if (site && !leftOut.contains(site->variable))
      probed.insert(site->probe.watch);
  for (const std::optional<Site> &site : sites)
    if (site && leftOut.contains(site->variable))
      probed.erase(site->probe.watch);
  for (const Entry &entry : entries) {
    kept.insert(entry.site->probe.watch);
    if (entry.outside > 0)
      outside[entry.value.variable] += entry.outside;
  }
  for (int64_t watch : probed)
    if (!kept.contains(watch))
      watched.notes.push_back(fmt::format(
          "{} gave no value: {}", placeOfLine(lines[watch].file, lines[watch].line),
          hasRun[watch] && !lines[watch].filters.empty() ? "none of its runs is among those chosen"
                                                         : "it did not run in this launch"));
  auto nameOfVariable = [&](int64_t index) {
    const traces::WatchedVariable &variable = watched.variables[index];
    return fmt::format("`{}` at {}", variable.name, placeOfLine(variable.file, variable.line));
  };
  for (const auto &[variable, count] : outside)
    watched.notes.push_back(
        fmt::format("{} elements of {} lie outside their tensor or memory, and are given as zero",
                    count, nameOfVariable(variable)));
  for (const auto &[variable, lost] : leftOut)
    watched.notes.push_back(fmt::format(
        "watching stopped at {:g} MiB, and left out {} values of {}, the first in block {}, "
        "iteration {}; choose fewer, as with :block={}:iteration={}, or raise --watch-mib or "
        "`watch_mib`",
        static_cast<double>(maxBytes) / (1 << 20), lost.count, nameOfVariable(variable), lost.block,
        lost.iteration, lost.block, lost.iteration));
}

traces::Watched WatchLog::take() {
  // A run that failed never came to some.
  std::erase_if(entries, [](const Entry &entry) { return !entry.bytes; });
  addNotes();
  std::ranges::sort(entries, {}, [](const Entry &entry) {
    return std::tuple(entry.site->probe.watch, entry.value.block, entry.core, entry.value.thread,
                      entry.serial);
  });
  watched.data.reserve(maxBytes - room);
  for (; !entries.empty(); entries.pop_front())
    if (Entry &entry = entries.front(); entry.bytes)
      watched.add(std::move(entry.value), *entry.bytes);
  return std::move(watched);
}

} // namespace tlasim::sim
