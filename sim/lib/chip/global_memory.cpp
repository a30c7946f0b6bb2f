#include "chip/global_memory.h"

#include <algorithm>
#include <cmath>

namespace tlasim::sim {

namespace {

constexpr int kFetchHashBits = 12;

/// Each core has one pipe that reads global memory and one that writes it.
int globalPipes(const Placement &placement) {
  return 2 * placement.seats * static_cast<int>(placement.coresOf(0).size());
}

} // namespace

GlobalMemory::GlobalMemory(const sc_core::sc_module_name &name, Run &run)
    : sc_module(name), run(run), l2Cache(run.chip, run.launch), memory{globalPipes(run.placement)},
      fetches(1 << kFetchHashBits) {
  Channel port{kVectorCoresPerCluster};
  pairPorts.assign(run.placement.clusters, {port, port});
}

Cycle GlobalMemory::Channel::book(double cycles, Cycle start) {
  if (cycles == 0)
    return start;
  freeAt = std::max<double>(freeAt, start) + cycles;
  // Requests interleave, so a short copy behind long ones still gets its share.
  return static_cast<Cycle>(std::ceil(std::min(freeAt, start + cycles * users)));
}

models::Traffic GlobalMemory::lookUp(const Footprint &footprint, Timing &timing) {
  models::Traffic traffic;
  for (const Access &access : footprint)
    if (access.box.memory == isa::Memory::gm)
      l2Cache.access(access.box, access.kind, traffic);
  timing.l2HitBytes = traffic.bytes - traffic.missBytes;
  timing.l2MissBytes = traffic.missBytes;
  timing.writeBackBytes = traffic.writeBackBytes;
  run.result.l2HitBytes += timing.l2HitBytes;
  run.result.l2MissBytes += timing.l2MissBytes;
  return traffic;
}

void GlobalMemory::awaitFetch(const Footprint &footprint, bool misses, Timing &timing) {
  auto read = std::ranges::find_if(footprint, [](const Access &access) {
    return access.box.memory == isa::Memory::gm && access.kind == AccessKind::Read;
  });
  if (read == footprint.end())
    return;
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  int64_t address = read->box.start.bits();
  Fetch &fetch = fetches[static_cast<uint64_t>(address) * kGoldenRatio >> (64 - kFetchHashBits)];
  if (fetch.address == address) {
    timing.released = std::max(timing.released, fetch.released);
    timing.end = std::max(timing.end, fetch.end);
  }
  if (misses)
    fetch = {address, timing.released, timing.end};
}

Cycle GlobalMemory::serve(const models::Traffic &traffic, const models::Requests &requests,
                          Cycle start) {
  return memory.book(models::memoryCyclesOf(run.chip, traffic, requests), start);
}

void GlobalMemory::copy(CoreId core, const isa::Command &command, const models::Cost &cost,
                        const Footprint &footprint, InFlight &inFlight, Timing &timing) {
  models::Traffic traffic = lookUp(footprint, timing);
  if (traffic.bytes == 0)
    return;
  models::Requests requests = models::requestsOf(run.chip, traffic, command);
  models::Cost alone = models::withTraffic(run.chip, cost, traffic, requests);
  timing.released =
      std::max(timing.start + alone.holdCycles, serve(traffic, requests, timing.start));
  if (!core.isCube()) {
    Channel &port = pairPorts[core.cluster][cost.route == models::Route::ub_to_gm ? 1 : 0];
    double cycles = static_cast<double>(traffic.bytes) / run.chip.dma.pairBytesPerCycle;
    timing.released = std::max(timing.released, port.book(cycles, timing.start));
  }
  timing.released = std::max(timing.released, prefetches.arrivalOf(footprint, timing.start));
  double fills = static_cast<double>(requests.count) / run.chip.dma.requestsInFlight;
  double roundTrip = models::roundTripOf(run.chip, cost.route, requests);
  if (run.chip.dma.requestsRunAhead != 0) {
    inFlight.admitRequests(timing, fills, roundTrip);
  } else {
    // Little's law, for this copy alone.
    Cycle least = run.chip.route(cost.route).startCycles + std::llround(fills * roundTrip);
    timing.released = std::max(timing.released, timing.start + least);
  }
  timing.end = timing.released + alone.latencyCycles;
  awaitFetch(footprint, requests.missed > 0, timing);
  inFlight.admitCopy(timing, run.chip.dma.copiesInFlight);
}

void GlobalMemory::serveFunction(const Footprint &footprint, Timing &timing) {
  models::Traffic traffic = lookUp(footprint, timing);
  timing.end =
      std::max(timing.end, serve(traffic, models::requestsOf(run.chip, traffic), timing.start)) +
      (traffic.missBytes > 0 ? run.chip.hbm.latencyCycles : 0);
  timing.end = std::max(timing.end, prefetches.arrivalOf(footprint, timing.start));
  timing.released = timing.end;
}

Cycle GlobalMemory::prefetch(const Footprint &footprint, Cycle start, Timing &timing) {
  models::Traffic traffic = lookUp(footprint, timing);
  double rate = run.chip.route(models::Route::gm_to_l1).bytesPerCycle;
  // Booked from now, since a booking in the future would close the channel until then.
  Cycle end = std::max(start + static_cast<Cycle>(static_cast<double>(traffic.bytes) / rate),
                       serve(traffic, models::requestsOf(run.chip, traffic), timing.start));
  if (traffic.missBytes > 0) {
    Cycle latency = run.chip.hbm.latencyCycles;
    prefetches.add(footprint.front().box, start + latency, end + latency);
  }
  return end;
}

} // namespace tlasim::sim
