#include "chip/global_memory.h"

#include <algorithm>
#include <cmath>

namespace tlasim::sim {

namespace {

/// Takes up to `wanted` from `stock`, and returns how much that was.
int64_t draw(int64_t &stock, int64_t wanted) {
  int64_t taken = std::min(stock, wanted);
  stock -= taken;
  return taken;
}

} // namespace

GlobalMemory::GlobalMemory(const sc_core::sc_module_name &name, const models::Chip &chip,
                           const Launch &launch)
    : sc_module(name), l2{chip.global.l2GbPerSecond / chip.cyclesOfNs(1)},
      hbm{chip.global.hbmGbPerSecond / chip.cyclesOfNs(1)}, roomForWrites(chip.global.l2Mib << 20) {
  for (const ArgumentValue &argument : launch.arguments)
    coldBytes.push_back(std::ssize(argument.data));
}

Cycle GlobalMemory::Channel::book(int64_t bytes, Cycle start) {
  if (bytes == 0)
    return start;
  freeAt = std::max<double>(freeAt, start) + bytes / bytesPerCycle;
  return static_cast<Cycle>(std::ceil(freeAt));
}

Cycle GlobalMemory::transfer(const Footprint &footprint, Cycle start) {
  int64_t l2Bytes = 0, hbmBytes = 0;
  for (const Access &access : footprint) {
    const Box &box = access.box;
    if (box.memory != isa::Memory::gm)
      continue;
    int64_t bytes = box.bytes * box.axes[0].count * box.axes[1].count;
    int64_t firstTouched = draw(coldBytes[box.start.owner()], bytes);
    l2Bytes += bytes;
    hbmBytes += access.kind == AccessKind::Read ? firstTouched
                                                : firstTouched - draw(roomForWrites, firstTouched);
  }
  return std::max(l2.book(l2Bytes, start), hbm.book(hbmBytes, start));
}

} // namespace tlasim::sim
