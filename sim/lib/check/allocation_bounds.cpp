#include "check/allocation_bounds.h"

#include "check/wording.h"
#include "chip/pipe_buffer.h"
#include "isa/injected.h"
#include "support/arithmetic.h"

#include <fmt/core.h>

namespace tlasim::sim {

using isa::Opcode;

namespace {

/// Whether all that the box holds from `limit` on may be what the instruction rounds its tile up
/// by.
bool isOnlyPadding(const Box &box, const isa::Command &command, int64_t limit,
                   const isa::Kernel &kernel) {
  int64_t end = box.start.offset() + box.extent();
  // Half of a copy between cores is rounded up as the 950's whole one is.
  bool sends = command.opcode == Opcode::CopyL0CToGm || command.opcode == Opcode::CopyUbToGm;
  if ((sends || command.opcode == Opcode::CopyGmToUb) &&
      isInPipeBuffer(kernel, isa::Address(command.operands[sends ? 0 : 1])))
    return box.memory == isa::Memory::l0c || end < limit + 2 * isa::kBlockBytes;
  switch (command.opcode) {
  case Opcode::CopyGmToUb:
  case Opcode::CopyGmToL1:
  case Opcode::CopyUbToL1: {
    int64_t bytes = command.as<isa::op::CopyUbToL1>().bytes;
    bool isWholeBlocks = bytes == isa::kBlockBytes && command.opcode == Opcode::CopyUbToL1;
    return end - (isWholeBlocks ? bytes - 1 : roundUp(bytes, isa::kBlockBytes) - bytes) <= limit;
  }
  case Opcode::CopyGmToL1Nd2Nz:
  case Opcode::CopyGmToL1Dn2Nz:
  case Opcode::FillL1:
    return end <= roundUp(limit, isa::kBlockBytes);
  case Opcode::CopyL0CToUb: {
    isa::UbTarget target = command.as<isa::op::CopyL0CToUb>().target;
    bool isRoundedUp = target == isa::UbTarget::split_m || target == isa::UbTarget::split_n;
    return isRoundedUp && (box.memory == isa::Memory::l0c || end < limit + 2 * isa::kBlockBytes);
  }
  // It moves whole fractals; the mmad that reads them knows the true shape.
  case Opcode::CopyL1ToL0A:
  case Opcode::CopyL1ToL0B:
  case Opcode::LoadL0A:
  case Opcode::LoadL0B:
  case Opcode::LoadL0ATransposed:
  case Opcode::LoadL0BTransposed:
  case Opcode::LoadL0AMatrix:
  case Opcode::LoadL0BMatrix:
    return true;
  default:
    return false;
  }
}

const isa::Allocation *allocationWithin(const AllocationEnds &ends, isa::Memory memory,
                                        int64_t begin, int64_t end) {
  for (const isa::Allocation &other : ends.allocations)
    if (other.memory == memory && std::max(begin, other.address) < std::min(end, ends.endOf(other)))
      return &other;
  return nullptr;
}

/// What lies from the 910B's temporaries on is not where the 950 has it.
void checkRawAddress(const Access &access, const Operation &operation, const isa::Kernel &kernel,
                     FindingLog &log) {
  const Box &box = access.box;
  if (box.memory != isa::Memory::ub || kernel.allocations.empty())
    return;
  const isa::Allocation &temporaries = kernel.allocations.back();
  int64_t begin = box.start.offset(), end = begin + box.extent();
  if ((access.overReads ? begin + 1 : end) <= temporaries.address ||
      temporaries.name != isa::kVectorTemporaries)
    return;
  traces::Finding *finding =
      log.report({traces::FindingKind::out_of_bounds, traces::Severity::error, operation.location,
                  temporaries.location});
  if (finding == nullptr)
    return;
  finding->buffer = nameOf(box.memory);
  finding->firstByte = begin;
  finding->endByte = end;
  finding->message = fmt::format(
      "{} bytes {} to {} of ub by a raw address, but the Ascend 910B keeps the values of vector "
      "functions from byte {} on",
      access.kind == AccessKind::Read ? "reads" : "writes", begin, end - 1, temporaries.address);
  finding->locations = {log.locate(operation.location, "", operation.occasion),
                        log.locate(temporaries.location, "needs them")};
  finding->fix = "use a lower address, or tla.allocate";
}

} // namespace

void checkAllocationBounds(const Access &access, const Operation &operation,
                           const AllocationEnds &ends, const isa::Kernel &kernel, FindingLog &log) {
  const Box &box = access.box;
  const isa::Allocation *owner = ends.ownerOf(box.memory, box.start);
  if (owner == nullptr)
    return checkRawAddress(access, operation, kernel, log);
  int64_t begin = box.start.offset(), end = begin + box.extent(), limit = ends.endOf(*owner);
  bool startsBefore = begin < owner->address;
  // A later register of a tile, or a later run of the 910B's fractals, may be padding alone.
  Opcode opcode = operation.command.opcode;
  bool isOneOfMany = operation.pipe == isa::Pipe::V ||
                     (opcode >= Opcode::LoadL0A && opcode <= Opcode::LoadL0BTransposed &&
                      begin < limit + 2 * isa::kFractalBytes);
  if (!startsBefore && (end <= limit || (access.overReads && (begin < limit || isOneOfMany))))
    return;
  const isa::Allocation *victim =
      startsBefore ? allocationWithin(ends, box.memory, begin, std::min(end, owner->address))
                   : allocationWithin(ends, box.memory, std::max(begin, limit), end);
  bool reads = access.kind == AccessKind::Read;
  bool isPadding =
      !startsBefore && begin < limit && isOnlyPadding(box, operation.command, limit, kernel);
  if (isPadding && (reads || victim == nullptr))
    return;

  isa::LocationId line = access.location != isa::kNoLocation ? access.location : operation.location;
  traces::Finding *finding =
      log.report({traces::FindingKind::out_of_bounds, traces::Severity::error, line,
                  operation.location, static_cast<int64_t>(box.memory)});
  if (finding == nullptr)
    return;
  finding->buffer = owner->name;
  finding->firstByte = begin - owner->address;
  finding->endByte = end - owner->address;
  finding->message = fmt::format(
      "{} bytes {} to {} of '{}', which has {} bytes{}", reads ? "reads" : "writes",
      finding->firstByte, finding->endByte - 1, owner->name, limit - owner->address,
      victim == nullptr ? ""
                        : fmt::format(", and {}reaches into '{}'",
                                      isPadding ? "its padding " : "so ", victim->name));
  finding->locations.push_back(log.locate(line, "", operation.occasion));
  if (line != operation.location)
    finding->locations.push_back(
        locateVectorFunction(log, {operation.location, operation.occasion}));
  if (owner->location != isa::kNoLocation)
    finding->locations.push_back(
        log.locate(owner->location, fmt::format("allocates '{}'", owner->name)));
  if (startsBefore)
    finding->fix = "check the offset or index, which is negative";
  else
    finding->fix =
        fmt::format("allocate at least {} bytes for '{}', or {}", finding->endByte, owner->name,
                    operation.pipe == isa::Pipe::V && !reads ? "mask the store"
                                                             : "use a smaller tile or offset");
}

} // namespace tlasim::sim
