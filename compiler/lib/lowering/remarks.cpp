#include "lowering/remarks.h"

#include "isa/scalar.h"
#include "isa/wrap.h"
#include "lowering/lowering.h"

#include <llvm/ADT/SetVector.h>

namespace tlasim::compiler {

using namespace mlir;

namespace {

constexpr StringLiteral kRemarks = "remarks";

/// Calls `visit` with each use, by an operation that touches memory, of what comes of the value.
void forEachEffect(Value value, function_ref<bool(OpOperand &)> passesOn,
                   function_ref<void(OpOperand &)> visit) {
  llvm::SmallSetVector<Value, 16> reached;
  reached.insert(value);
  auto carry = [&](Operation *holder, OpOperand &use) {
    for (unsigned index = 0; index < holder->getNumResults(); ++index)
      if (flow::Carried carried{holder, index}; llvm::is_contained(carried.sources(), &use)) {
        reached.insert(carried.result());
        if (carried.argument())
          reached.insert(carried.argument());
      }
  };
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : Value(reached[next]).getUses()) {
      Operation *user = use.getOwner();
      if (mlir::isa<flow::YieldOp>(user)) {
        carry(user->getParentOp(), use);
      } else if (mlir::isa<flow::ForOp, flow::LoopOp>(user)) {
        carry(user, use);
        if (auto loop = dyn_cast<flow::ForOp>(user); loop && use.getOperandNumber() == 0)
          reached.insert(loop.getRegion().getArgument(0));
      } else if (user->getNumRegions() == 0 && !isMemoryEffectFree(user)) {
        visit(use);
      } else if (user->getNumRegions() == 0 && passesOn(use)) {
        reached.insert(user->result_begin(), user->result_end());
      }
    }
}

void addRemark(Lowering &to, isa::RemarkKind kind, const std::string &text, Operation *cause,
               Operation *use) {
  OpBuilder &builder = to.builder;
  // Not by way of the builder's block: that of a loop or a branch has no parent yet.
  auto kernel = to.materialize(to.blockIdx).getDefiningOp()->getParentOfType<ascend::KernelOp>();
  SmallVector<Attribute> remarks;
  if (auto earlier = kernel->getAttrOfType<ArrayAttr>(kRemarks))
    llvm::append_range(remarks, earlier);
  // An unrolled loop would repeat it with other numbers.
  if (llvm::any_of(remarksOf(kernel), [&](const FoldedFault &known) {
        return known.cause == cause->getLoc() && known.use == use->getLoc();
      }))
    return;
  remarks.push_back(
      builder.getArrayAttr({builder.getStringAttr(nameOf(kind)), builder.getStringAttr(text),
                            cause->getLoc(), use->getLoc()}));
  kernel->setAttr(kRemarks, builder.getArrayAttr(remarks));
}

bool givesAddress(OpOperand &use) {
  Operation *user = use.getOwner();
  if (mlir::isa<tla::TensorType, tla::PointerType>(use.get().getType()))
    return true;
  if (mlir::isa<tla::ScalarStoreOp>(user))
    return use.getOperandNumber() > 1;
  if (mlir::isa<tla::StoreBlocksOp>(user))
    return use.getOperandNumber() == 2;
  return mlir::isa<tla::ScalarLoadOp, tla::LoadBlocksOp, tla::GatherOp>(user);
}

/// Whether the result of a pure operation can lead to another address when this operand changes.
bool mayMoveAnAddress(OpOperand &use) {
  Operation *user = use.getOwner();
  if (mlir::isa<tla::GetTileOp>(user)) { // its extents come between the tensor and the coordinates
    unsigned rank = user->getNumOperands() / 2;
    return use.getOperandNumber() == 0 || use.getOperandNumber() > rank;
  }
  return !mlir::isa<tla::CmpOp, tla::UpdateMaskOp, tla::MakeTensorLikeOp>(user) ||
         mlir::isa<tla::PointerType>(use.get().getType());
}

void remarkOnWrap(Lowering &to, Operation *op) {
  isa::Opcode opcode = isa::Opcode::Convert;
  SmallVector<int64_t, 4> inputs{static_cast<int64_t>(isa::DType::i32)};
  if (auto elementwise = dyn_cast<tla::Elementwise>(op))
    opcode = tla::findForm(elementwise)->opcode;
  else if (auto convert = dyn_cast<tla::ConvertOp>(op))
    inputs.push_back(static_cast<int64_t>(*tla::scalarDType(convert.getValue().getType())));
  else
    return;
  for (Value operand : op->getOperands())
    inputs.push_back(to.valueOf(operand).constant().value_or(0));
  if (!isa::isArithmetic(opcode) || !isa::wrapsInt32(opcode, inputs.data()))
    return;
  forEachEffect(op->getResult(0), mayMoveAnAddress, [&](OpOperand &use) {
    if (givesAddress(use))
      addRemark(to, isa::RemarkKind::index_wrap, isa::describeWrap(opcode, inputs.data()), op,
                use.getOwner());
  });
}

bool isTile(Operation *op) { return isa_and_present<tla::TileViewOp, tla::GetTileOp>(op); }

/// The extent that was asked for, if the tensor is a tile or is made like one.
std::optional<int64_t> uncutExtent(Lowering &to, Value tensor, size_t axis) {
  while (auto like = tensor.getDefiningOp<tla::MakeTensorLikeOp>())
    tensor = like.getLike();
  Operation *tile = tensor.getDefiningOp();
  return isTile(tile) ? to.valueOf(tile->getOperand(1 + axis)).constant() : std::nullopt;
}

void remarkOnCopies(Lowering &to, Operation *tile, const std::string &text) {
  forEachEffect(
      tile->getResult(0),
      [](OpOperand &use) { return !mlir::isa<tla::TensorPtrOp>(use.getOwner()); },
      [&](OpOperand &use) {
        if (mlir::isa<tla::CopyOp>(use.getOwner()))
          addRemark(to, isa::RemarkKind::empty_copy, text, tile, use.getOwner());
      });
}

void remarkOnTile(Lowering &to, Operation *op) {
  constexpr size_t kMaxRankOfCopies = 2;
  Value parent = op->getOperand(0);
  ArrayRef<int64_t> stated = cast<tla::TensorType>(op->getResult(0).getType()).getOrigin();
  size_t rank = stated.size();
  if (rank > kMaxRankOfCopies || llvm::all_of(stated, [](int64_t extent) { return extent > 0; }))
    return;
  bool mayWellBeEmpty = false;
  for (size_t axis = 0; axis < rank; ++axis) {
    std::optional<int64_t> extent = to.valueOf(op->getOperand(1 + axis)).constant();
    std::optional<int64_t> start = to.valueOf(op->getOperand(1 + rank + axis)).constant();
    int64_t room = to.tensorOf(parent).layout.origin[axis].constant().value_or(0);
    if (room < 1 || extent.value_or(1) < 1)
      continue;
    if (start && mlir::isa<tla::TileViewOp>(op) &&
        (!extent || __builtin_mul_overflow(*start, *extent, &*start)))
      start.reset();
    // The parts of a tile that the tensor's edge has cut short may well be empty.
    int64_t uncut = uncutExtent(to, parent, axis).value_or(room);
    if (start && *start >= uncut)
      return remarkOnCopies(to, op, isa::describeOutside(*start, room));
    mayWellBeEmpty |= !start && room < uncut;
  }
  // The cut is folded, so the simulator cannot see it. A remark without text excuses the copy.
  if (mayWellBeEmpty)
    remarkOnCopies(to, op, "");
}

} // namespace

