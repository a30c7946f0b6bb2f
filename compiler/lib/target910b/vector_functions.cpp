// Each call of a vector function becomes instructions of its caller.

#include "target910b/function_rewriter.h"
#include "target910b/passes.h"
#include "target910b/temporary_room.h"

#include <mlir/IR/IRMapping.h>

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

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
    FunctionRewriter(out, findUsedLanes(source)).rewriteBlock(*source.getBody());
    out.flush();
  });
  int64_t bytes =
      out.finish(call->getPrevNode()->getRegion(0).front(), room.allocation(), room.room());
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

LogicalResult rewriteVectorFunctions(ModuleOp module, const Options &options) {
  for (auto kernel : module.getOps<ascend::KernelOp>()) {
    if (failed(rewriteCallsOf(kernel)))
      return failure();
    // The linear planner is yet to come.
    if (options.planner != Planner::linear)
      placeTemporaries(kernel);
  }
  return success();
}

} // namespace tlasim::compiler::a2
