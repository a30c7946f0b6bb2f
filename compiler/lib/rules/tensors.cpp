// The rules of pointers and tensors.

#include "dialect/tensor_algebra.h"

namespace tlasim::tla {

using namespace mlir;
using isa::LayoutTag;
using isa::Memory;

namespace {

constexpr int64_t kMaxAllocationElements = int64_t{1} << 40;

isa::Layout inferLayout(Operation *op) {
  auto number = [](Value value) {
    std::optional<int64_t> constant = constantOf(value);
    return constant ? ascend::Index(*constant) : ascend::Index();
  };
  auto layout = [](Value value) { return layoutOfType(cast<TensorType>(value.getType())); };
  SymbolicLayout derived = deriveLayout(op, {number, layout});
  isa::Layout result{derived.tag};
  for (auto [from, to] : llvm::zip(isa::kLayoutFields<ascend::Index>, isa::kLayoutFields<int64_t>))
    for (const ascend::Index &index : derived.*from)
      (result.*to).push_back(index.constant().value_or(isa::kDynamic));
  return result;
}

LogicalResult checkRank(Operation *op, LayoutTag tag, size_t rank) {
  if (isa::isLinear(tag) ? rank >= 1 && rank <= isa::kMaxRank : rank == 2)
    return success();
  return fail(op, "a {} layout cannot have {} axes", nameOf(tag), rank);
}

LogicalResult giveTensor(Operation *op, PointerType pointer, const isa::Layout &layout,
                         Types &results) {
  results.push_back(
      TensorType::of(op->getContext(), pointer.getDtype(), pointer.getMemory(), layout));
  return success();
}

/// Only the distance between lines, or between columns of fractals, is the author's to choose.
LogicalResult checkStrides(Operation *op, const isa::Layout &layout, isa::DType dtype) {
  if (!isa::isLinear(layout.tag) && layout.tag != LayoutTag::zNUnAlign) {
    auto fractal = isa::fractalShape(layout.tag, dtype);
    for (size_t axis = 0; axis < 2; ++axis)
      if (layout.shape[2 * axis] != isa::kDynamic && layout.shape[2 * axis] != fractal[axis])
        return fail(op, "a {} fractal of {} is {} x {}, but the shape says {} along axis {}",
                    nameOf(layout.tag), nameOf(dtype), fractal[0], fractal[1],
                    layout.shape[2 * axis], axis);
  }
  auto packed = isa::packedLayout(layout.tag, dtype, ascend::Indices(layout.rank()));
  for (auto [i, expected] : llvm::enumerate(packed.stride))
    if (expected.constant() && layout.stride[i] != isa::kDynamic &&
        layout.stride[i] != expected.constant())
      return fail(op, "stride {} of a {} layout of {} must be {}, not {}", i, nameOf(layout.tag),
                  nameOf(dtype), *expected.constant(), layout.stride[i]);
  return success();
}

LogicalResult checkTile(Operation *op, Types &results) {
  auto source = cast<TensorType>(op->getOperand(0).getType());
  size_t rank = source.getRank();
  if (op->getNumOperands() != 1 + 2 * rank)
    return fail(op, "expected a flat shape and coord of {} axes each, as the tensor has", rank);
  for (Value extent : op->getOperands().slice(1, rank))
    if (constantOf(extent).value_or(0) < 0)
      return fail(op, "the shape cannot be negative, got {}", *constantOf(extent));
  results.push_back(
      TensorType::of(op->getContext(), source.getDtype(), source.getMemory(), inferLayout(op)));
  return success();
}

} // namespace

LogicalResult AllocateOp::check(Types &results) {
  if (getMemory() == Memory::gm || getMemory() > Memory::ub)
    return fail(*this, "expected l1, l0a, l0b, l0c or ub, got {}", nameOf(getMemory()));
  if (getSizedAtLaunch() && getMemory() != Memory::ub)
    return fail(*this, "only UB can be sized at launch");
  if (!getSizedAtLaunch() && (getCount() < 1 || getCount() > kMaxAllocationElements))
    return fail(*this, "cannot allocate {} elements", getCount());
  if (getAlignment() < 1 || getAlignment() > kMaxAllocationElements)
    return fail(*this, "expected a positive alignment, got {}", getAlignment());
  results.push_back(PointerType::get(getContext(), getDtype(), getMemory()));
  return success();
}

LogicalResult TensorPtrOp::check(Types &results) {
  TensorType tensor = getTensor().getType();
  results.push_back(PointerType::get(getContext(), tensor.getDtype(), tensor.getMemory()));
  return success();
}

LogicalResult ExtentOp::check(Types &results) {
  auto field = isa::kLayoutFields<int64_t>[static_cast<size_t>(getField())];
  if (static_cast<size_t>(getIndex()) >= (getTensor().getType().getLayout().*field).size())
    return fail(*this, "the tensor has no {} {}", nameOf(getField()), getIndex());
  results.push_back(scalarType(getContext(), isa::DType::i32));
  return success();
}

LogicalResult MakeTensorOp::check(Types &results) {
  size_t count = getNumbers().size();
  if (isa::isLinear(getTag()) ? count % 4 != 0 : count != 12)
    return fail(*this, "a {} layout takes {}", nameOf(getTag()),
                isa::isLinear(getTag())
                    ? "a flat shape, stride, origin shape and coord of one rank"
                    : "a shape and a stride of the form ((m0, m1), (n0, n1)), and two coordinates");
  if (isa::isLinear(getTag()) && failed(checkRank(*this, getTag(), count / 4)))
    return failure();
  isa::Layout layout = inferLayout(*this);
  if (failed(checkStrides(*this, layout, getPointer().getType().getDtype())))
    return failure();
  return giveTensor(*this, getPointer().getType(), layout, results);
}

LogicalResult MakePackedTensorOp::check(Types &results) {
  PointerType pointer = getPointer().getType();
  if (getNumbers().size() % 2 != 0)
    return fail(*this, "the shape and the coord differ in rank");
  if (isa::bitsOf(getDtype()) != isa::bitsOf(pointer.getDtype()))
    return fail(*this, "the layout is for {}, but the pointer is to {}", nameOf(getDtype()),
                nameOf(pointer.getDtype()));
  if (failed(checkRank(*this, getTag(), getNumbers().size() / 2)))
    return failure();
  return giveTensor(*this, pointer, inferLayout(*this), results);
}

LogicalResult MakeTensorLikeOp::check(Types &results) {
  PointerType pointer = getPointer().getType();
  if (pointer.getMemory() == Memory::gm)
    return fail(*this, "expected a pointer to on-chip memory, got one to gm");
  std::optional<LayoutTag> tag = resultTag(*this);
  if (!tag)
    return fail(*this, "there is no default layout in {} for a {} tile; pass layoutTag",
                nameOf(pointer.getMemory()), nameOf(getLike().getType().getTag()));
  if (failed(checkRank(*this, *tag, getLike().getType().getRank())))
    return failure();
  return giveTensor(*this, pointer, inferLayout(*this), results);
}

LogicalResult TileViewOp::check(Types &results) { return checkTile(*this, results); }

LogicalResult GetTileOp::check(Types &results) { return checkTile(*this, results); }

LogicalResult RelaxOp::check(Types &results) {
  results.push_back(getTo());
  if (joinTensorTypes(getSource().getType(), cast<TensorType>(getTo())) == getTo())
    return success();
  return fail(*this, "{} is not {}", describe(getSource().getType()), describe(getTo()));
}

} // namespace tlasim::tla
