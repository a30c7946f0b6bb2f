// Gives each allocation its address, as the planner of the options would have it.

#include "isa/injected.h"
#include "memory/pipe_order.h"
#include "memory/placement.h"
#include "models/chip.h"
#include "passes/passes.h"
#include "target910b/temporary_room.h"

#include <fmt/core.h>

namespace tlasim::compiler {

using namespace mlir;
using isa::Memory;

namespace {

int64_t hardwareAlignment(Memory memory) {
  if (memory == Memory::l0c)
    return 2 * isa::kFractalBytes;
  return memory == Memory::l0a || memory == Memory::l0b ? isa::kFractalBytes : isa::kBlockBytes;
}

bool hasSimt(ascend::KernelOp kernel) {
  bool found = false;
  kernel.walk([&](ascend::InlineFunctionOp inlined) { found |= inlined.getThreads().has_value(); });
  for (auto function : kernel.getOps<ascend::FunctionOp>())
    found |= function.getKind() == StringRef(nameOf(isa::FunctionKind::simt));
  return found;
}

int64_t usableBytes(ascend::KernelOp kernel, Memory memory, const Options &options) {
  const models::Chip &chip = models::defaultChip(options.arch);
  if (memory != Memory::ub)
    return chip.capacity(memory);
  int64_t reserved = (options.reserveRuntimeUb ? chip.ubRuntimeReserve : 0) +
                     (options.reserveStackUb ? chip.ubStackReserve : 0);
  return chip.capacity(memory) - std::max(reserved, hasSimt(kernel) ? chip.ubSimtReserve : 0);
}

/// The 910B keeps the values of vector functions in the UB above all allocations.
int64_t wantedHeadroom(ascend::KernelOp kernel, Memory memory, const Options &options) {
  constexpr int64_t kRoomForValues = 8192;
  bool hasFunctions = false;
  kernel.walk([&](ascend::InlineFunctionOp) { hasFunctions = true; });
  bool needsRoom = hasFunctions && memory == Memory::ub && options.arch == isa::Arch::dav2201;
  return needsRoom ? kRoomForValues : 0;
}

/// The allocations of one memory.
class MemoryPlan {
public:
  MemoryPlan(ascend::KernelOp kernel, Memory memory, const Options &options)
      : memory(memory), usable(usableBytes(kernel, memory, options)),
        headroom(wantedHeadroom(kernel, memory, options)),
        ceiling(headroom > 0 ? a2::temporariesLimit(kernel) : usable) {}

  void add(Lifetime lifetime) {
    if (lifetime.allocation.getSizedAtLaunch())
      return launchSized.push_back(lifetime.allocation);
    lifetimes.push_back(lifetime);
    tenants.push_back(tenantOf(lifetime));
  }

  LogicalResult place(Planner planner) {
    if (launchSized.size() > 1)
      return emitError(
          launchSized.back().getLoc(),
          "tla.arch.get_dyn_ub: a kernel has one such region; divide it by pointer arithmetic");
    Addresses addresses = addressesBy(planner);
    int64_t end = endOf(tenants, addresses);
    for (ascend::AllocationOp allocation : launchSized) {
      tenants.push_back(tenantOf(lifetimes.emplace_back(Lifetime{allocation})));
      end = addresses.emplace_back(tenants.back().alignUp(end));
    }
    for (auto [lifetime, address] : llvm::zip(lifetimes, addresses))
      lifetime.allocation.setAddress(address);
    return end <= usable ? success() : refuse(planner, addresses);
  }

private:
  Tenant tenantOf(Lifetime lifetime) const {
    return {static_cast<int64_t>(lifetime.allocation.getBytes()),
            std::max<int64_t>(lifetime.allocation.getAlignment(), 1), hardwareAlignment(memory),
            lifetime.first, lifetime.last};
  }

  Addresses addressesBy(Planner planner) const {
    Addresses linear = placeLinearly(tenants);
    if (planner == Planner::linear)
      return linear;
    Addresses firstFit = placeFirstFit(tenants);
    if (planner == Planner::packed) {
      for (int64_t room = headroom; room >= isa::kVectorBytes; room /= 2)
        if (std::optional<Addresses> packed = placePacked(tenants, ceiling - room))
          return *packed;
      return placePacked(tenants, usable).value_or(firstFit);
    }
    // Alignment can make the order of first uses the worse one.
    return endOf(tenants, firstFit) <= endOf(tenants, linear) ? firstFit : linear;
  }

