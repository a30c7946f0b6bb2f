#include "target910b/left_order.h"

#include "memory/value_facts.h"

#include <llvm/ADT/DenseSet.h>

#include <algorithm>
#include <numeric>

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::kFractalBytes;
using isa::kFractalRows;

namespace {

bool isProduct(InstructionOp op) { return op.getOpcode() == Opcode::Mmad; }
Value leftAddressOf(InstructionOp op) { return inputOf(op, isProduct(op) ? "a" : "dst"); }
DType leftTypeOf(InstructionOp op) { return enumOf<DType>(op, isProduct(op) ? "aType" : "type"); }

/// Whether `value` is sure to be ceil(extent / unit) * factor.
bool countsUnitsOf(Value value, Value extent, int64_t unit, int64_t factor) {
  if (std::optional<int64_t> known = ascend::constantOf(extent))
    return ascend::constantOf(value) == (*known + unit - 1) / unit * factor;
  if (InstructionOp mul = definedBy(value, Opcode::Mul)) {
    int64_t by = ascend::constantOf(inputOf(mul, "b")).value_or(0);
    return by > 0 && factor % by == 0 &&
           countsUnitsOf(inputOf(mul, "a"), extent, unit, factor / by);
  }
  InstructionOp div = definedBy(value, Opcode::Div);
  return div && factor == 1 && ascend::constantOf(inputOf(div, "b")) == unit &&
         distanceBetween(inputOf(div, "a"), extent) == unit - 1;
}

bool isSameTile(InstructionOp load, InstructionOp mmad) {
  Value m = inputOf(mmad, "m"), k = inputOf(mmad, "k");
  int64_t block = isa::elementsPerBlock(leftTypeOf(mmad));
  if (block != isa::elementsPerBlock(leftTypeOf(load)) ||
      distanceBetween(leftAddressOf(load), leftAddressOf(mmad)) != 0 ||
      !countsUnitsOf(inputOf(load, "dstStride"), m, kFractalRows, kFractalBytes))
    return false;
  Value down = inputOf(load, "mStep"), across = inputOf(load, "kStep");
  if (fixedOf(load, "transpose") == 0)
    return countsUnitsOf(down, m, kFractalRows, 1) && countsUnitsOf(across, k, block, 1);
  int64_t square = std::max(block, kFractalRows);
  return countsUnitsOf(down, k, square, square / kFractalRows) &&
         countsUnitsOf(across, m, square, square / block);
}

/// `loading` are the operations that are or hold a load into the same allocations.
bool readsLastLoad(InstructionOp mmad, const DenseSet<Operation *> &loading) {
  for (Operation *at = mmad; !mlir::isa<ascend::FunctionOp>(at); at = at->getParentOp()) {
    for (Operation *before = at->getPrevNode(); before != nullptr; before = before->getPrevNode())
      if (loading.contains(before)) {
        auto load = dyn_cast<InstructionOp>(before);
        return load && isSameTile(load, mmad);
      }
    if (isLoop(at->getParentOp()) && loading.contains(at->getParentOp()))
      return false;
  }
  return false;
}

std::optional<int64_t> columnBytesOf(InstructionOp op) {
  std::optional<int64_t> known = ascend::constantOf(inputOf(op, isProduct(op) ? "m" : "dstStride"));
  return known && isProduct(op) ? ceilDiv(*known, kFractalRows) * kFractalBytes : known;
}

/// Beyond every extent and stride that L0A can hold.
constexpr int64_t kUnbounded = int64_t{1} << 24;

/// For an extent, or a count or stride that follows from one.
int64_t upperBoundOf(Value value) {
  if (std::optional<int64_t> constant = ascend::constantOf(value))
    return std::clamp<int64_t>(*constant, 0, kUnbounded);
  auto op = value.getDefiningOp<InstructionOp>();
  if (op && op.getOpcode() == Opcode::Convert && enumOf<DType>(op, "from") == DType::i32)
    return upperBoundOf(inputOf(op, "a"));
  if (!op || op.getInputs().size() != 2)
    return kUnbounded;
  Value a = op.getInputs().front(), b = op.getInputs().back();
  if (op.getOpcode() == Opcode::Min)
    return std::min(upperBoundOf(a), upperBoundOf(b));
  int64_t by = ascend::constantOf(b).value_or(0);
  int64_t bound = by > 0 && by < kUnbounded ? upperBoundOf(a) : kUnbounded;
  if (bound == kUnbounded)
    return kUnbounded;
  // clang-format off
  switch (op.getOpcode()) {
  case Opcode::Add: return std::min(bound + by, kUnbounded);
  case Opcode::Mul: return std::min(bound * by, kUnbounded);
  case Opcode::Div: return bound / by;
  default: return kUnbounded;
  }
  // clang-format on
}

int64_t mostBytesInPairs(InstructionOp op) {
  auto most = [&](std::string_view name) { return upperBoundOf(inputOf(op, name)); };
  if (isProduct(op))
    return ceilDiv(most("m"), kFractalRows) * kFractalBytes *
           roundUp(ceilDiv(most("k"), isa::elementsPerBlock(leftTypeOf(op))), 2);
  int64_t columns = fixedOf(op, "transpose") != 0 ? 2 * most("mStep") : roundUp(most("kStep"), 2);
  return columns * most("dstStride");
}

/// Within a pair the two columns are interleaved, so no tile can start inside another's pair.
LogicalResult checkPairs(ArrayRef<InstructionOp> group, InstructionOp transposing) {
  std::optional<int64_t> column = columnBytesOf(transposing);
  int64_t largest = 0, spacing = 0;
  for (InstructionOp op : group) {
    column = columnBytesOf(op) == column ? column : std::nullopt;
    largest = std::max(largest, mostBytesInPairs(op));
    spacing = std::gcd(spacing, knownMultipleOf(leftAddressOf(op)));
  }
  // With one row of fractals there is nothing to interleave.
  if (spacing >= largest || column == kFractalBytes)
    return success();
  for (InstructionOp op : group) {
    int64_t multiple = knownMultipleOf(leftAddressOf(op));
    if (multiple == 0 || (column > 0 && multiple % (2 * *column) == 0))
      continue;
    InFlightDiagnostic error = emitError(op.getLoc());
    error << (isProduct(op) ? "tla.mmad" : "tla.copy")
          << ": the Ascend 910B (--npu-arch 2201) has no way to address this part of a transposed "
             "f32 operand in l0a; start it at a multiple of 16 along K, with a constant M, or give "
             "each tile an allocation of its own";
    error.attachNote(transposing.getLoc()) << "this copy transposes it";
    return error;
  }
  return success();
}

} // namespace

