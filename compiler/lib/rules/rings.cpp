// The rules of rings, and the layouts of their slots.

#include "dialect/tla.h"
#include "support/arithmetic.h"

namespace tlasim::tla {

using namespace mlir;

namespace {

/// What the counter of a cross-core flag holds.
constexpr int64_t kMostSlots = 15;
constexpr int64_t kLongestSlotSide = 4096;

/// In L1 a slot holds the whole tile as fractals, and in UB one vector core's part as rows.
LogicalResult inferSlot(Operation *op, bool isPush, Types &results) {
  auto ring = op->getOperand(0).getDefiningOp<RingOp>();
  if (!ring)
    return fail(op, "a ring cannot be chosen at run time");
  isa::DType dtype = ring.getDtype();
  int64_t rows = ring.getRows();
  int64_t columns = ring.getColumns();
  int64_t block = isa::elementsPerBlock(dtype);
  if (isPush != (enclosingKind(op) == isa::FunctionKind::cube)) {
    results.push_back(TensorType::of(
        op->getContext(), dtype, isa::Memory::l1,
        isa::packedLayout(isa::LayoutTag::zN, dtype, std::vector<int64_t>{rows, columns})));
    return success();
  }
  if (ring.getSplit() == "rows")
    rows = ceilDiv(rows, 2);
  else if (ring.getSplit() == "columns")
    columns = roundUp(ceilDiv(columns, 2), std::max(block, isa::kFractalRows));
  columns = roundUp(columns, block);
  results.push_back(TensorType::of(
      op->getContext(), dtype, isa::Memory::ub,
      isa::packedLayout(isa::LayoutTag::RowMajor, dtype, std::vector<int64_t>{rows, columns})));
  return success();
}

} // namespace

LogicalResult RingOp::check(Types &results) {
  if (std::min(getRows(), getColumns()) < 1 || std::max(getRows(), getColumns()) > kLongestSlotSide)
    return fail(*this, "the shape must be two extents from 1 to {}, got ({}, {})", kLongestSlotSide,
                getRows(), getColumns());
  if (getSlotNum() < 1 || getSlotNum() > kMostSlots)
    return fail(*this, "slot_num must be from 1 to {}, got {}", kMostSlots, getSlotNum());
  int bits = isa::bitsOf(getDtype());
  if (bits < 8 || bits > 32 || getDtype() == isa::DType::i1)
    return fail(*this, "no route between the cores takes {}", nameOf(getDtype()));
  if (getSplit() != "rows" && getSplit() != "columns" && getSplit() != "none")
    return fail(*this, "the split must be rows, columns or none, got '{}'", getSplit().str());
  results.push_back(RingType::get(getContext()));
  return success();
}

LogicalResult RingPushOp::check(Types &results) { return inferSlot(*this, true, results); }
LogicalResult RingPopOp::check(Types &results) { return inferSlot(*this, false, results); }

} // namespace tlasim::tla
