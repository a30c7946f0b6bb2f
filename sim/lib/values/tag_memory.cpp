#include "values/tag_memory.h"

#include "defined/core_shadow.h"
#include "values/finite.h"

namespace tlasim::sim {

TagMemory TagMemory::toward(int subBlock) const {
  TagMemory seen = *this;
  auto turn = [&](CoreMemory &memory) {
    if (std::span<std::byte> &ub = memory.onChip[static_cast<size_t>(isa::Memory::ub)]; ub.empty())
      ub = memory.clusterUb[subBlock];
  };
  turn(seen.values);
  std::ranges::for_each(seen.planes, turn);
  return seen;
}

Tagged TagMemory::read(isa::DType type, isa::Memory memory, isa::Address address) const {
  double value = numberAt(type, values.at(memory, address));
  return {value, std::isfinite(value) ? 0 : at(memory, address).ofElement(type)};
}

bool TagMemory::any(const Box &box) const {
  bool found = false;
  forEachRun(box,
             [&](isa::Address start) { found = found || at(box.memory, start).any(box.bytes); });
  return found;
}

void TagMemory::fillWrites(const Footprint &footprint, Tag tag) const {
  for (const Access &access : footprint) {
    const Box &box = access.box;
    if (access.kind == AccessKind::Read)
      continue;
    TagMemory target = toward(box.subBlock);
    forEachRun(box,
               [&](isa::Address start) { target.at(box.memory, start).fill(0, box.bytes, tag); });
  }
}

} // namespace tlasim::sim
