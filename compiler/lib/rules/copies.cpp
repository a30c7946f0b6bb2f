// The rules of copies.

#include "dialect/copy_route.h"
#include "isa/type_rules.h"

namespace tlasim::tla {

using namespace mlir;
using isa::LayoutTag;
using isa::Memory;

namespace {

constexpr std::array<CopyRoute, 9> kRoutes{{
    {Memory::gm, Memory::ub, isa::Opcode::CopyGmToUb},
    {Memory::ub, Memory::gm, isa::Opcode::CopyUbToGm},
    {Memory::ub, Memory::l1, isa::Opcode::CopyUbToL1},
    {Memory::gm, Memory::l1, isa::Opcode::CopyGmToL1},
    {Memory::l1, Memory::l0a, isa::Opcode::CopyL1ToL0A},
    {Memory::l1, Memory::l0b, isa::Opcode::CopyL1ToL0B},
    {Memory::l0c, Memory::gm, isa::Opcode::CopyL0CToGm},
    {Memory::l0c, Memory::l1, isa::Opcode::CopyL0CToL1},
    {Memory::l0c, Memory::ub, isa::Opcode::CopyL0CToUb},
}};

bool isOperandLayout(LayoutTag tag) { return tag == LayoutTag::zN || tag == LayoutTag::nZ; }

LayoutTag alignedTag(LayoutTag tag) { return tag == LayoutTag::zNUnAlign ? LayoutTag::zN : tag; }

std::optional<Reordering> when(bool possible, Reordering reordering) {
  return possible ? std::optional(reordering) : std::nullopt;
}

LogicalResult checkScaleTile(CopyOp op) {
  auto scale = dyn_cast<TensorType>(op.getScale().getType());
  TensorType dst = op.getDst().getType();
  LayoutTag tag = dst.getMemory() == Memory::l0a ? LayoutTag::zZMxScale : LayoutTag::nNMxScale;
  if (!isa::accumulatorType(isa::Opcode::MmadMx, dst.getDtype(), dst.getDtype()))
    return fail(op, "a scale goes with fp8 or fp4 operands, not {}", nameOf(dst.getDtype()));
  if (!scale || scale.getMemory() != Memory::l1 || scale.getTag() != tag ||
      scale.getDtype() != isa::DType::f8e8m0)
    return fail(op, "expected a {} scale tile of f8e8m0 in l1, got {}", nameOf(tag),
                describe(op.getScale().getType()));
  return success();
}

LogicalResult checkOperandLoad(CopyOp op) {
  TensorType src = op.getSrc().getType();
  auto fractal = isa::fractalShape(src.getTag(), src.getDtype());
  for (auto [start, unit] : llvm::zip(src.getCoord(), fractal))
    if (start != isa::kDynamic && start % unit != 0)
      return fail(op, "a tile loaded from l1 must start on a {} x {} fractal, got {}", fractal[0],
                  fractal[1], describe(src));
  return op.getScale() ? checkScaleTile(op) : success();
}

LogicalResult checkFixpipe(CopyOp op) {
  TensorType dst = op.getDst().getType();
  isa::DType from = op.getSrc().getType().getDtype();
  bool scaled = static_cast<bool>(op.getScale());
  if (!isa::fixpipeConverts(dst.getDtype(), from, scaled))
    return fail(op, "fixpipe cannot convert {} to {} {} quantisation", nameOf(from),
                nameOf(dst.getDtype()), scaled ? "with" : "without");
  if (!isa::isUnitFlag(op.getUnitFlag()))
    return fail(op, "unit_flag must be 0, 2 or 3, got {}", op.getUnitFlag());
  if (op.getTarget() >= isa::UbTarget::split_m && dst.getMemory() == Memory::ub &&
      (scaled || op.getRelu() || dst.getDtype() != from || dst.getTag() != LayoutTag::RowMajor))
    return fail(op, "a split copy must be RowMajor, without conversion, quantisation or ReLU");
  auto scales = scaled ? dyn_cast<TensorType>(op.getScale().getType()) : nullptr;
  if (scales && (scales.getDtype() != isa::DType::f32 || scales.getTag() != LayoutTag::RowMajor ||
                 (scales.getMemory() != Memory::l1 && scales.getMemory() != Memory::gm)))
    return fail(op, "quant_tensor must be a RowMajor tensor of f32 in l1 or gm, got {}",
                describe(scales));
  return success();
}

} // namespace

const CopyRoute *findRoute(Memory to, Memory from) {
  for (const CopyRoute &route : kRoutes)
    if (route.from == from && route.to == to)
      return &route;
  return nullptr;
}

std::optional<Reordering> findReordering(TensorType dst, TensorType src) {
  using enum LayoutTag;
  LayoutTag to = dst.getTag();
  LayoutTag from = src.getTag();
  if (src.getMemory() == Memory::l0c)
    return when(from == L0Clayout && dst.getRank() == 2 &&
                    (to == zN || (isa::isLinear(to) && dst.getMemory() != Memory::l1)),
                Reordering::Fixpipe);
  if (src.getMemory() == Memory::l1)
    return when(isOperandLayout(from) && to == (dst.getMemory() == Memory::l0a ? zN : nZ),
                Reordering::LoadOperand);
  if (from >= RowMajorMxScaleA)
    return when(dst.getMemory() == Memory::l1 && src.getMemory() == Memory::gm &&
                    to == (from <= ColMajorMxScaleA ? zZMxScale : nNMxScale),
                Reordering::PackScales);
  if (alignedTag(to) == alignedTag(from))
    return when(from != L0Clayout, Reordering::None);
  bool canTranspose = src.getMemory() == Memory::gm && isa::bitsOf(src.getDtype()) >= 8;
  return when(dst.getMemory() == Memory::l1 && isa::isLinear(from) && isOperandLayout(to) &&
                  (runsDown(from) == runsDown(to) || canTranspose),
              Reordering::Pack);
}

std::optional<isa::Pipe> workPipe(Operation *op) {
  if (auto copy = dyn_cast<CopyOp>(op))
    if (const CopyRoute *route =
            findRoute(copy.getDst().getType().getMemory(), copy.getSrc().getType().getMemory()))
      return static_cast<isa::Pipe>(isa::infoOf(route->opcode).unit);
  if (mlir::isa<FillOp>(op))
    return isa::Pipe::MTE2;
  if (mlir::isa<MmadOp, MmadMxOp>(op))
    return isa::Pipe::M;
  return mlir::isa<VecFuncOp>(op) ? std::optional(isa::Pipe::V) : std::nullopt;
}

LogicalResult CopyOp::check(Types &) {
  TensorType dst = getDst().getType();
  TensorType src = getSrc().getType();
  std::string route =
      fmt::format("from {} to {}", nameOf(src.getMemory()), nameOf(dst.getMemory()));
  const CopyRoute *found = findRoute(dst.getMemory(), src.getMemory());
  if (!found)
    return fail(*this, "the chip has no route {}", route);
  if (!isa::infoOf(found->opcode).allowedIn(*enclosingKind(*this)))
    return fail(*this, "a copy {} must be inside tla.{}()", route,
                enclosingKind(*this) == isa::FunctionKind::cube ? "vector" : "cube");
  if (src.getRank() > 2 || dst.getRank() > 2)
    return fail(*this, "expected tiles of one or two axes");
  std::optional<Reordering> reordering = findReordering(dst, src);
  if (!reordering)
    return fail(*this, "a copy {} cannot turn {} into {}", route, nameOf(src.getTag()),
                nameOf(dst.getTag()));
  if (getAtomic() != isa::Atomic::none && dst.getMemory() != Memory::gm)
    return fail(*this, "only a copy to gm can add atomically");
  if (getAtomic() != isa::Atomic::none && !isa::supportsAtomicAdd(dst.getDtype()))
    return fail(*this, "cannot add {} atomically", nameOf(dst.getDtype()));
  if (reordering == Reordering::Fixpipe)
    return checkFixpipe(*this);

  if (dst.getDtype() != src.getDtype())
    return fail(*this, "a copy {} cannot convert {} to {}", route, nameOf(src.getDtype()),
                nameOf(dst.getDtype()));
  if (reordering != Reordering::None && isa::bitsOf(src.getDtype()) > 32)
    return fail(*this, "there are no fractals of {}", nameOf(src.getDtype()));
  if (getUnitFlag() != 0 || getRelu())
    return fail(*this, "unit_flag and ReLU belong to copies out of l0c");
  if (reordering == Reordering::LoadOperand)
    return checkOperandLoad(*this);
  return getScale() ? fail(*this, "a copy {} takes no scale", route) : success();
}

LogicalResult FillOp::check(Types &) {
  TensorType tile = getTensor().getType();
  if (tile.getMemory() == Memory::l1 && isOperandLayout(tile.getTag()) &&
      isa::bitsOf(tile.getDtype()) <= 32)
    return success();
  return fail(*this, "expected a zN or nZ tile in l1, got {}", describe(tile));
}

} // namespace tlasim::tla