  std::string shortfall(Planner planner, int64_t end) const {
    if (planner == Planner::linear)
      return fmt::format("it needs {} bytes", end);
    int64_t peak = peakBytes(tenants);
    if (peak > usable)
      return fmt::format("{} bytes are live at once", peak);
    if (planner == Planner::packed)
      return fmt::format("the search found no placement for its {} live bytes", peak);
    return fmt::format("--planner reuse needs {} bytes, where packed may need only {}", end, peak);
  }

  LogicalResult refuse(Planner planner, const Addresses &addresses) {
    size_t misfit = 0;
    while (addresses[misfit] + tenants[misfit].bytes <= usable)
      ++misfit;
    InFlightDiagnostic error = emitError(lifetimes[misfit].allocation.getLoc());
    error << fmt::format("tla.allocate: the kernel does not fit in {}: {}, and {} are usable",
                         nameOf(memory), shortfall(planner, endOf(tenants, addresses)), usable);
    for (auto [lifetime, tenant, address] : llvm::zip(lifetimes, tenants, addresses)) {
      std::string name = lifetime.allocation.getName().str();
      std::string steps = fmt::format(", from step {} to {}", tenant.first, tenant.last);
      error.attachNote(lifetime.allocation.getLoc())
          << fmt::format("'{}' takes {} bytes at {}{}", name, tenant.bytes, address,
                         tenant.first > 0 ? steps : "");
      if (lifetime.keptThrough)
        error.attachNote(lifetime.keptThrough->getLoc()) << fmt::format(
            "'{}' lives through this loop, since a round may read what an earlier one wrote", name);
    }
    return error;
  }

  Memory memory;
  /// The headroom is counted down from the ceiling.
  int64_t usable, headroom, ceiling;
  std::vector<Lifetime> lifetimes;
  std::vector<Tenant> tenants;
  SmallVector<ascend::AllocationOp> launchSized;
};

LogicalResult placeAll(ascend::KernelOp kernel, ArrayRef<Lifetime> lifetimes, Planner planner,
                       const Options &options) {
  bool fits = true;
  for (Memory memory : {Memory::l1, Memory::l0a, Memory::l0b, Memory::l0c, Memory::ub}) {
    MemoryPlan plan(kernel, memory, options);
    for (Lifetime lifetime : lifetimes)
      if (lifetime.allocation.getMemory() == StringRef(nameOf(memory)))
        plan.add(lifetime);
    // A raw address may mean any byte of the linear layout, at any time.
    fits &=
        succeeded(plan.place(kernel->hasAttr(rawAddressMark(memory)) ? Planner::linear : planner));
  }
  return success(fits);
}

} // namespace

std::string rawAddressMark(Memory memory) {
  return fmt::format("raw_addresses_in_{}", nameOf(memory));
}

LogicalResult planMemory(ModuleOp module, const Options &options) {
  bool fits = true;
  for (auto kernel : module.getOps<ascend::KernelOp>()) {
    std::vector<Lifetime> unknown;
    for (auto allocation : kernel.getOps<ascend::AllocationOp>())
      if (allocation.getName() != StringRef(isa::kVectorTemporaries))
        unknown.push_back({allocation});
    fits &= succeeded(placeAll(kernel, unknown, Planner::linear, options));
    a2::placeTemporaries(kernel);
  }
  return success(fits);
}

LogicalResult shareMemory(ModuleOp module, const Options &options) {
  for (auto kernel : module.getOps<ascend::KernelOp>()) {
    Lifetimes lifetimes(kernel);
    Planner planner = std::max(options.planner, Planner::reuse);
    // A hand-written function may use any pipe, flag and address.
    kernel.walk([&](ascend::InstructionOp op) {
      planner = op.getOpcode() == isa::Opcode::CallExtern ? Planner::linear : planner;
    });
    if (failed(placeAll(kernel, lifetimes.byAllocation, planner, options)))
      return failure();
    orderSharedBytes(kernel, lifetimes, options.arch);
  }
  return success();
}

} // namespace tlasim::compiler