void remarkOnConstants(Lowering &to, Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0)
    return;
  Value result = op->getResult(0);
  if (isTile(op))
    remarkOnTile(to, op);
  else if (result.getType().isInteger(32) && to.valueOf(result).constant() &&
           tla::scalarDType(result.getType()) == isa::DType::i32)
    remarkOnWrap(to, op);
}

std::vector<FoldedFault> remarksOf(ascend::KernelOp kernel) {
  std::vector<FoldedFault> faults;
  auto remarks = kernel->getAttrOfType<ArrayAttr>(kRemarks);
  for (Attribute entry : remarks ? remarks.getValue() : ArrayRef<Attribute>()) {
    auto fields = dyn_cast<ArrayAttr>(entry);
    if (fields && fields.size() == 4 && tla::namesEnum<isa::RemarkKind>(fields[0]) &&
        mlir::isa<StringAttr>(fields[1]) && mlir::isa<LocationAttr>(fields[2]) &&
        mlir::isa<LocationAttr>(fields[3]))
      faults.push_back({*parseEnum<isa::RemarkKind>(cast<StringAttr>(fields[0]).getValue()),
                        cast<StringAttr>(fields[1]).str(), cast<LocationAttr>(fields[2]),
                        cast<LocationAttr>(fields[3])});
  }
  return faults;
}

} // namespace tlasim::compiler
