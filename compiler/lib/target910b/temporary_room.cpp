#include "target910b/temporary_room.h"

#include "isa/chips.h"
#include "isa/injected.h"
#include "isa/probe.h"
#include "memory/placement.h"
#include "models/chip.h"
#include "passes/passes.h"
#include "target910b/values.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::kBlockBytes;

namespace {

/// What the temporaries take of a UB whose use cannot be seen, as Ascend C's own do.
constexpr int64_t kModestRoom = 8 * 1024;

int64_t ubCapacity() { return models::defaultChip(isa::Arch::dav2201).capacity(isa::Memory::ub); }

struct UbTenancy {
  explicit UbTenancy(ascend::KernelOp kernel) {
    for (auto allocation : kernel.getOps<ascend::AllocationOp>()) {
      if (allocation.getMemory() != StringRef(nameOf(isa::Memory::ub)))
        continue;
      if (allocation.getName() == StringRef(isa::kVectorTemporaries)) {
        temporaries = allocation;
      } else if (allocation.getSizedAtLaunch()) {
        sizedAtLaunch = allocation;
      } else {
        Tenant tenant{static_cast<int64_t>(allocation.getBytes()),
                      std::max<int64_t>(allocation.getAlignment(), 1), kBlockBytes};
        auto address = static_cast<int64_t>(allocation.getAddress().value_or(tenant.alignUp(end)));
        end = std::max(end, address + tenant.bytes);
      }
    }
    end = roundUp(end, kBlockBytes);
  }

  ascend::AllocationOp temporaries, sizedAtLaunch;
  /// Of all the others.
  int64_t end = 0;
};

} // namespace

int64_t temporariesLimit(ascend::KernelOp kernel) {
  // Only a kernel that is declared mixed gets cross-core flags.
  bool isMixed =
      programOf(kernel, isa::FunctionKind::cube) || !findAll(kernel, {Opcode::CrossSet}).empty();
  return ubCapacity() - (isMixed ? isa::kMailboxOf910B : 0);
}

TemporaryRoom::TemporaryRoom(ascend::KernelOp kernel) : kernel(kernel) {
  for (auto allocation : kernel.getOps<ascend::AllocationOp>()) {
    ++count;
    last = allocation;
  }
  UbTenancy ub(kernel);
  start = ub.end;
  limit = temporariesLimit(kernel);
  isHidden = ub.sizedAtLaunch || kernel->hasAttr(rawAddressMark(isa::Memory::ub));
}

int64_t TemporaryRoom::free() const {
  return kernel->hasAttr(kProbeMark) ? isa::kProbeScratchBytes - isa::kVectorBytes : limit - start;
}

int64_t TemporaryRoom::room() const { return isHidden ? std::min(free(), kModestRoom) : free(); }

LogicalResult TemporaryRoom::need(int64_t wanted, Location function) {
  // The planner has more to say of allocations that do not fit by themselves.
  int64_t left = std::max<int64_t>(free(), 0);
  if (wanted > left && (start <= ubCapacity() || free() >= 0))
    return emitError(function) << fmt::format(
               "tla.vec.func: the kernel does not fit in ub: the Ascend 910B has no vector "
               "registers, so this function needs {} bytes for its values, and the allocations "
               "leave {}",
               wanted, left);
  if (wanted > bytes)
    location = function;
  bytes = std::max(bytes, wanted);
  return success();
}

void TemporaryRoom::allocate() {
  if (!location)
    return;
  auto builder = OpBuilder::atBlockBegin(kernel.getBody());
  if (last)
    builder.setInsertionPointAfter(last);
  builder.create<ascend::AllocationOp>(*location, StringRef(isa::kVectorTemporaries),
                                       StringRef(nameOf(isa::Memory::ub)), bytes, kBlockBytes,
                                       false, IntegerAttr());
}

void placeTemporaries(ascend::KernelOp kernel) {
  UbTenancy ub(kernel);
  if (!ub.temporaries)
    return;
  if (kernel->hasAttr(kProbeMark))
    return ub.temporaries.setAddress(isa::kProbeScratch + isa::kVectorBytes);
  auto bytes = static_cast<int64_t>(ub.temporaries.getBytes());
  ub.temporaries.setAddress(ub.sizedAtLaunch ? ub.end : temporariesLimit(kernel) - bytes);
  if (ub.sizedAtLaunch)
    ub.sizedAtLaunch.setAddress(
        roundUp(ub.end + bytes, std::max<int64_t>(ub.sizedAtLaunch.getAlignment(), kBlockBytes)));
}

} // namespace tlasim::compiler::a2
