#include "dialect/tensor_algebra.h"

namespace tlasim::tla {

using ascend::Index;
using ascend::Indices;
using isa::LayoutTag;

namespace {

/// Reads an operation's `numbers` a list at a time.
class NumberReader {
public:
  NumberReader(mlir::ValueRange values, const OperandSource &source)
      : rest(values), source(source) {}

  Indices take(size_t count) {
    Indices numbers;
    for (mlir::Value value : rest.take_front(count))
      numbers.push_back(source.number(value));
    rest = rest.drop_front(count);
    return numbers;
  }

private:
  mlir::ValueRange rest;
  const OperandSource &source;
};

/// A tile keeps its parent's strides, and is cropped to its parent's extent.
SymbolicLayout deriveTile(mlir::Operation *op, const OperandSource &operands) {
  SymbolicLayout tile = operands.layout(op->getOperand(0));
  NumberReader numbers(op->getOperands().drop_front(), operands);
  Indices extent = numbers.take(tile.rank());
  Indices position = numbers.take(tile.rank());
  bool countsTiles = mlir::isa<TileViewOp>(op);
  for (size_t axis = 0; axis < tile.rank(); ++axis) {
    Index start = countsTiles ? position[axis] * extent[axis] : position[axis];
    tile.coord[axis] = tile.coord[axis] + start;
    tile.origin[axis] = Index::apply(isa::Opcode::Min, tile.origin[axis] - start, extent[axis]);
  }
  isa::DType dtype = mlir::cast<TensorType>(op->getOperand(0).getType()).getDtype();
  tile.shape = isa::packedLayout(tile.tag, dtype, countsTiles ? extent : tile.origin).shape;
  return tile;
}

} // namespace

SymbolicLayout layoutOfType(TensorType type) {
  isa::Layout numbers = type.getLayout();
  SymbolicLayout layout{numbers.tag};
  for (auto [from, to] : llvm::zip(isa::kLayoutFields<int64_t>, isa::kLayoutFields<Index>))
    for (int64_t number : numbers.*from)
      (layout.*to).push_back(number == isa::kDynamic ? Index() : Index(number));
  return layout;
}

std::optional<LayoutTag> resultTag(MakeTensorLikeOp op) {
  if (op.getTag())
    return op.getTag();
  LayoutTag like = op.getLike().getType().getTag();
  switch (op.getPointer().getType().getMemory()) {
  case isa::Memory::l0a:
    return LayoutTag::zN;
  case isa::Memory::l0b:
    return LayoutTag::nZ;
  case isa::Memory::l0c:
    return LayoutTag::L0Clayout;
  case isa::Memory::l1:
    if (like == LayoutTag::RowMajor || like == LayoutTag::zN)
      return LayoutTag::zN;
    if (like == LayoutTag::ColumnMajor || like == LayoutTag::nZ)
      return LayoutTag::nZ;
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

SymbolicLayout deriveLayout(mlir::Operation *op, const OperandSource &operands) {
  if (auto make = mlir::dyn_cast<MakeTensorOp>(op)) {
    NumberReader numbers(make.getNumbers(), operands);
    bool linear = isa::isLinear(make.getTag());
    size_t rank = linear ? make.getNumbers().size() / 4 : 2;
    size_t leaves = linear ? rank : 4;
    return {make.getTag(), numbers.take(leaves), numbers.take(leaves), numbers.take(rank),
            numbers.take(rank)};
  }
  if (auto make = mlir::dyn_cast<MakePackedTensorOp>(op)) {
    NumberReader numbers(make.getNumbers(), operands);
    size_t rank = make.getNumbers().size() / 2;
    SymbolicLayout layout =
        isa::packedLayout(make.getTag(), make.getDtype(), numbers.take(rank), true);
    layout.coord = numbers.take(rank);
    return layout;
  }
  if (auto make = mlir::dyn_cast<MakeTensorLikeOp>(op))
    return isa::packedLayout(*resultTag(make), make.getPointer().getType().getDtype(),
                             operands.layout(make.getLike()).origin, true);
  if (auto relax = mlir::dyn_cast<RelaxOp>(op))
    return operands.layout(relax.getSource());
  return deriveTile(op, operands);
}

} // namespace tlasim::tla
