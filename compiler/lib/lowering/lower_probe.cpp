// A probe is a `print` of a scalar, or of where a tile lies. A register is first stored in UB.

#include "isa/probe.h"
#include "lowering/lowering.h"
#include "passes/passes.h"

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;

bool lowerProbe(Lowering &to, Operation *operation) {
  auto op = dyn_cast<tla::ProbeOp>(operation);
  if (!op)
    return false;
  Value value = op.getValue();
  Indices operands{to.tables.numberOf(op)};
  llvm::append_range(operands, to.valuesOf(op.getLoops()));
  auto tile = dyn_cast<tla::TensorType>(value.getType());
  if (tile) {
    Tensor tensor = to.tensorOf(value);
    llvm::append_range(operands, Indices{tensor.pointer.address, isa::ProbeOrder::as_declared});
    for (const Indices &numbers : {tensor.layout.stride, tensor.layout.origin, tensor.layout.coord})
      llvm::append_range(operands, numbers);
  } else if (auto vector = dyn_cast<tla::VectorType>(value.getType())) {
    isa::DType lanes = isa::bitsOf(vector.getDtype()) <= 8 ? isa::DType::u8 : vector.getDtype();
    to.emit(Opcode::VStore,
            {lanes, isa::StoreDist::norm, isa::kProbeScratch, to.valueOf(value), to.allLanes()});
  } else if (mlir::isa<tla::MaskType>(value.getType())) {
    to.emit(Opcode::PStore, {isa::kProbeScratch, to.valueOf(value)});
  } else {
    operands.push_back(to.valueOf(value));
  }
  to.emit(Opcode::Print, operands);

  Operation &print = *std::prev(to.builder.getInsertionPoint());
  bool isLeft = tile && tile.getMemory() == isa::Memory::l0a;
  print.setAttr(kProbeMark, isLeft ? Attribute(to.builder.getIndexAttr(op.getLoops().size()))
                                   : to.builder.getUnitAttr());
  return true;
}

} // namespace tlasim::compiler
