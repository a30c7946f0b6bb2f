// Copies and fills, from tiles to addresses, bursts and strides.

#include "dialect/copy_route.h"
#include "lowering/lowering.h"

namespace tlasim::compiler {

using isa::kBlockBytes;
using isa::kFractalRows;
using isa::LayoutTag;
using isa::Memory;
using isa::Opcode;

namespace {

/// K elements that one fractal of MX scales covers.
constexpr int64_t kElementsPerScalePair = 64;

/// A tile seen so that its blocks run across: ColumnMajor as RowMajor, and nZ as zN.
struct Oriented {
  Index rows, columns;
  /// In bytes: between rows if linear, else between the groups of fractals that lie farthest apart.
  Index stride;
};

bool groupsFractalsByRow(LayoutTag tag) {
  return tag == LayoutTag::nZ || tag == LayoutTag::zZ || tag == LayoutTag::zZMxScale;
}

Oriented orient(const Tensor &tile) {
  const tla::SymbolicLayout &layout = tile.layout;
  if (layout.rank() == 1)
    return {1, layout.origin[0], 0};
  size_t down = tla::runsDown(layout.tag) ? 1 : 0;
  size_t leaf = isa::isLinear(layout.tag) ? down : groupsFractalsByRow(layout.tag) ? 1 : 3;
  return {layout.origin[down], layout.origin[1 - down], tile.bytes(layout.stride[leaf])};
}

/// The contiguous runs of a tile: how many, and their bytes.
std::pair<Index, Index> runsOf(const Tensor &tile) {
  LayoutTag tag = tile.layout.tag;
  Oriented view = orient(tile);
  if (isa::isLinear(tag))
    return {view.rows, tile.bytes(view.columns)};
  int64_t width = isa::fractalShape(tag, tile.dtype)[tla::runsDown(tag) ? 0 : 1];
  if (tag == LayoutTag::zN || tag == LayoutTag::nZ || tag == LayoutTag::zNUnAlign)
    return {ceilDiv(view.columns, width), view.rows * kBlockBytes};
  return {ceilDiv(view.rows, kFractalRows),
          tile.bytes(roundUp(view.columns, width) * kFractalRows)};
}

class CopyLowering {
public:
  CopyLowering(Lowering &to, tla::CopyOp op)
      : to(to), op(op), dst(to.tensorOf(op.getDst())), src(to.tensorOf(op.getSrc())),
        opcode(tla::findRoute(dst.memory, src.memory)->opcode) {}

  void run() {
    switch (*tla::findReordering(op.getDst().getType(), op.getSrc().getType())) {
    case tla::Reordering::None:
      return copyRuns();
    case tla::Reordering::Pack:
      return src.memory == Memory::gm ? packFromGlobal() : packFromUb();
    case tla::Reordering::PackScales:
      return packScales();
    case tla::Reordering::LoadOperand:
      return loadOperand();
    case tla::Reordering::Fixpipe:
      return fixpipe();
    }
  }

private:
  /// The side in global memory, if there is one, gives the extent. A side with one axis has the
  /// other's rows one after another.
  void copyRuns() {
    auto [count, bytes] = runsOf(dst.memory == Memory::gm ? dst : src);
    auto strideOf = [&, runBytes = bytes](const Tensor &side) {
      if (side.layout.rank() > 1)
        return orient(side).stride;
      return count.constant() == 1 ? Index(0) : runBytes;
    };
    Indices operands{dst.address(), src.address(), count, bytes, strideOf(src), strideOf(dst)};
    if (dst.memory != Memory::l1)
      operands.emplace_back(isa::bitsOf(src.dtype) < 8 ? isa::DType::u8 : src.dtype);
    if (dst.memory == Memory::gm)
      operands.emplace_back(op.getAtomic());
    to.emit(opcode, operands);
  }

  void packFromGlobal() {
    Oriented lines = orient(src);
    bool sameWay = tla::runsDown(src.layout.tag) == tla::runsDown(dst.layout.tag);
    to.emit(sameWay ? Opcode::CopyGmToL1Nd2Nz : Opcode::CopyGmToL1Dn2Nz,
            {dst.address(), src.address(), src.dtype, sameWay ? lines.rows : lines.columns,
             sameWay ? lines.columns : lines.rows, lines.stride, orient(dst).stride});
  }

  /// MTE3 cannot reorder, so each column of blocks is a strided copy of its own.
  void packFromUb() {
    Oriented lines = orient(src);
    Index target = dst.address();
    Index source = src.address();
    Index stride = orient(dst).stride;
    to.emitRepeat(ceilDiv(src.bytes(lines.columns), kBlockBytes), [&](const Index &column) {
      to.emit(opcode, {target + column * stride, source + column * kBlockBytes, lines.rows,
                       kBlockBytes, lines.stride, kBlockBytes});
    });
  }

  /// With each pair of scales as one 16-bit element, both scale layouts in L1 are zN.
  void packScales() {
    LayoutTag tag = src.layout.tag;
    size_t kAxis = tag <= LayoutTag::ColMajorMxScaleA ? 1 : 0;
    bool rowMajor = tag == LayoutTag::RowMajorMxScaleA || tag == LayoutTag::RowMajorMxScaleB;
    bool pairsContiguous = rowMajor == (kAxis == 1);
    to.emit(pairsContiguous ? Opcode::CopyGmToL1Dn2Nz : Opcode::CopyGmToL1Nd2Nz,
            {dst.address(), src.address(), isa::DType::u16, ceilDiv(src.layout.origin[kAxis], 2),
             src.layout.origin[1 - kAxis], src.layout.stride[rowMajor ? 1 : 3],
             orient(dst).stride});
  }

