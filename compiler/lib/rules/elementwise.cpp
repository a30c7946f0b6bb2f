// The rules of scalar and elementwise operations.

#include "dialect/tla.h"
#include "isa/scalar.h"
#include "isa/type_rules.h"

namespace tlasim::tla {

using namespace mlir;
using isa::DType;

namespace {

std::optional<DType> elementOf(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getDtype();
  return scalarDType(type);
}

LogicalResult giveScalar(Operation *op, DType dtype, Types &results) {
  results.push_back(scalarType(op->getContext(), dtype));
  return results.back() ? success() : fail(op, "there are no scalars of {}", nameOf(dtype));
}

LogicalResult requireSameElements(Operation *op, Type a, Type b) {
  if (a == b || (elementOf(a) && elementOf(a) == elementOf(b)))
    return success();
  return fail(op,
              "expected operands of one type, got {} and {}; nothing is promoted, so convert one",
              describe(a), describe(b));
}

LogicalResult requireSimd(Operation *op) {
  if (enclosingKind(op) == isa::FunctionKind::simd)
    return success();
  return fail(op, "registers can be used only inside tla.vec.func(mode=\"simd\")");
}

} // namespace

std::optional<int64_t> constantOf(Value value) {
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return isa::toRegister(constant.getDtype(), constant.getBits());
  return std::nullopt;
}

LogicalResult checkMask(Operation *op, Value mask, DType dtype) {
  if (!mask || cast<MaskType>(mask.getType()).getLanes() == isa::lanesOf(dtype))
    return success();
  return fail(op, "expected a mask of {} lanes for {}, got {}", isa::lanesOf(dtype), nameOf(dtype),
              describe(mask.getType()));
}

std::optional<ElementwiseForm> findForm(Elementwise op) {
  auto inputs = op->getOperands().drop_back(op.getMask() ? 1 : 0);
  Type a = inputs.front().getType();
  Type b = inputs.back().getType();
  Type result = mlir::isa<VectorType>(b) && !mlir::isa<VectorType>(a) ? b : a;
  std::string stem = op.getStem().str();
  std::optional<isa::Opcode> opcode;
  if (mlir::isa<VectorType>(a) && scalarDType(b))
    opcode = isa::findOpcode("v" + stem + "s");
  if (!opcode)
    opcode = isa::findOpcode((mlir::isa<VectorType>(result) ? "v"
                              : mlir::isa<MaskType>(a)      ? "p"
                                                            : "") +
                             stem);
  std::optional<DType> dtype = elementOf(result);
  if (!opcode || (dtype && !isa::supportsType(*opcode, *dtype)))
    return std::nullopt;
  return ElementwiseForm{*opcode, dtype, result};
}

LogicalResult checkElementwise(Operation *op, Types &results) {
  Value mask = cast<Elementwise>(op).getMask();
  Type a = op->getOperand(0).getType();
  Type b = op->getOperands().drop_back(mask ? 1 : 0).back().getType();
  bool countsShift = mlir::isa<ShiftLeftOp, ShiftRightOp>(op) && mlir::isa<IntegerType>(b);
  if (!countsShift && failed(requireSameElements(op, a, b)))
    return failure();
  std::optional<ElementwiseForm> form = findForm(cast<Elementwise>(op));
  if (!form)
    return fail(op, "is not defined for {}", describe(mlir::isa<VectorType>(b) ? b : a));
  results.push_back(form->result);
  if (scalarDType(form->result))
    return mask ? fail(op, "takes a mask only with registers") : success();
  if (failed(requireSimd(op)))
    return failure();
  if (form->dtype)
    return checkMask(op, mask, *form->dtype);
  return mask ? requireSameElements(op, a, mask.getType()) : success();
}

LogicalResult CmpOp::check(Types &results) {
  Type a = getA().getType();
  if (failed(requireSameElements(*this, a, getB().getType())))
    return failure();
  bool onLanes = mlir::isa<VectorType>(a) || mlir::isa<VectorType>(getB().getType());
  std::optional<DType> dtype = elementOf(a);
  if (!dtype || !isa::supportsType(onLanes ? isa::Opcode::VCmp : isa::Opcode::Cmp, *dtype))
    return fail(*this, "is not defined for {}", describe(a));
  if (!onLanes)
    return getMask() ? fail(*this, "takes a mask only with registers")
                     : giveScalar(*this, DType::i1, results);
  results.push_back(MaskType::get(getContext(), isa::lanesOf(*dtype)));
  return failed(requireSimd(*this)) ? failure() : checkMask(*this, getMask(), *dtype);
}

LogicalResult WhereOp::check(Types &results) {
  Type type = getA().getType();
  results.push_back(type);
  if (type != getB().getType())
    return fail(*this, "expected two values of one type, got {} and {}", describe(type),
                describe(getB().getType()));
  if (!mlir::isa<MaskType>(getCondition().getType()))
    return mlir::isa<TensorType, VectorType, MaskType>(type)
               ? fail(*this, "a Bool chooses between scalars, not {}", describe(type))
               : success();
  if (!mlir::isa<VectorType>(type))
    return fail(*this, "a mask chooses between registers, not {}", describe(type));
  return failed(requireSimd(*this)) ? failure()
                                    : checkMask(*this, getCondition(), *elementOf(type));
}

LogicalResult ConstantOp::check(Types &results) { return giveScalar(*this, getDtype(), results); }

LogicalResult ConvertOp::check(Types &results) { return giveScalar(*this, getDtype(), results); }

LogicalResult BitcastOp::check(Types &results) {
  DType from = *scalarDType(getValue().getType());
  if (isa::bitsOf(from) != isa::bitsOf(getDtype()) ||
      (from == DType::i1) != (getDtype() == DType::i1))
    return fail(*this, "{} and {} differ in width", nameOf(from), nameOf(getDtype()));
  return giveScalar(*this, getDtype(), results);
}

} // namespace tlasim::tla
