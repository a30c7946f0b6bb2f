#include "defined/core_shadow.h"

namespace tlasim::sim {

using isa::Memory;

Mark Origins::markOf(const Origin &origin) {
  constexpr size_t kMaxOrigins = kNeverWritten - 2;
  size_t index = std::ranges::find(origins, origin) - origins.begin();
  if (index == origins.size() && index < kMaxOrigins)
    origins.push_back(origin);
  return static_cast<Mark>(index + 1);
}

void CoreShadow::startBlock() {
  sureBits.clear();
  for (ShadowMemory *memory : onChip)
    if (memory != nullptr)
      memory->forget();
}

void CoreShadow::defineAll() {
  auto define = [](std::span<ShadowMemory *const> memories) {
    for (ShadowMemory *memory : memories)
      if (memory != nullptr)
        memory->fill(0, memory->capacity, kDefined);
  };
  define(onChip);
  define(clusterUb);
}

void CoreShadow::read(const Reading &reading, int64_t bytes, Mark *marks) const {
  auto markOf = [&](bool isPastEnd) {
    return origins.markOf(
        {reading.location, reading.memory, ends.ownerOf(reading.memory, reading.start), isPastEnd});
  };
  int64_t own =
      reading.overReads ? std::min(bytes, ends.roomAfter(reading.memory, reading.start)) : bytes;
  of(reading.memory).read(reading.start.offset(), own, marks);
  if (std::memchr(marks, kNeverWritten, own) != nullptr) {
    Mark mark = markOf(false);
    for (int64_t i = 0; i < own; ++i)
      marks[i] = marks[i] == kNeverWritten ? mark : marks[i];
  }
  if (own < bytes)
    std::memset(marks + own, markOf(true), bytes - own);
}

Mark CoreShadow::read(const Reading &reading, int64_t bytes) const {
  if (isDefined(reading, bytes))
    return kDefined;
  std::array<Mark, isa::kVectorBytes> marks;
  Mark greatest = kDefined;
  for (Reading part = reading; bytes > 0; bytes -= std::ssize(marks)) {
    int64_t count = std::min(bytes, std::ssize(marks));
    read(part, count, marks.data());
    greatest = std::max(greatest, greatestOf(marks.data(), count));
    part.start = part.start + count;
  }
  return greatest;
}

Mark CoreShadow::load(const isa::op::Load &load, isa::LocationId location) const {
  return load.memory == Memory::gm ? kDefined
                                   : read({location, load.memory, load.src}, bytesOf(load.type));
}

void CoreShadow::store(const isa::op::Store &store, isa::LocationId location, Mark value) {
  int64_t bytes = bytesOf(store.type);
  if (store.memory != Memory::gm)
    of(store.memory).fill(store.dst.offset(), bytes, value);
  else if (value != kDefined)
    escapes.add(isa::Opcode::Store, location, {value, store.dst, bytes, bytes, bytes});
}

bool CoreShadow::readsOnlyDefined(const Footprint &footprint) const {
  bool holds = true;
  for (const Access &access : footprint)
    if (const Box &box = access.box;
        holds && access.kind == AccessKind::Read && box.memory != Memory::gm)
      forEachRun(box, [&](isa::Address start) {
        holds =
            holds && isDefined({access.location, box.memory, start, access.overReads}, box.bytes);
      });
  return holds;
}

void CoreShadow::fillWrites(const Footprint &footprint, Mark mark) const {
  for (const Access &access : footprint)
    if (const Box &box = access.box; access.kind != AccessKind::Read && box.memory != Memory::gm)
      forEachRun(box, [&](isa::Address start) {
        of(box.memory, box.subBlock).fill(start.offset(), box.bytes, mark);
      });
}

} // namespace tlasim::sim