  void loadOperand() {
    // The hardware counts the start in whole fractals, and the vendor rounds it up.
    auto fractal = isa::fractalShape(src.layout.tag, src.dtype);
    for (auto [start, unit] : llvm::zip(src.layout.coord, fractal))
      start = roundUp(start, unit);

    Oriented tile = orient(dst);
    int64_t block = isa::elementsPerBlock(src.dtype);
    bool transpose = src.layout.tag != dst.layout.tag;
    int64_t square = std::max(block, kFractalRows); // a transpose turns whole squares
    Index mStep = transpose ? ceilDiv(tile.columns, square) * (square / kFractalRows)
                            : ceilDiv(tile.rows, kFractalRows);
    Index kStep =
        transpose ? ceilDiv(tile.rows, square) * (square / block) : ceilDiv(tile.columns, block);
    to.emit(opcode, {dst.address(), src.address(), src.dtype, mStep, kStep, orient(src).stride,
                     tile.stride, transpose});
    if (!op.getScale())
      return;
    Tensor scale = to.tensorOf(op.getScale());
    to.emit(dst.memory == Memory::l0a ? Opcode::CopyL1ToL0AMx : Opcode::CopyL1ToL0BMx,
            {dst.address(), scale.address(), ceilDiv(tile.rows, kFractalRows),
             ceilDiv(tile.columns, kElementsPerScalePair), orient(scale).stride});
  }

  std::pair<isa::Quant, Index> quantisation() {
    if (!op.getScale())
      return {isa::Quant::none, 0};
    if (!mlir::isa<tla::TensorType>(op.getScale().getType()))
      return {isa::Quant::tensor, to.valueOf(op.getScale())};
    Tensor scales = to.tensorOf(op.getScale());
    return {scales.memory == Memory::gm ? isa::Quant::channel_gm : isa::Quant::channel_l1,
            scales.address()};
  }

  void fixpipe() {
    using enum isa::FixpipeFormat;
    LayoutTag tag = dst.layout.tag;
    isa::FixpipeFormat format = tag == LayoutTag::zN ? nz : tla::runsDown(tag) ? dn : nd;
    Index m = dst.layout.origin[0];
    Index n = dst.layout.origin[1];
    int64_t block = isa::elementsPerBlock(dst.dtype);
    if (dst.memory == Memory::ub && op.getTarget() == isa::UbTarget::split_m) {
      m = roundUp(m, 2);
      n = roundUp(n, block);
    } else if (dst.memory == Memory::ub && op.getTarget() == isa::UbTarget::split_n) {
      n = roundUp(n, 2 * kFractalRows);
    }
    auto [quant, scale] = quantisation();
    Indices operands{dst.address(),
                     src.address(),
                     dst.dtype,
                     src.dtype,
                     m,
                     n,
                     orient(src).stride,
                     orient(dst).stride,
                     format,
                     op.getUnitFlag(),
                     op.getRelu(),
                     quant,
                     scale};
    if (dst.memory != Memory::l1)
      operands.push_back(dst.memory == Memory::gm ? Index(op.getAtomic()) : Index(op.getTarget()));
    to.emit(opcode, operands);
  }

  Lowering &to;
  tla::CopyOp op;
  Tensor dst, src;
  Opcode opcode;
};

/// Both ends move up to a block boundary, since only whole blocks can be filled.
void lowerFill(Lowering &to, tla::FillOp op) {
  Tensor tile = to.tensorOf(op.getTensor());
  Oriented view = orient(tile);
  int64_t block = isa::elementsPerBlock(tile.dtype);
  Index &start = tile.layout.coord[tla::runsDown(tile.layout.tag) ? 0 : 1];
  Index columns = ceilDiv(start + view.columns, block) - ceilDiv(start, block);
  start = roundUp(start, block);
  int bits = isa::bitsOf(tile.dtype);
  uint64_t element = (uint64_t{1} << bits) - 1;
  auto pattern = static_cast<int64_t>((op.getBits() & element) * (UINT32_MAX / element));
  to.emit(Opcode::FillL1, {tile.address(), columns, view.rows * kBlockBytes, view.stride, pattern});
}

} // namespace

bool lowerCopy(Lowering &to, mlir::Operation *op) {
  if (auto copy = mlir::dyn_cast<tla::CopyOp>(op))
    CopyLowering(to, copy).run();
  else if (auto fill = mlir::dyn_cast<tla::FillOp>(op))
    lowerFill(to, fill);
  else
    return false;
  return true;
}

/// A core has one queue of prefetches, so its contexts and sessions need no register.
bool lowerPrefetch(Lowering &to, mlir::Operation *op) {
  if (auto prefetch = mlir::dyn_cast<tla::PrefetchOp>(op)) {
    Tensor tile = to.tensorOf(prefetch.getSrc());
    auto [count, bytes] = runsOf(tile);
    to.define(prefetch,
              to.emit(Opcode::Prefetch, {tile.address(), count, bytes, orient(tile).stride}));
  } else if (auto wait = mlir::dyn_cast<tla::PrefetchWaitOp>(op)) {
    to.emit(Opcode::PrefetchWait, {to.valueOf(wait.getEvent())});
  } else if (mlir::isa<tla::PrefetchContextOp, tla::PrefetchSessionOp>(op)) {
    to.define(op->getResult(0), Index(0));
  } else {
    return false;
  }
  return true;
}

} // namespace tlasim::compiler
