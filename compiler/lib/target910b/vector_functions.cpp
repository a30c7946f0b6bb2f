// Each call of a vector function becomes instructions of its caller. All functions share one
// allocation for their temporaries, in the UB that the kernel's own allocations leave.

#include "models/chip.h"
#include "target910b/function_rewriter.h"
#include "target910b/passes.h"

#include <mlir/IR/IRMapping.h>

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

/// What the temporaries take of a UB whose use cannot be seen, as Ascend C's own do.
constexpr int64_t kModestRoom = 8 * 1024;

class TemporaryRoom {
public:
  explicit TemporaryRoom(ascend::KernelOp kernel) : kernel(kernel) {
    for (auto allocation : kernel.getOps<ascend::AllocationOp>()) {
      ++index;
      last = allocation;
      if (allocation.getMemory() != StringRef(nameOf(isa::Memory::ub)))
        continue;
      if (allocation.getSizedAtLaunch())
        sizedAtLaunch = allocation;
      else
        start = std::max<int64_t>(start, allocation.getAddress().value() + allocation.getBytes());
    }
    start = roundUp(start, isa::kBlockBytes);
    auto isRaw = [](InstructionOp copy) {
      return allocationsOf(inputOf(copy, copy.getOpcode() == Opcode::CopyGmToUb ? "dst" : "src"))
          .empty();
    };
    isHidden = sizedAtLaunch ||
               llvm::any_of(findAll(kernel, {Opcode::CopyGmToUb, Opcode::CopyUbToGm}), isRaw);
  }

  int64_t room() const { return isHidden ? std::min(free(), kModestRoom) : free(); }

  LogicalResult need(int64_t wanted, Location function) {
    if (wanted > free())
      return emitError(function) << fmt::format(
                 "tla.vec.func: the kernel does not fit in ub: the Ascend 910B has no vector "
                 "registers, so this function needs {} bytes for its values, and the allocations "
                 "leave {}",
                 wanted, free());
    if (wanted > bytes)
      location = function;
    bytes = std::max(bytes, wanted);
    return success();
  }

  /// At the top, or below the region that the launch sizes.
  void allocate() {
    if (bytes == 0)
      return;
    auto builder = OpBuilder::atBlockBegin(kernel.getBody());
    if (last)
      builder.setInsertionPointAfter(last);
    builder.create<ascend::AllocationOp>(
        *location, "vector temporaries", StringRef(nameOf(isa::Memory::ub)), bytes,
        isa::kBlockBytes, false,
        builder.getI64IntegerAttr(sizedAtLaunch ? start : start + free() - bytes));
    if (sizedAtLaunch)
      sizedAtLaunch.setAddress(roundUp(
          start + bytes, std::max<int64_t>(sizedAtLaunch.getAlignment(), isa::kBlockBytes)));
  }

  int64_t index = 0;

private:
  int64_t free() const {
    return models::defaultChip(isa::Arch::dav2201).capacity(isa::Memory::ub) - start;
  }

  ascend::KernelOp kernel;
  ascend::AllocationOp last, sizedAtLaunch;
  int64_t start = 0, bytes = 0;
  bool isHidden = false;
  std::optional<Location> location;
};

/// Returns the bytes of its temporaries.
int64_t rewriteCall(InstructionOp call, ascend::FunctionOp callee, FlagPool &flags,
                    const TemporaryRoom &room) {
  // With the caller's values in place of the parameters, addresses can be traced to allocations.
  OpBuilder builder(call);
  auto source = builder.create<ascend::InlineFunctionOp>(call.getLoc(), nullptr);
  IRMapping arguments;
  arguments.map(callee.getBody()->getArguments(), call.getInputs());
  callee.getRegion().cloneInto(&source.getRegion(), arguments);

  // A branch that is always taken gives the instructions a block with an end.
  UbLanes out(call.getContext(), flags);
  out.moveBefore(call);
  out.emitIf(1, [&] {
    out.begin();
    FunctionRewriter(out).rewriteBlock(*source.getBody());
    out.flush();
  });
  int64_t bytes = out.finish(call->getPrevNode()->getRegion(0).front(), room.index, room.room());
  source.erase();
  call.erase();
  return bytes;
}

LogicalResult rewriteCallsOf(ascend::KernelOp kernel) {
  ascend::FunctionOp program = programOf(kernel, isa::FunctionKind::vector);
  if (!program)
    return success();
  auto functions = llvm::to_vector(kernel.getOps<ascend::FunctionOp>());
  TemporaryRoom room(kernel);
  FlagPool flags(program);
  for (InstructionOp call : findAll(program, {Opcode::CallSimd})) {
    Location location = call.getLoc();
    if (failed(room.need(rewriteCall(call, functions[fixedOf(call, "function")], flags, room),
                         location)))
      return failure();
  }
  flags.finish();
  room.allocate();
  for (ascend::FunctionOp function : functions)
    if (function.getKind() == StringRef(nameOf(isa::FunctionKind::simd)))
      function.erase();
  return success();
}

} // namespace

LogicalResult rewriteVectorFunctions(ModuleOp module, const Options &) {
  for (auto kernel : module.getOps<ascend::KernelOp>())
    if (failed(rewriteCallsOf(kernel)))
      return failure();
  return success();
}

} // namespace tlasim::compiler::a2
