// The 910B loads a run of fractals at a time, and its cube reads L0A as zZ. A single column or row
// of fractals is both zZ and zN, so an operand that has to stay zN is multiplied column by column.

#include "isa/pipe_order.h"
#include "isa/probe.h"
#include "target910b/left_order.h"
#include "target910b/passes.h"

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::kFractalBytes;
using isa::kFractalRows;

namespace {

class OperandLoadRewriter : Rewriter {
public:
  OperandLoadRewriter(InstructionOp op, LeftOrder order)
      : Rewriter(op.getContext()), op(op), order(order),
        isLeft(op.getOpcode() == Opcode::CopyL1ToL0A), type(enumOf<DType>(op, "type")) {}

  void run() {
    bool byRows = isLeft && !order.byColumns;
    replace(op, op, [&] {
      if (transposesWords(op))
        transposeWords();
      else if (fixedOf(op, "transpose") != 0)
        byRows ? transposeToRows() : transposeToColumns();
      else
        byRows ? copyRows() : copyColumns();
    });
  }

private:
  void copyRows() {
    Index pitch = roundUp(across, order.inPairs ? 2 : 1) * kFractalBytes;
    emitRepeat(down, [&](const Index &row) {
      emit(Opcode::LoadL0A,
           {dst + row * pitch, src + row * kFractalBytes, across, srcStride, kFractalBytes});
    });
  }

  void copyColumns() {
    emitRepeat(across, [&](const Index &column) {
      Index second = order.inPairs ? column & 1 : Index(0);
      emit(isLeft ? Opcode::LoadL0A : Opcode::LoadL0B,
           {dst + (column - second) * dstStride + second * kFractalBytes, src + column * srcStride,
            down, kFractalBytes, kFractalBytes * (order.inPairs ? 2 : 1)});
    });
  }

  // In a load that transposes, K runs down the source.

  void transposeWords() {
    Index columns = across * isa::elementsPerBlock(type);
    if (!order.byColumns) {
      emit(isLeft ? Opcode::LoadL0AMatrix : Opcode::LoadL0BMatrix,
           {dst, src, down * kFractalRows, columns, srcStride});
      return;
    }
    emitRepeat(down, [&](const Index &row) {
      emit(Opcode::LoadL0AMatrix, {dst + row * 2 * dstStride, src + row * kFractalBytes,
                                   kFractalRows, columns, srcStride});
    });
  }

  void transposeToRows() {
    Index depth = down / fractals, pitch = depth * kFractalBytes;
    emitRepeat(across, [&](const Index &column) {
      emit(Opcode::LoadL0ATransposed, {dst + column * fractals * pitch, src + column * srcStride,
                                       depth, square, kFractalBytes, type, pitch});
    });
  }

