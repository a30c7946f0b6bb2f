#include "chip/prefetch_queue.h"

#include "chip/core.h"
#include "data/footprint_builder.h"

#include <fmt/core.h>

namespace tlasim::sim {

namespace {

constexpr int64_t kMostPrefetchedRows = int64_t{1} << 22;
constexpr int64_t kMostPrefetchedRowBytes = int64_t{1} << 40;

} // namespace

void PrefetchQueue::run(const isa::Command &command, Timing &timing) {
  if (command.opcode == isa::Opcode::Prefetch)
    return post(command, timing);
  int64_t event = command.as<isa::op::PrefetchWait>().event;
  if (event < 0 || event >= std::ssize(arrivals))
    throw Fault(traces::FindingKind::operand,
                fmt::format("prefetch_wait: no prefetch of this core gave the event {}", event));
  timing.released = timing.end = std::max(timing.start, arrivals[event]);
}

void PrefetchQueue::post(const isa::Command &command, Timing &timing) {
  auto prefetch = command.as<isa::op::Prefetch>();
  FootprintBuilder out(command.opcode);
  out.limit(prefetch.rows, kMostPrefetchedRows, "rows");
  out.limit(prefetch.bytes, kMostPrefetchedRowBytes, "bytes in a row");
  out.read({isa::Memory::gm,
            prefetch.src,
            prefetch.bytes,
            {out.axis(isa::Memory::gm, prefetch.rows, prefetch.srcStride, "rows")}});
  Footprint wanted = out.take();
  if (wanted.empty())
    return core.scalar.deliver(command, 0);
  core.run.addresses.checkBounds(wanted.front());

  // The scalar unit writes a descriptor to global memory, and the engine hears of it as of a flag.
  const models::Chip &chip = core.run.chip;
  timing.released = timing.end = timing.start + chip.scalar.missCycles;
  Cycle start = std::max(timing.end + chip.sync.chipCycles, engineFreeAt);
  engineFreeAt = core.shared.globalMemory.prefetch(wanted, start, timing);
  core.scalar.deliver(command, std::ssize(arrivals));
  arrivals.push_back(engineFreeAt + chip.hbm.latencyCycles);
}

} // namespace tlasim::sim
