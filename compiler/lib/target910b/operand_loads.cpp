// The 910B loads a run of fractals at a time, and its cube reads L0A as zZ.

#include "target910b/passes.h"
#include "target910b/values.h"

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::kFractalBytes;

namespace {

bool transposesWords(InstructionOp load) {
  return fixedOf(load, "transpose") != 0 && isa::bitsOf(enumOf<DType>(load, "type")) == 32;
}

class OperandLoadRewriter : Rewriter {
public:
  OperandLoadRewriter(InstructionOp op, bool padsDepth)
      : Rewriter(op.getContext()), op(op), padsDepth(padsDepth),
        isLeft(op.getOpcode() == Opcode::CopyL1ToL0A), type(enumOf<DType>(op, "type")) {
    moveBefore(op);
  }

  void run() {
    if (transposesWords(op))
      emit(isLeft ? Opcode::LoadL0AMatrix : Opcode::LoadL0BMatrix,
           {dst, src, down * isa::kFractalRows, across * isa::elementsPerBlock(type), srcStride});
    else if (fixedOf(op, "transpose") != 0)
      transposeSquares();
    else if (isLeft)
      copyRows();
    else
      emitRepeat(across, [&](const Index &column) {
        emit(Opcode::LoadL0B, {dst + column * dstStride, src + column * srcStride, down,
                               kFractalBytes, kFractalBytes});
      });
    op.erase();
  }

private:
  void copyRows() {
    bool isPadded = padsDepth && isa::bitsOf(type) == 32;
    Index pitch = roundUp(across, isPadded ? 2 : 1) * kFractalBytes;
    emitRepeat(down, [&](const Index &row) {
      emit(Opcode::LoadL0A,
           {dst + row * pitch, src + row * kFractalBytes, across, srcStride, kFractalBytes});
    });
  }

  /// K runs down the source.
  void transposeSquares() {
    int64_t fractals = isa::bitsOf(type) == 8 ? 2 : 1, square = fractals * kFractalBytes;
    Index depth = down / fractals;
    if (isLeft) {
      Index pitch = depth * kFractalBytes;
      return emitRepeat(across, [&](const Index &column) {
        emit(Opcode::LoadL0ATransposed, {dst + column * fractals * pitch, src + column * srcStride,
                                         depth, square, kFractalBytes, type, pitch});
      });
    }
    // Repeats must lie whole squares apart in L1; otherwise each square is a load of its own.
    Index isUneven = fractals > 1 ? srcStride % square : Index(0);
    emitRepeat(depth, [&](const Index &row) {
      auto load = [&](const Index &first, const Index &count) {
        emit(Opcode::LoadL0BTransposed,
             {dst + row * dstStride + first * square, src + row * square + first * srcStride, count,
              srcStride, square, type, kFractalBytes});
      };
      emitIfElse(
          isUneven, [&] { emitRepeat(across, [&](const Index &column) { load(column, 1); }); },
          [&] { load(0, across); });
      // Half a square too many lands where the next row must follow it.
      if (fractals > 1)
        emitIf(test(across * square, isa::Comparison::gt, dstStride),
               [&] { emit(Opcode::PipeBarrier, {Pipe::MTE1}); });
    });
  }

  InstructionOp op;
  bool padsDepth, isLeft;
  DType type;
  Index dst = input(op, "dst"), src = input(op, "src");
  Index down = input(op, "mStep"), across = input(op, "kStep");
  Index srcStride = input(op, "srcStride"), dstStride = input(op, "dstStride");
};

void rewriteMmad(InstructionOp op, bool padsDepth) {
  Rewriter out(op.getContext());
  out.moveBefore(op);
  // With one row the chip would not read fractals. The second row lies in the same ones.
  Index m = out.input(op, "m");
  Value rows = out.materialize(out.choose(out.test(m, isa::Comparison::eq, 1), 2, m));
  constexpr unsigned kRowsInput = 3;
  op.setOperand(kRowsInput, rows);
  SmallVector<int64_t> fixed(op.getFixed());
  bool isPadded = padsDepth && enumOf<DType>(op, "aType") == DType::f32;
  fixed.back() = static_cast<int64_t>(isPadded ? isa::LeftLayout::zZ_k16 : isa::LeftLayout::zZ);
  op.setFixed(fixed);
}

} // namespace

LogicalResult rewriteOperandLoads(ModuleOp module, const Options &) {
  // No mmad can tell which load filled its operand, so one padded load makes all of them padded.
  bool padsDepth = llvm::any_of(findAll(module, {Opcode::CopyL1ToL0A}), transposesWords);
  for (InstructionOp load : findAll(module, {Opcode::CopyL1ToL0A, Opcode::CopyL1ToL0B}))
    OperandLoadRewriter(load, padsDepth).run();
  for (InstructionOp mmad : findAll(module, {Opcode::Mmad}))
    rewriteMmad(mmad, padsDepth);
  return success();
}

} // namespace tlasim::compiler::a2
