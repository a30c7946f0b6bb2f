#include "lowering/lowering.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;

namespace {

isa::DType dtypeOf(Value value) {
  if (auto vector = dyn_cast<tla::VectorType>(value.getType()))
    return vector.getDtype();
  return *tla::scalarDType(value.getType());
}

/// A scalar goes into every lane where the instruction takes a register.
void appendInputs(Lowering &to, Opcode opcode, ValueRange inputs, isa::DType dtype, Value mask,
                  Indices &operands) {
  const isa::OpcodeInfo &info = isa::infoOf(opcode);
  for (Value input : inputs) {
    Index operand = to.valueOf(input);
    if (info.operands[1 + operands.size()].kind == isa::OperandKind::Vector &&
        !mlir::isa<tla::VectorType>(input.getType()))
      operand = to.emit(Opcode::VDup, {dtype, operand, to.allLanes()});
    operands.push_back(operand);
  }
  if (info.unit == isa::Unit::LANES)
    operands.push_back(to.maskOf(mask));
}

void lowerElementwise(Lowering &to, tla::Elementwise op) {
  tla::ElementwiseForm form = *tla::findForm(op);
  Indices operands;
  if (form.dtype)
    operands.emplace_back(*form.dtype);
  appendInputs(to, form.opcode, op->getOperands().drop_back(op.getMask() ? 1 : 0),
               form.dtype.value_or(isa::DType::i1), op.getMask(), operands);
  to.define(op->getResult(0), to.emit(form.opcode, operands));
}

void lowerCompare(Lowering &to, tla::CmpOp op) {
  Opcode opcode = mlir::isa<tla::VectorType>(op.getB().getType())   ? Opcode::VCmp
                  : mlir::isa<tla::VectorType>(op.getA().getType()) ? Opcode::VCmpS
                                                                    : Opcode::Cmp;
  isa::DType dtype = dtypeOf(op.getA());
  Indices operands{dtype, op.getTest()};
  appendInputs(to, opcode, {op.getA(), op.getB()}, dtype, op.getMask(), operands);
  to.define(op, to.emit(opcode, operands));
}

void lowerWhere(Lowering &to, tla::WhereOp op) {
  Index condition = to.valueOf(op.getCondition());
  if (mlir::isa<tla::VectorType>(op.getType()))
    return to.define(op, to.emit(Opcode::VSelect, {dtypeOf(op), to.valueOf(op.getA()),
                                                   to.valueOf(op.getB()), condition}));
  Indices chosen;
  for (auto [a, b] : llvm::zip(to.partsOf(op.getA()), to.partsOf(op.getB())))
    chosen.push_back(to.emit(Opcode::Select, {condition, a, b}));
  to.defineParts(op, chosen);
}

void lowerPrintTensor(Lowering &to, tla::PrintTensorOp op) {
  Tensor tensor = to.tensorOf(op.getTensor());
  Indices shape = isa::isLinear(tensor.layout.tag) ? tensor.layout.shape : tensor.layout.origin;
  if (tensor.memory == isa::Memory::l0c)
    shape = {isa::kFractalRows, isa::kFractalRows};
  Index rank = std::ssize(shape);
  shape.resize(2, 1);
  Index count = op.getLength() ? to.valueOf(op.getLength()) : shape[0] * shape[1];
  // The vendor's dump starts by draining all pipes, and its users rely on that.
  to.emit(Opcode::PipeBarrier, {isa::Pipe::ALL});
  to.emit(Opcode::PrintTensor, {tensor.dtype, tensor.memory, tensor.address(), count, rank,
                                shape[0], shape[1], to.tables.numberOf(op)});
}

} // namespace

bool lowerScalar(Lowering &to, Operation *operation) {
  bool known = true;
  llvm::TypeSwitch<Operation *>(operation)
      .Case([&](tla::ConstantOp op) { to.define(op, *tla::constantOf(op)); })
      .Case([&](tla::Elementwise op) { lowerElementwise(to, op); })
      .Case([&](tla::CmpOp op) { lowerCompare(to, op); })
      .Case([&](tla::WhereOp op) { lowerWhere(to, op); })
      .Case([&](tla::ConvertOp op) {
        to.define(op, to.emit(Opcode::Convert,
                              {op.getDtype(), dtypeOf(op.getValue()), to.valueOf(op.getValue())}));
      })
      .Case([&](tla::BitcastOp op) {
        to.define(op, to.emit(Opcode::Bitcast, {op.getDtype(), to.valueOf(op.getValue())}));
      })
      .Case([&](tla::BlockIdxOp op) { to.define(op, to.blockIdx); })
      .Case([&](tla::BlockNumOp op) { to.define(op, to.blockNum); })
      .Case([&](tla::SubBlockIdxOp op) { to.define(op, to.subBlockIdx); })
      .Case([&](tla::ThreadIdxOp op) { to.define(op, to.emit(Opcode::ThreadIdx, {op.getAxis()})); })
      .Case([&](tla::ScalarLoadOp op) {
        Tensor tensor = to.tensorOf(op.getTensor());
        to.define(op, to.emit(Opcode::Load, {tensor.dtype, tensor.memory,
                                             tensor.addressAt(to.valuesOf(op.getIndices()))}));
      })
      .Case([&](tla::ScalarStoreOp op) {
        Tensor tensor = to.tensorOf(op.getTensor());
        to.emit(Opcode::Store,
                {tensor.dtype, tensor.memory, tensor.addressAt(to.valuesOf(op.getIndices())),
                 to.valueOf(op.getValue())});
      })
      .Case([&](tla::PrintOp op) {
        Indices operands = to.valuesOf(op.getValues());
        operands.emplace(operands.begin(), to.tables.numberOf(op));
        to.emit(Opcode::Print, operands);
      })
      .Case([&](tla::CallExternOp op) {
        Indices operands{to.tables.numberOf(op)};
        for (Value argument : op.getArguments()) // a pointer's first part is its address
          operands.push_back(to.partsOf(argument).front());
        to.emit(Opcode::CallExtern, operands);
      })
      .Case([&](tla::PrintTensorOp op) { lowerPrintTensor(to, op); })
      .Default([&](Operation *) { known = false; });
  return known;
}

} // namespace tlasim::compiler
