#include "isa/pipe_order.h"
#include "lowering/lowering.h"

namespace tlasim::compiler {

using isa::Opcode;

namespace {

template <class Op> void lowerMmad(Lowering &to, Op op, Opcode opcode, const Indices &modes) {
  Tensor lhs = to.tensorOf(op.getLhs());
  Tensor rhs = to.tensorOf(op.getRhs());
  Index m = lhs.layout.origin[0];
  Index n = rhs.layout.origin[1];
  Indices operands{to.tensorOf(op.getAcc()).address(),
                   lhs.address(),
                   rhs.address(),
                   lhs.dtype,
                   rhs.dtype,
                   m,
                   lhs.layout.origin[1],
                   n,
                   to.valueOf(op.getInit()),
                   to.valueOf(op.getUnitFlag()),
                   op.getNFirst()};
  llvm::append_range(operands, modes);
  to.emit(opcode, operands);
  Index fractals = (m / isa::kFractalRows) * (n / isa::kFractalRows);
  to.emitIf(to.emit(Opcode::Cmp,
                    {isa::DType::i64, isa::Comparison::lt, fractals, isa::kSelfOrderingFractals}),
            [&] { to.emit(Opcode::PipeBarrier, {isa::Pipe::M}); });
}

} // namespace

bool lowerCube(Lowering &to, mlir::Operation *op) {
  if (auto mmad = mlir::dyn_cast<tla::MmadOp>(op))
    lowerMmad(to, mmad, Opcode::Mmad, {mmad.getHf32(), isa::LeftLayout::zN});
  else if (auto mx = mlir::dyn_cast<tla::MmadMxOp>(op))
    lowerMmad(to, mx, Opcode::MmadMx, {});
  else
    return false;
  return true;
}

} // namespace tlasim::compiler
