#include "dialect/index.h"

#include "isa/scalar.h"

namespace tlasim::ascend {

Index::Index(mlir::Value value, Emitter &emitter) : known(constantOf(value)) {
  if (!known) {
    this->value = value;
    this->emitter = &emitter;
  }
}

Index Index::apply(isa::Opcode opcode, const Index &a, const Index &b) {
  if (a.known && b.known) {
    std::array inputs{static_cast<int64_t>(isa::DType::i64), *a.known, *b.known};
    if (std::optional<int64_t> result = isa::evaluate(opcode, inputs.data()))
      return *result;
  }
  Emitter *emitter = a.emitter ? a.emitter : b.emitter;
  return emitter ? emitter->emit(opcode, {isa::DType::i64, a, b}) : Index();
}

mlir::Value Emitter::materialize(const Index &index) {
  if (index.value)
    return index.value;
  return builder.create<ConstantOp>(location, builder.getI64Type(),
                                    builder.getI64IntegerAttr(index.known.value()));
}

Indices Emitter::emitAll(isa::Opcode opcode, mlir::ArrayRef<Index> operands) {
  const isa::OpcodeInfo &info = isa::infoOf(opcode);
  mlir::SmallVector<mlir::Type, 2> types;
  for (const isa::OperandInfo &operand : info.operands)
    if (operand.isResult())
      types.push_back(registerType(builder.getContext(), operand.registerFile()));
  mlir::SmallVector<int64_t> fixed;
  mlir::SmallVector<mlir::Value> inputs, results;
  for (auto [i, operand] : llvm::enumerate(operands)) {
    if (info.operand(types.size() + i).isFixed())
      fixed.push_back(operand.known.value());
    else
      inputs.push_back(materialize(operand));
  }
  builder.createOrFold<InstructionOp>(results, location, types, static_cast<uint32_t>(opcode),
                                      mlir::ArrayRef(fixed), inputs);
  Indices indices;
  for (mlir::Value result : results)
    indices.emplace_back(result, *this);
  return indices;
}

Index Emitter::emit(isa::Opcode opcode, mlir::ArrayRef<Index> operands) {
  Indices results = emitAll(opcode, operands);
  return results.empty() ? Index() : results.front();
}

Index Emitter::allLanes() {
  return {builder.create<AllLanesOp>(location, MaskType::get(builder.getContext())), *this};
}

void Emitter::fill(mlir::Region &region, llvm::function_ref<void()> body) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&region);
  body();
  builder.create<flow::YieldOp>(location);
}

void Emitter::emitIf(const Index &condition, llvm::function_ref<void()> body) {
  auto branch = builder.create<flow::IfOp>(location, mlir::TypeRange(), materialize(condition));
  fill(branch.getThenRegion(), body);
  fill(branch.getElseRegion(), [] {});
}

void Emitter::emitRepeat(const Index &count, llvm::function_ref<void(const Index &)> body) {
  mlir::Value zero = materialize(0);
  mlir::Value stop = materialize(count);
  auto loop = builder.create<flow::ForOp>(location, mlir::TypeRange(), zero, stop, materialize(1),
                                          mlir::ValueRange());
  fill(loop.getRegion(),
       [&] { body({loop.getRegion().addArgument(builder.getI64Type(), location), *this}); });
}

} // namespace tlasim::ascend
