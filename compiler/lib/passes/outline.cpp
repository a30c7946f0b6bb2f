#include "dialect/index.h"
#include "passes/passes.h"

#include <mlir/Transforms/RegionUtils.h>

namespace tlasim::compiler {

using namespace mlir;

namespace {

/// Every parameter is part of the key under which the simulator caches a call.
bool isCheaperToRepeat(Value value) {
  auto instruction = value.getDefiningOp<ascend::InstructionOp>();
  return ascend::constantOf(value) || (instruction && instruction.getOpcode() == isa::Opcode::Addr);
}

void outline(ascend::KernelOp kernel, ascend::InlineFunctionOp inlined) {
  auto functions = kernel.getOps<ascend::FunctionOp>();
  int64_t index = std::distance(functions.begin(), functions.end());
  std::optional<ArrayRef<int64_t>> threads = inlined.getThreads();
  StringRef kind = nameOf(threads ? isa::FunctionKind::simt : isa::FunctionKind::simd);

  SetVector<Value> captured;
  getUsedValuesDefinedAbove(inlined.getRegion(), captured);
  auto builder = OpBuilder::atBlockEnd(kernel.getBody());
  auto function = builder.create<ascend::FunctionOp>(
      inlined.getLoc(), (kernel.getName() + "." + kind + Twine(index)).str(), kind);
  function.getRegion().takeBody(inlined.getRegion());

  ascend::Emitter call(kernel.getContext());
  ascend::Indices operands{index};
  if (threads)
    llvm::append_range(operands, *threads);
  builder.setInsertionPointToStart(function.getBody());
  for (Value value : captured) {
    Value inside;
    if (isCheaperToRepeat(value)) {
      inside = builder.clone(*value.getDefiningOp())->getResult(0);
      inside.setLoc(inlined.getLoc());
    } else {
      inside = function.getBody()->addArgument(value.getType(), inlined.getLoc());
      operands.emplace_back(value, call);
    }
    replaceAllUsesInRegionWith(value, inside, function.getRegion());
    if (value.use_empty() && isCheaperToRepeat(value))
      value.getDefiningOp()->erase();
  }
  call.builder.setInsertionPoint(inlined);
  call.location = inlined.getLoc();
  call.emit(threads ? isa::Opcode::CallSimt : isa::Opcode::CallSimd, operands);
  inlined.erase();
}

} // namespace

LogicalResult outlineFunctions(ModuleOp module, const Options &) {
  for (auto kernel : module.getOps<ascend::KernelOp>()) {
    SmallVector<ascend::InlineFunctionOp> functions;
    kernel.walk([&](ascend::InlineFunctionOp inlined) { functions.push_back(inlined); });
    for (ascend::InlineFunctionOp inlined : functions)
      outline(kernel, inlined);
  }
  return success();
}

} // namespace tlasim::compiler
