#include "check/cache_rules.h"

#include "check/wording.h"

#include <fmt/core.h>

namespace tlasim::sim {

using traces::Finding;
using traces::FindingKind;
using traces::Severity;

namespace {

bool isOfScalarUnit(const AccessRecord &access) { return access.occasion.pipe == isa::Pipe::S; }

bool shareACache(const AccessRecord &a, const AccessRecord &b) {
  return isOfScalarUnit(a) && isOfScalarUnit(b) && a.occasion.core == b.occasion.core &&
         a.occasion.block == b.occasion.block;
}

} // namespace

CacheRules::CacheRules(const isa::Kernel &kernel, std::span<const std::span<std::byte>> tensors,
                       int clusters, AccessHistory &global, const AccessHistory::Context &context,
                       FindingLog &findings)
    : kernel(kernel), global(global), context(context), findings(findings), bases(tensors.size()),
      cached(static_cast<size_t>(clusters) * kCoresPerCluster) {
  for (const AliasGroup &group : aliasGroupsOf({tensors.begin(), tensors.end()}))
    for (size_t member : group.members)
      bases[member] = reinterpret_cast<intptr_t>(group.begin);
}

HostRuns CacheRules::lineOf(const AccessRecord &access) const {
  int64_t begin =
      access.runs.begin - (access.runs.begin - bases[access.start.owner()]) % kScalarLineBytes;
  return HostRuns(HostRun{begin, begin + kScalarLineBytes});
}

void CacheRules::add(const AccessRecord &access) {
  if (isOfScalarUnit(access))
    return access.writes() ? store(access) : load(access);
  if (access.writes())
    stores.scan(access.runs, [&](const LineStore &old) {
      if (old.runs.firstShared(access.runs))
        checkSharing(old.store, access);
      return false;
    });
}

void CacheRules::load(const AccessRecord &access) {
  Cache &cache = cached[access.occasion.core.number()];
  const Clock &now = context.order.actual().clockOf(access.occasion.core, isa::Pipe::S);
  if (!cache.latest || *cache.latest != now)
    cache.latest = std::make_shared<const Clock>(now);
  auto line =
      cache.lines.try_emplace(lineOf(access).begin, cache.latest, access.site, access.occasion);
  const Fetch &fetch = line.first->second;
  if (fetch.clock == cache.latest)
    return;
  global.forEachWrite(access.runs, [&](const AccessRecord &write) {
    if (!shareACache(write, access) && now.knows(write.stamp()) &&
        !fetch.clock->knows(write.stamp()) && write.runs.firstShared(access.runs))
      reportStale(access, write, fetch);
  });
}

void CacheRules::store(const AccessRecord &access) {
  HostRuns line = lineOf(access);
  cached[access.occasion.core.number()].lines.erase(line.begin);
  bool isKept = false;
  stores.scan(line, [&](LineStore &old) {
    if (!shareACache(old.store, access))
      checkSharing(old.store, access);
    if (old.runs != line || old.store.occasion.core != access.occasion.core)
      return false;
    isKept = true;
    // That of an earlier block is never ordered before anything, so it is the one to keep.
    if (old.store.occasion.block == access.occasion.block)
      old.store = access;
    return false;
  });
  if (!isKept)
    stores.add({line, access});
  global.forEachWrite(line, [&](const AccessRecord &write) {
    if (!isOfScalarUnit(write) && write.runs.firstShared(line))
      checkSharing(write, access);
  });
}

void CacheRules::checkSharing(const AccessRecord &old, const AccessRecord &access) {
  if (bases[old.start.owner()] != bases[access.start.owner()] || old.runs.firstShared(access.runs))
    return;
  bool areBothScalar = isOfScalarUnit(old) && isOfScalarUnit(access);
  bool isOrdered = context.order.relyOn(
      [&](const Ordering &order) { return precedes(old, access, order, context); });
  if (isOrdered && !areBothScalar)
    return;
  auto [lower, higher] = std::minmax(old.site, access.site);
  Finding *finding = findings.report(
      {FindingKind::cache, areBothScalar && !isOrdered ? Severity::error : Severity::warning, lower,
       higher});
  if (finding == nullptr)
    return;
  const AccessRecord &scalar = isOfScalarUnit(access) ? access : old;
  const AccessRecord &other = &scalar == &access ? old : access;
  HostRuns line = lineOf(scalar);
  std::string bytes =
      nameBytes(scalar.boxOf({scalar.runs.begin, scalar.runs.end}), kernel, *finding);
  finding->message = fmt::format(
      "a scalar store to {} writes back its whole {}-byte cache line, and so may undo {} to other "
      "bytes of that line{}",
      bytes, kScalarLineBytes, areBothScalar ? "another core's store" : "a write",
      isOrdered ? ", unless each store is flushed at once" : "");
  finding->locations.push_back(findings.locate(scalar.site, "stores them", scalar.occasion));
  Box theirs = other.boxOf(other.runs.firstShared(line).value_or(HostRun{}));
  finding->locations.push_back(
      findings.locate(other.site,
                      fmt::format("writes bytes {} to {}", theirs.start.offset(),
                                  theirs.start.offset() + theirs.bytes - 1),
                      other.occasion));
  finding->fix = fmt::format("keep what different cores and pipes write {} bytes apart, or store "
                             "the value in UB and move it with tla.copy",
                             kScalarLineBytes);
}

void CacheRules::reportStale(const AccessRecord &access, const AccessRecord &write,
                             const Fetch &fetch) {
  Finding *finding =
      findings.report({FindingKind::cache, Severity::error, access.site, write.site, 1});
  if (finding == nullptr)
    return;
  finding->message =
      fmt::format("a scalar load of {} may give a stale value: their cache line was read before "
                  "they were written",
                  nameBytes(access.boxOf({access.runs.begin, access.runs.end}), kernel, *finding));
  finding->locations = {
      findings.locate(access.site, "reads them", access.occasion),
      findings.locate(write.site, "writes them", write.occasion),
      findings.locate(fetch.location, "brings the line into the cache", fetch.occasion)};
  finding->fix = "no flag refreshes the scalar cache: copy the value to UB with tla.copy, and read "
                 "it there";
}

} // namespace tlasim::sim
