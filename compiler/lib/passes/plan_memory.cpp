// The linear planner: each memory's allocations lie in program order, as the vendor's do.

#include "dialect/ascend.h"
#include "models/chip.h"
#include "passes/passes.h"
#include "support/arithmetic.h"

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

int64_t usableBytes(ascend::KernelOp kernel, Memory memory, const Options &options) {
  const models::Chip &chip = models::defaultChip(options.arch);
  if (memory != Memory::ub)
    return chip.capacity(memory);
  int64_t reserved = (options.reserveRuntimeUb ? chip.ubRuntimeReserve : 0) +
                     (options.reserveStackUb ? chip.ubStackReserve : 0);
  for (auto function : kernel.getOps<ascend::FunctionOp>())
    if (function.getKind() == StringRef(nameOf(isa::FunctionKind::simt)))
      reserved = std::max(reserved, chip.ubSimtReserve);
  return chip.capacity(memory) - reserved;
}

LogicalResult place(ascend::KernelOp kernel, Memory memory, const Options &options) {
  SmallVector<ascend::AllocationOp> allocations, launchSized;
  for (auto allocation : kernel.getOps<ascend::AllocationOp>())
    if (allocation.getMemory() == StringRef(nameOf(memory)))
      (allocation.getSizedAtLaunch() ? launchSized : allocations).push_back(allocation);
  allocations.append(launchSized);
  if (launchSized.size() > 1)
    return emitError(
        allocations.back().getLoc(),
        "tla.arch.get_dyn_ub: a kernel has one such region; divide it by pointer arithmetic");

  int64_t usable = usableBytes(kernel, memory, options);
  int64_t end = 0;
  std::optional<Location> firstMisfit;
  for (ascend::AllocationOp allocation : allocations) {
    int64_t address = roundUp(roundUp(end, std::max<int64_t>(allocation.getAlignment(), 1)),
                              hardwareAlignment(memory));
    allocation.setAddress(address);
    end = address + allocation.getBytes();
    if (end > usable && !firstMisfit)
      firstMisfit = allocation.getLoc();
  }
  if (!firstMisfit)
    return success();

  InFlightDiagnostic error = emitError(*firstMisfit);
  error << fmt::format(
      "tla.allocate: the kernel does not fit in {}: it needs {} bytes, and {} are usable",
      nameOf(memory), end, usable);
  for (ascend::AllocationOp allocation : allocations)
    error.attachNote(allocation.getLoc())
        << fmt::format("'{}' takes {} bytes at {}", allocation.getName().str(),
                       allocation.getBytes(), *allocation.getAddress());
  return error;
}

} // namespace

LogicalResult planMemory(ModuleOp module, const Options &options) {
  bool fits = true;
  for (auto kernel : module.getOps<ascend::KernelOp>())
    for (Memory memory : {Memory::l1, Memory::l0a, Memory::l0b, Memory::l0c, Memory::ub})
      fits &= succeeded(place(kernel, memory, options));
  return success(fits);
}

} // namespace tlasim::compiler
