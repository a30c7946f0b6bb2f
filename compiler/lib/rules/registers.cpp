// The rules of vector and mask registers, apart from elementwise arithmetic.

#include "dialect/tla.h"
#include "isa/type_rules.h"

namespace tlasim::tla {

using namespace mlir;
using isa::DType;

namespace {

LogicalResult checkLanes(Operation *op, DType dtype, isa::Opcode opcode = isa::Opcode::VLoad) {
  if (isa::supportsType(opcode, dtype))
    return success();
  return fail(op, "is not defined for {}", nameOf(dtype));
}

LogicalResult giveVector(Operation *op, DType dtype, Types &results) {
  results.append(op->getNumResults(), VectorType::get(op->getContext(), dtype));
  return checkLanes(op, dtype);
}

LogicalResult giveMask(Operation *op, DType dtype, Types &results) {
  results.push_back(MaskType::get(op->getContext(), isa::lanesOf(dtype)));
  return checkLanes(op, dtype);
}

LogicalResult checkUbTile(Operation *op, TensorType tile, std::optional<int64_t> bits = {}) {
  if (tile.getMemory() != isa::Memory::ub)
    return fail(op, "expected a tile in ub, got one in {}", nameOf(tile.getMemory()));
  if (bits && bits != isa::bitsOf(tile.getDtype()))
    return fail(op, "this distribution is for {}-bit elements, got {}", *bits,
                nameOf(tile.getDtype()));
  return checkLanes(op, tile.getDtype());
}

LogicalResult checkLoad(Operation *op, TensorType tile, std::optional<int64_t> bits,
                        Types &results) {
  return failed(checkUbTile(op, tile, bits)) ? failure() : giveVector(op, tile.getDtype(), results);
}

LogicalResult checkSameElements(Operation *op, TensorType tile, VectorType value) {
  if (tile.getDtype() == value.getDtype())
    return success();
  return fail(op, "expected a register of {}, as the tile holds, got {}; convert it with .to()",
              nameOf(tile.getDtype()), describe(value));
}

} // namespace

LogicalResult LoadOp::check(Types &results) {
  TensorType tile = getTensor().getType();
  if (getDist() == isa::LoadDist::unpack && isa::bitsOf(tile.getDtype()) > 32)
    return fail(*this, "cannot unpack {}", nameOf(tile.getDtype()));
  return checkLoad(*this, tile, getBits(), results);
}

LogicalResult LoadPairOp::check(Types &results) {
  return checkLoad(*this, getTensor().getType(), getBits(), results);
}

LogicalResult LoadBlocksOp::check(Types &results) {
  return checkLoad(*this, getTensor().getType(), std::nullopt, results);
}

LogicalResult LoadMaskOp::check(Types &results) {
  TensorType tile = getTensor().getType();
  return failed(checkUbTile(*this, tile)) ? failure() : giveMask(*this, tile.getDtype(), results);
}

LogicalResult GatherOp::check(Types &results) {
  TensorType table = getTensor().getType();
  if (getIndices().getType().getDtype() != DType::i32)
    return fail(*this, "expected indices of i32, got {}", describe(getIndices().getType()));
  return failure(failed(checkLoad(*this, table, std::nullopt, results)) ||
                 failed(checkMask(*this, getMask(), table.getDtype())));
}

LogicalResult StoreOp::check(Types &) {
  TensorType tile = getTensor().getType();
  VectorType value = getValue().getType();
  bool packs = getDist() == isa::StoreDist::pack_b16 || getDist() == isa::StoreDist::pack_b32;
  if (getDist() == isa::StoreDist::first_element && getMask())
    return fail(*this, "a store of the first element takes no mask");
  // A packing store moves halves of lanes, so it serves casts of any type.
  return failure(failed(checkUbTile(*this, tile, packs ? std::nullopt : getBits())) ||
                 (!packs && failed(checkSameElements(*this, tile, value))) ||
                 failed(checkMask(*this, getMask(), value.getDtype())));
}

LogicalResult StoreBlocksOp::check(Types &) {
  return failure(failed(checkUbTile(*this, getTensor().getType())) ||
                 failed(checkSameElements(*this, getTensor().getType(), getValue().getType())) ||
                 failed(checkMask(*this, getMask(), getValue().getType().getDtype())));
}

LogicalResult StoreMaskOp::check(Types &) {
  return failure(failed(checkUbTile(*this, getTensor().getType())) ||
                 failed(checkMask(*this, getValue(), getTensor().getType().getDtype())));
}

LogicalResult FullOp::check(Types &results) {
  auto vector = dyn_cast<VectorType>(getValue().getType());
  DType dtype = vector ? vector.getDtype() : *scalarDType(getValue().getType());
  return failure(failed(giveVector(*this, dtype, results)) ||
                 failed(checkMask(*this, getMask(), dtype)));
}

LogicalResult ArangeOp::check(Types &results) {
  DType dtype = *scalarDType(getBase().getType());
  return failure(failed(checkLanes(*this, dtype, isa::Opcode::VArange)) ||
                 failed(giveVector(*this, dtype, results)));
}

LogicalResult CastOp::check(Types &results) {
  DType from = getValue().getType().getDtype();
  DType to = getDtype();
  auto isBeyondReach = [](DType a, DType b) {
    return a == DType::i1 || isa::bitsOf(a) == 4 || (a == DType::u64 && isa::isFloat(b));
  };
  if (isBeyondReach(to, from) || isBeyondReach(from, to))
    return fail(*this, "cannot convert {} to {}", nameOf(from), nameOf(to));
  if (getSlot() < 0 || (getSlot() >= isa::castSlots(to, from) && isa::castSlots(to, from) > 1))
    return fail(*this, "a cast from {} to {} has slots 0 to {}, got {}", nameOf(from), nameOf(to),
                isa::castSlots(to, from) - 1, getSlot());
  if ((to == DType::f8e4m3fn || to == DType::f8e5m2) && getRounding() > isa::Rounding::round)
    return fail(*this, "a cast to {} can only round to nearest", nameOf(to));
  return failure(failed(giveVector(*this, to, results)) ||
                 failed(checkMask(*this, getMask(), from)));
}

LogicalResult ReduceOp::check(Types &results) {
  std::optional<isa::Opcode> opcode = isa::findOpcode("vreduce_" + getKind().str());
  if (!opcode)
    return fail(*this, "there is no reduction '{}'", getKind().str());
  DType dtype = getValue().getType().getDtype();
  results.push_back(getValue().getType());
  return failure(failed(checkLanes(*this, dtype, *opcode)) ||
                 failed(checkMask(*this, getMask(), dtype)));
}

LogicalResult SqueezeOp::check(Types &results) {
  results.push_back(getValue().getType());
  return checkMask(*this, getMask(), getValue().getType().getDtype());
}

LogicalResult checkPair(Operation *op, Types &results) {
  Type a = op->getOperand(0).getType();
  Type b = op->getOperand(1).getType();
  results.append(2, a);
  return a == b
             ? success()
             : fail(op, "expected registers of one type, got {} and {}", describe(a), describe(b));
}

LogicalResult CreateMaskOp::check(Types &results) { return giveMask(*this, getDtype(), results); }

LogicalResult UpdateMaskOp::check(Types &results) {
  LogicalResult mask = giveMask(*this, getDtype(), results);
  results.push_back(scalarType(getContext(), DType::i32));
  return mask;
}

} // namespace tlasim::tla
