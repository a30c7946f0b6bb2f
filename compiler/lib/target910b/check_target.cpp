#include "dialect/copy_route.h"
#include "isa/chips.h"
#include "target910b/passes.h"

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

constexpr isa::Arch kTarget = isa::Arch::dav2201;

LogicalResult lacks(Operation *op, std::string_view what, std::string_view advice = {}) {
  return tla::fail(op, "the {} (--npu-arch {}) has no {}{}{}", isa::chipName(kTarget),
                   isa::archNumber(kTarget), what, advice.empty() ? "" : "; ", advice);
}

std::optional<isa::DType> elementTypeOf(Type type) {
  if (auto tensor = dyn_cast<tla::TensorType>(type))
    return tensor.getDtype();
  if (auto vector = dyn_cast<tla::VectorType>(type))
    return vector.getDtype();
  return tla::scalarDType(type);
}

LogicalResult checkElementTypes(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  for (Type type : types) {
    isa::DType dtype = elementTypeOf(type).value_or(isa::DType::f32);
    if (isa::hasType(kTarget, dtype))
      continue;
    bool isFp8 = dtype == isa::DType::f8e4m3fn || dtype == isa::DType::f8e5m2;
    return lacks(op, fmt::format("{} types, such as {}", isFp8 ? "fp8" : "MX", nameOf(dtype)));
  }
  return success();
}

LogicalResult checkCopyOn910B(tla::CopyOp op) {
  tla::TensorType dst = op.getDst().getType(), src = op.getSrc().getType();
  std::optional<tla::Reordering> reordering = tla::findReordering(dst, src);
  if (reordering == tla::Reordering::Pack &&
      tla::runsDown(src.getTag()) != tla::runsDown(dst.getTag()))
    return lacks(op,
                 fmt::format("copy to l1 that transposes, as from {} to {}", nameOf(src.getTag()),
                             nameOf(dst.getTag())),
                 "use zN for RowMajor and nZ for ColumnMajor; the load into L0 can transpose");
  if (reordering != tla::Reordering::Fixpipe)
    return success();
  if (tla::runsDown(dst.getTag()) && !isa::hasFixpipeFormat(kTarget, isa::FixpipeFormat::dn))
    return lacks(op, "copy from l0c to ColumnMajor", "multiply the transposed operands instead");
  // On its way through the pipe buffer, a tile for L1 or UB can be rows.
  if (dst.getMemory() == isa::Memory::gm && dst.getTag() == isa::LayoutTag::zN &&
      !isa::drainsAsFractals(kTarget, dst.getDtype()))
    return lacks(op, fmt::format("copy from l0c to zN of {} in gm", nameOf(dst.getDtype())),
                 "use RowMajor");
  if (op.getScale() && !isa::hasQuantisation(kTarget, dst.getDtype(), src.getDtype()))
    return lacks(op, fmt::format("quantisation from {} to {}", nameOf(src.getDtype()),
                                 nameOf(dst.getDtype())));
  return success();
}

LogicalResult checkOn910B(Operation *op) {
  if (auto function = dyn_cast<tla::VecFuncOp>(op); function && function.getThreadsAttr())
    return lacks(op, "SIMT", "in place of threads, use a vector function with mode=\"simd\"");
  if (mlir::isa<tla::MmadMxOp>(op))
    return lacks(op, "MX multiplication");
  if (mlir::isa<tla::CrossSetOp, tla::CrossWaitOp>(op) &&
      !isa::hasCrossFlagMode(kTarget,
                             cast<tla::CrossFlagType>(op->getOperand(0).getType()).getMode()))
    return lacks(op, "cross-core flags of mode 4",
                 "mode 2 joins the cube core with both vector cores");
  // Views and constants do no work, so the line to name is that of the operation that uses them.
  bool takesTensors = llvm::any_of(op->getOperandTypes(), llvm::IsaPred<tla::TensorType>);
  bool givesTensors = llvm::any_of(op->getResultTypes(), llvm::IsaPred<tla::TensorType>);
  bool computes =
      op->getNumOperands() > 0 && op->getNumRegions() == 0 && !takesTensors && !givesTensors;
  if (!isPure(op) || computes || op->getParentOfType<tla::VecFuncOp>())
    if (failed(checkElementTypes(op)))
      return failure();
  if (auto copy = dyn_cast<tla::CopyOp>(op))
    return checkCopyOn910B(copy);
  return success();
}

} // namespace

LogicalResult checkTarget(ModuleOp module, const Options &) {
  // An MX product is the reason for its operands' types, so it is the one to name.
  WalkResult result = module.walk([](tla::MmadMxOp op) -> WalkResult { return checkOn910B(op); });
  if (!result.wasInterrupted())
    result = module.walk<WalkOrder::PreOrder>(
        [](Operation *op) -> WalkResult { return checkOn910B(op); });
  return failure(result.wasInterrupted());
}

} // namespace tlasim::compiler::a2