bool transposesWords(InstructionOp load) {
  return fixedOf(load, "transpose") != 0 && isa::bitsOf(enumOf<DType>(load, "type")) == 32;
}

FailureOr<DenseMap<Operation *, LeftOrder>> chooseLeftOrders(ascend::FunctionOp program) {
  DenseMap<Operation *, LeftOrder> orders;
  for (const std::vector<InstructionOp> &group :
       groupByAllocation(findAll(program, {Opcode::CopyL1ToL0A, Opcode::Mmad}), isa::Memory::l0a,
                         leftAddressOf)) {
    DenseSet<Operation *> loading;
    InstructionOp transposing;
    for (InstructionOp load : group) {
      if (isProduct(load))
        continue;
      transposing = transposesWords(load) ? load : transposing;
      for (Operation *op = load; op != program; op = op->getParentOp())
        loading.insert(op);
    }
    bool byColumns = !loading.empty() && llvm::any_of(group, [&](InstructionOp op) {
      return isProduct(op) && !readsLastLoad(op, loading);
    });
    if (byColumns && transposing && failed(checkPairs(group, transposing)))
      return failure();
    for (InstructionOp op : group)
      orders[op] = {byColumns, transposing && isa::bitsOf(leftTypeOf(op)) == 32};
  }
  return orders;
}

} // namespace tlasim::compiler::a2