  void transposeToColumns() {
    // Repeats must lie whole squares apart in L1; otherwise each square is a load of its own.
    Index isUneven = fractals > 1 ? srcStride % square : Index(0);
    emitRepeat(down / fractals, [&](const Index &row) {
      auto load = [&](const Index &first, const Index &count) {
        emit(isLeft ? Opcode::LoadL0ATransposed : Opcode::LoadL0BTransposed,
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
  LeftOrder order;
  bool isLeft;
  DType type;
  /// Of a square that the chip transposes, and its bytes.
  int64_t fractals = isa::bitsOf(type) == 8 ? 2 : 1, square = fractals * kFractalBytes;
  Index dst = input(op, "dst"), src = input(op, "src");
  Index down = input(op, "mStep"), across = input(op, "kStep");
  Index srcStride = input(op, "srcStride"), dstStride = input(op, "dstStride");
};

class MmadRewriter : Rewriter {
public:
  /// The variable `usedRows` tells whether a product of several rows has gone to the same
  /// allocations of L0C. It is empty if that cannot matter.
  MmadRewriter(InstructionOp op, LeftOrder order, StringRef usedRows)
      : Rewriter(op.getContext()), op(op), order(order), usedRows(usedRows) {}

  void run() {
    replace(op, op, [&] {
      emitIfElse(
          test(m, isa::Comparison::eq, 1), [&] { multiplyRow(); }, [&] { multiplyMatrix(); });
    });
  }

private:
  /// With one row the chip does not read fractals, but a plain row, such as one fractal starts
  /// with. A second row is faster, as long as there is nothing in L0C for it to spoil.
  void multiplyRow() {
    emitIfElse(
        usedRows.empty() ? Index(0) : get(usedRows), [&] { multiplyInSlices(1, 1); },
        [&] { multiply(2, 0, k, init, unitFlag); });
  }

  void multiplyMatrix() {
    if (!usedRows.empty())
      set(usedRows, 1);
    if (order.byColumns)
      multiplyInSlices(order.inPairs ? 2 : 1, test(m, isa::Comparison::gt, kFractalRows));
    else
      multiply(m, 0, k, init, unitFlag);
  }

  void multiplyInSlices(int64_t columns, const Index &isNeeded) {
    // A deeper product stays whole, so that the chip refuses it.
    constexpr int64_t kDeepest = 4095;
    constexpr int64_t kKeepsUnitFlag = 2;
    int64_t depth = columns * isa::elementsPerBlock(enumOf<DType>(op, "aType"));
    Index last =
        choose(isNeeded & test(k, isa::Comparison::le, kDeepest, DType::u64), (k - 1) / depth, 0);
    Index mayOvertake = test((m / kFractalRows) * (n / kFractalRows), isa::Comparison::lt,
                             isa::kSelfOrderingFractals);
    emitRepeat(last, [&](const Index &slice) {
      multiply(m, slice * columns, depth, choose(slice, 0, init), unitFlag & kKeepsUnitFlag);
      emitIf(mayOvertake, [&] { emit(Opcode::PipeBarrier, {Pipe::M}); });
    });
    multiply(m, last * columns, k - last * depth, choose(last, 0, init), unitFlag);
  }

  /// From this column of the left operand's fractals on.
  void multiply(const Index &rows, const Index &column, const Index &depth, const Index &starts,
                const Index &flag) {
    auto from = [&](std::string_view operand, const Index &extent) {
      if (column.constant() == 0)
        return input(op, operand);
      return input(op, operand) + column * (ceilDiv(extent, kFractalRows) * kFractalBytes);
    };
    emit(Opcode::Mmad,
         {input(op, "c"), from("a", m), from("b", n), fixedOf(op, "aType"), fixedOf(op, "bType"),
          rows, depth, n, starts, flag, fixedOf(op, "nFirst"), fixedOf(op, "hf32"),
          order.inPairs ? isa::LeftLayout::zZ_k16 : isa::LeftLayout::zZ});
  }

  InstructionOp op;
  LeftOrder order;
  StringRef usedRows;
  Index m = input(op, "m"), k = input(op, "k"), n = input(op, "n");
  Index init = input(op, "init"), unitFlag = input(op, "unitFlag");
};

/// A probe of a tile in L0A learns the order of the loads that may fill it.
void tellProbesTheOrder(ascend::FunctionOp program,
                        const DenseMap<Operation *, LeftOrder> &orders) {
  using enum isa::ProbeOrder;
  for (InstructionOp probe : findAll(program, {Opcode::Print})) {
    auto pointer = probe->getAttrOfType<IntegerAttr>(kProbeMark);
    if (!pointer)
      continue;
    std::vector<InstructionOp> loads = findAll(program, {Opcode::CopyL1ToL0A});
    auto load = llvm::find_if(loads, [&](InstructionOp one) {
      return mayShareAllocation(inputOf(one, "dst"), probe.getOperand(pointer.getInt()));
    });
    if (load == loads.end())
      continue;
    LeftOrder order = orders.lookup(*load);
    Rewriter out(probe.getContext());
    out.moveBefore(probe);
    probe.setOperand(pointer.getInt() + 1,
                     out.materialize(order.byColumns
                                         ? (order.inPairs ? columns_of_pairs : as_declared)
                                         : (order.inPairs ? rows_of_pairs : rows)));
  }
}

LogicalResult rewriteCubeProgram(ascend::FunctionOp program) {
  FailureOr<DenseMap<Operation *, LeftOrder>> orders = chooseLeftOrders(program);
  if (failed(orders))
    return failure();
  tellProbesTheOrder(program, *orders);
  auto accumulators = groupByAllocation(findAll(program, {Opcode::Mmad}), isa::Memory::l0c,
                                        [](InstructionOp mmad) { return inputOf(mmad, "c"); });
  for (InstructionOp load : findAll(program, {Opcode::CopyL1ToL0A, Opcode::CopyL1ToL0B}))
    OperandLoadRewriter(load, orders->lookup(load)).run();
  for (auto [index, mmads] : llvm::enumerate(accumulators)) {
    bool hasRow = false, hasMatrix = false;
    for (InstructionOp mmad : mmads) {
      std::optional<int64_t> rows = ascend::constantOf(inputOf(mmad, "m"));
      hasRow |= rows.value_or(1) == 1;
      hasMatrix |= rows != 1;
    }
    std::string usedRows = hasRow && hasMatrix ? fmt::format("l0c{}.used_rows", index) : "";
    for (InstructionOp mmad : mmads)
      MmadRewriter(mmad, orders->lookup(mmad), usedRows).run();
  }
  return success();
}

} // namespace

LogicalResult rewriteOperandLoads(ModuleOp module, const Options &) {
  for (auto kernel : module.getOps<ascend::KernelOp>())
    if (ascend::FunctionOp program = programOf(kernel, isa::FunctionKind::cube);
        program && failed(rewriteCubeProgram(program)))
      return failure();
  return success();
}

} // namespace tlasim::compiler::a2
