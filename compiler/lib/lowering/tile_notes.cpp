// What dumps say of tiles and pipes.

#include "lowering/tile_notes.h"

#include "dialect/ascend.h"
#include "lowering/provenance.h"
#include "lowering/tables.h"
#include "passes/passes.h"

#include <fmt/format.h>

namespace tlasim::compiler {

using namespace mlir;

namespace {

std::string nameOfRoot(Value root) {
  if (auto argument = dyn_cast<BlockArgument>(root))
    return argumentName(cast<tla::KernelOp>(argument.getOwner()->getParentOp()),
                        argument.getArgNumber());
  if (auto ring = root.getDefiningOp<tla::RingOp>())
    return ring.getName().str();
  auto allocate = root.getDefiningOp<tla::AllocateOp>();
  return allocate ? allocate.getName().str() : "(raw address)";
}

/// Whether its fractals are packed for its valid shape, and not for a larger tile around it.
bool isCompact(Value tile) {
  auto type = cast<tla::TensorType>(tile.getType());
  if (isa::isLinear(type.getTag()))
    return false;
  if (auto relax = tile.getDefiningOp<tla::RelaxOp>())
    return isCompact(relax.getSource());
  if (isa_and_present<tla::MakeTensorLikeOp, tla::MakePackedTensorOp>(tile.getDefiningOp()))
    return true;
  isa::Layout layout = type.getLayout();
  auto isPlausible = [](int64_t extent) { return extent >= 0 && extent < 1 << 30; };
  return llvm::all_of(layout.origin, isPlausible) &&
         isa::packedLayout(layout.tag, type.getDtype(), layout.origin).stride == layout.stride;
}

Attribute describeTile(Value tile, bool isWritten) {
  auto type = cast<tla::TensorType>(tile.getType());
  std::vector<std::string> names, extents;
  for (Value root : findRoots(tile))
    names.push_back(nameOfRoot(root));
  for (int64_t extent : type.getOrigin())
    extents.push_back(extent == isa::kDynamic ? "?" : std::to_string(extent));
  Builder builder(tile.getContext());
  auto entry = [&](StringRef key, std::string_view text) {
    return builder.getNamedAttr(key, builder.getStringAttr(text));
  };
  return builder.getDictionaryAttr(
      {entry("access", isWritten ? "write" : "read"),
       entry("allocation", fmt::format("{}", fmt::join(names, " or "))),
       entry("compact", isCompact(tile) ? "normal" : "null"),
       entry("layout", nameOf(type.getTag())), entry("memory", nameOf(type.getMemory())),
       entry("valid_shape", fmt::format("{}", fmt::join(extents, "x")))});
}

bool isInVectorFunction(Operation *op) {
  auto function = op->getParentOfType<ascend::FunctionOp>();
  return op->getParentOfType<tla::VecFuncOp>() || op->getParentOfType<ascend::InlineFunctionOp>() ||
         (function && parseEnum<isa::FunctionKind>(function.getKind()) >= isa::FunctionKind::simd);
}

/// Empty for what only holds or declares others, and for what names its pipe itself.
std::optional<isa::Pipe> pipeThatRuns(Operation *op) {
  if (std::optional<isa::Pipe> pipe = tla::workPipe(op))
    return pipe;
  if (mlir::isa<ascend::InlineFunctionOp>(op))
    return isa::Pipe::V;
  auto instruction = dyn_cast<ascend::InstructionOp>(op);
  if (!instruction &&
      (!mlir::isa<tla::Checked>(op) || op->getNumRegions() > 0 || op->hasAttr("pipe")))
    return std::nullopt;
  if (isInVectorFunction(op))
    return isa::Pipe::V;
  if (mlir::isa<tla::SetFlagOp, tla::WaitFlagOp>(op)) {
    auto flag = cast<tla::FlagType>(op->getOperand(0).getType());
    return mlir::isa<tla::SetFlagOp>(op) ? flag.getFrom() : flag.getTo();
  }
  isa::Unit unit = instruction ? instruction.getInfo().unit : isa::Unit::S;
  if (unit == isa::Unit::SYNC)
    return std::nullopt;
  return unit <= isa::Unit::FIX ? static_cast<isa::Pipe>(unit) : isa::Pipe::S;
}

} // namespace

ArrayAttr describeTiles(Operation *op) {
  if (!mlir::isa<tla::Checked>(op) || op->getNumRegions() > 0 || isMemoryEffectFree(op))
    return {};
  SmallVector<Attribute> tiles;
  for (OpOperand &operand : op->getOpOperands())
    if (mlir::isa<tla::TensorType>(operand.get().getType()))
      tiles.push_back(
          describeTile(operand.get(), operand.getOperandNumber() == 0 && writtenTensor(op)));
  return tiles.empty() ? ArrayAttr() : ArrayAttr::get(op->getContext(), tiles);
}

void noteTiles(Operation *source, Block &block, Operation *previous) {
  noteTiles(describeTiles(source),
            {previous ? std::next(previous->getIterator()) : block.begin(), block.end()});
}

void noteTiles(ArrayAttr tiles, llvm::iterator_range<Block::iterator> operations) {
  if (!tiles)
    return;
  for (Operation &next : operations)
    next.walk([&](ascend::InstructionOp op) {
      if (op.getInfo().unit <= isa::Unit::FIX || op.getInfo().unit == isa::Unit::LOADSTORE)
        op->setAttr(kTileNotes, tiles);
    });
}

LogicalResult annotate(ModuleOp module, const Options &) {
  module.walk([](Operation *op) {
    if (std::optional<isa::Pipe> pipe = pipeThatRuns(op))
      op->setAttr("pipe", StringAttr::get(op->getContext(), StringRef(nameOf(*pipe))));
    if (ArrayAttr tiles = describeTiles(op))
      op->setAttr(kTileNotes, tiles);
  });
  return success();
}

} // namespace tlasim::compiler
