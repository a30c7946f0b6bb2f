// The rules of matrix multiplication.

#include "dialect/tla.h"
#include "isa/type_rules.h"

namespace tlasim::tla {
namespace {

template <class Op> mlir::LogicalResult checkMmad(Op op, isa::Opcode opcode) {
  struct Role {
    const char *name;
    TensorType tile;
    isa::Memory memory;
    isa::LayoutTag tag;
  };
  TensorType acc = op.getAcc().getType();
  TensorType lhs = op.getLhs().getType();
  TensorType rhs = op.getRhs().getType();
  for (auto [name, tile, memory, tag] :
       {Role{"acc", acc, isa::Memory::l0c, isa::LayoutTag::L0Clayout},
        Role{"lhs", lhs, isa::Memory::l0a, isa::LayoutTag::zN},
        Role{"rhs", rhs, isa::Memory::l0b, isa::LayoutTag::nZ}})
    if (tile.getMemory() != memory || tile.getTag() != tag)
      return fail(op, "expected {} to be a {} tile in {}, got {}", name, nameOf(tag),
                  nameOf(memory), describe(tile));

  std::optional<isa::DType> sum = isa::accumulatorType(opcode, lhs.getDtype(), rhs.getDtype());
  if (!sum)
    return fail(op, "cannot multiply {} by {}", nameOf(lhs.getDtype()), nameOf(rhs.getDtype()));
  if (sum != acc.getDtype())
    return fail(op, "expected acc to hold {} for these operands, got {}", nameOf(*sum),
                nameOf(acc.getDtype()));

  for (auto [axis, first, second] : {std::tuple{'M', lhs.getOrigin()[0], acc.getOrigin()[0]},
                                     std::tuple{'K', lhs.getOrigin()[1], rhs.getOrigin()[0]},
                                     std::tuple{'N', rhs.getOrigin()[1], acc.getOrigin()[1]}})
    if (first != isa::kDynamic && second != isa::kDynamic && first != second)
      return fail(op, "expected lhs (M, K), rhs (K, N) and acc (M, N), but {} is both {} and {}",
                  axis, first, second);

  int64_t unitFlag = constantOf(op.getUnitFlag()).value_or(0);
  if (!isa::isUnitFlag(unitFlag))
    return fail(op, "unit_flag must be 0, 2 or 3, got {}", unitFlag);
  return mlir::success();
}

} // namespace

mlir::LogicalResult MmadOp::check(Types &) { return checkMmad(*this, isa::Opcode::Mmad); }

mlir::LogicalResult MmadMxOp::check(Types &) { return checkMmad(*this, isa::Opcode::MmadMx); }

} // namespace tlasim::tla
