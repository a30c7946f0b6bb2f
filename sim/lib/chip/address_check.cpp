#include "chip/address_check.h"

#include "chip/address_fault.h"
#include "sim/allocation_ends.h"
#include "sim/core_memory.h"

#include <fmt/core.h>

namespace tlasim::sim {

using isa::Memory;
using isa::Opcode;

namespace {

constexpr int64_t kL0CReadAlignment = 64;
constexpr int64_t kL0CWriteAlignment = 1024;

/// The memories of an instruction's leading address operands. Global memory takes any address.
std::array<Memory, 3> addressedMemories(Opcode opcode) {
  using enum Memory;
  switch (opcode) {
  case Opcode::CopyGmToUb:
    return {ub};
  case Opcode::CopyUbToGm:
    return {gm, ub};
  case Opcode::CopyUbToL1:
    return {l1, ub};
  case Opcode::CopyGmToL1:
  case Opcode::CopyGmToL1Nd2Nz:
  case Opcode::CopyGmToL1Dn2Nz:
  case Opcode::FillL1:
    return {l1};
  case Opcode::CopyL1ToL0A:
  case Opcode::CopyL1ToL0AMx:
  case Opcode::LoadL0A:
  case Opcode::LoadL0ATransposed:
  case Opcode::LoadL0AMatrix:
    return {l0a, l1};
  case Opcode::CopyL1ToL0B:
  case Opcode::CopyL1ToL0BMx:
  case Opcode::LoadL0B:
  case Opcode::LoadL0BTransposed:
  case Opcode::LoadL0BMatrix:
    return {l0b, l1};
  case Opcode::CopyL0CToGm:
    return {gm, l0c};
  case Opcode::CopyL0CToL1:
    return {l1, l0c};
  case Opcode::CopyL0CToUb:
    return {ub, l0c};
  case Opcode::Mmad:
  case Opcode::MmadMx:
    return {l0c, l0a, l0b};
  default:
    return {};
  }
}

int64_t alignmentOf(Memory memory, bool isDestination) {
  if (memory == Memory::l0c)
    return isDestination ? kL0CWriteAlignment : kL0CReadAlignment;
  return memory == Memory::l0a || memory == Memory::l0b ? isa::kFractalBytes : isa::kBlockBytes;
}

bool liesWithin(const Box &box, int64_t size) {
  int64_t offset = box.start.offset();
  return offset >= 0 && box.extent() <= size - offset;
}

/// Such as "writes bytes 64 to 95".
std::string describe(const Access &access) {
  int64_t first = access.box.start.offset();
  return fmt::format("{} bytes {} to {}", access.kind == AccessKind::Read ? "reads" : "writes",
                     first, first + access.box.extent() - 1);
}

/// `base` is where the buffer starts.
[[noreturn]] void fail(const Access &access, const std::string &message, std::string fix,
                       std::string buffer = {}, int64_t base = 0) {
  AddressFault fault(traces::FindingKind::out_of_bounds, message, access.location);
  fault.fix = std::move(fix);
  fault.buffer = std::move(buffer);
  fault.firstByte = access.box.start.offset() - base;
  fault.endByte = fault.firstByte + access.box.extent();
  throw std::move(fault);
}

} // namespace

void AddressCheck::checkBounds(const Access &access) const {
  if (access.box.memory == Memory::gm)
    checkTensor(access);
  else
    checkOnChip(access);
}

void AddressCheck::checkTensor(const Access &access) const {
  int64_t owner = access.box.start.owner();
  if (owner < 0 || owner >= std::ssize(kernel.arguments) || !kernel.arguments[owner].isTensor)
    fail(access,
         fmt::format("the global address {:#x} belongs to no tensor of the launch",
                     static_cast<uint64_t>(access.box.start.bits())),
         "take the address from a tensor argument");
  const isa::Argument &declared = kernel.arguments[owner];
  const ArgumentValue &value = launch.arguments[owner];
  if (!liesWithin(access.box, std::ssize(value.data)))
    fail(access,
         fmt::format("{} of tensor '{}', which has {} bytes", describe(access), declared.name,
                     value.data.size()),
         "check the offset, and cut the tile or guard the access at the tensor's edge",
         declared.name);
  if (access.kind != AccessKind::Read && (declared.readOnly || value.writeProtected))
    fail(access,
         fmt::format("{} of tensor '{}', which is read-only", describe(access), declared.name),
         "pass a tensor that may be written", declared.name);
}

void AddressCheck::checkOnChip(const Access &access) const {
  const Box &box = access.box;
  int64_t capacity = chip.capacity(box.memory);
  int64_t slack = access.overReads && access.kind == AccessKind::Read ? kOverReadSlack : 0;
  if (liesWithin(box, capacity + slack) && box.start.offset() < capacity)
    return;
  const isa::Allocation *owner = AllocationEnds{kernel.allocations}.ownerOf(box.memory, box.start);
  fail(access,
       fmt::format("{} of {}{}, but {} has {} bytes", describe(access), nameOf(box.memory),
                   through(box.memory, box.start), nameOf(box.memory), capacity),
       "use a smaller tile or offset",
       owner != nullptr ? owner->name : std::string(nameOf(box.memory)),
       owner != nullptr ? owner->address : 0);
}

void AddressCheck::checkAlignment(const isa::Command &command) const {
  std::array<Memory, 3> memories = addressedMemories(command.opcode);
  for (size_t i = 0; i < memories.size(); ++i) {
    isa::Address address(command.operands[i]);
    int64_t alignment = alignmentOf(memories[i], i == 0);
    if (memories[i] == Memory::gm || (address.offset() & (alignment - 1)) == 0)
      continue;
    AddressFault fault(traces::FindingKind::misaligned,
                       fmt::format("{} {} from byte {} of {}{}, but must start at a multiple of {}",
                                   isa::infoOf(command.opcode).mnemonic,
                                   i == 0 ? "writes" : "reads", address.offset(),
                                   nameOf(memories[i]), through(memories[i], address), alignment));
    fault.fix = fmt::format(
        "round the tile's offset, and the alignment of its allocation, up to {} bytes", alignment);
    throw std::move(fault);
  }
}

std::string AddressCheck::through(Memory memory, isa::Address address) const {
  int64_t owner = address.owner();
  if (owner < 0 || owner >= std::ssize(kernel.allocations) ||
      kernel.allocations[owner].memory != memory)
    return {};
  return fmt::format(" through '{}'", kernel.allocations[owner].name);
}

} // namespace tlasim::sim
