#include "vector/access_log.h"

#include "sim/fault.h"

#include <fmt/core.h>

#include <cstring>

namespace tlasim::sim {

AccessLog::AccessLog(const isa::Function &function, const VectorUnit::BoundsCheck &checkBounds,
                     int64_t ubBytes)
    : function(function), checkBounds(checkBounds), ubBytes(ubBytes),
      touched(function.code.size()) {}

void AccessLog::requireAligned(isa::Address address, int64_t alignment) const {
  if ((address.offset() & (alignment - 1)) != 0)
    throw Fault(traces::FindingKind::misaligned,
                fmt::format("{} needs an address that is a multiple of {} bytes, but got {}",
                            isa::infoOf(current->opcode).mnemonic, alignment, address.offset()),
                current->location);
}

void AccessLog::add(const Box &box, AccessKind kind, bool overReads) {
  Access access{box, kind, overReads, current->location};
  admit(access);
  if (changed && kind != AccessKind::Read)
    changed->add(current - function.code.data(), access);
}

void AccessLog::addStore(const Box &element, const void *value, const CoreMemory &memory) {
  Access access{element, AccessKind::Write, false, current->location};
  admit(access);
  if (changed && std::memcmp(memory.at(element.memory, element.start), value, element.bytes) != 0)
    changed->add(current - function.code.data(), access);
}

void AccessLog::admit(const Access &access) {
  const Box &box = access.box;
  checkBounds(access);
  // Only so much lies behind UB, and a wide stride can over-read further.
  if (access.overReads && box.start.offset() + box.extent() > ubBytes + kOverReadSlack)
    throw Fault(traces::FindingKind::out_of_bounds,
                fmt::format("{} reads up to byte {} of UB, which has {}",
                            isa::infoOf(current->opcode).mnemonic,
                            box.start.offset() + box.extent(), ubBytes),
                current->location);
  if (listener)
    listener(access);

  touched.add(current - function.code.data(), access);
}

void AccessLog::finish(VectorCall &call) {
  call.footprint = touched.take();
  if (changed)
    call.changes = changed->take();
}

} // namespace tlasim::sim
