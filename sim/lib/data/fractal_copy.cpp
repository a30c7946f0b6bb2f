#include "data/instructions.h"
#include "data/transpose.h"
#include "support/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace tlasim::sim {
namespace {

using isa::kBlockBytes;
using isa::kFractalBytes;
using isa::kFractalRows;
using isa::Memory;

constexpr int64_t kMaxRows = 16384;
constexpr int64_t kMaxColumns = 65535;
constexpr int64_t kMaxSteps = 255;
constexpr int64_t kCacheLineBytes = 64;

void prefetchRows(const std::byte *first, int64_t rows, int64_t bytes, int64_t stride) {
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t at = 0; at < bytes; at += kCacheLineBytes)
      __builtin_prefetch(first + row * stride + at, 0, 2);
}

/// Goes in bands of a few rows, so that both sides use whole cache lines. The rows of a large
/// matrix lie on different pages, where the host does not fetch ahead by itself.
void copyRowMajor(const FractalCopy &copy, std::byte *dst, const std::byte *src) {
  constexpr int64_t kBand = 4;
  constexpr int64_t kAhead = 2 * kBand;
  int64_t rowBytes = bytesOf(copy.type, copy.columns);
  int64_t wholeBlocks = rowBytes / kBlockBytes;
  int64_t tail = rowBytes % kBlockBytes;
  int64_t rows = copy.rows, srcStride = copy.srcStride, dstStride = copy.dstStride;
  for (int64_t first = 0; first < rows; first += kBand) {
    int64_t end = std::min(first + kBand, rows);
    if (first + kAhead + kBand <= rows)
      prefetchRows(src + (first + kAhead) * srcStride, kBand, rowBytes, srcStride);
    for (int64_t block = 0; block < wholeBlocks; ++block)
      for (int64_t row = first; row < end; ++row)
        std::memcpy(dst + block * dstStride + row * kBlockBytes,
                    src + row * srcStride + block * kBlockBytes, kBlockBytes);
    for (int64_t row = first; tail > 0 && row < end; ++row) {
      std::byte *last = dst + wholeBlocks * dstStride + row * kBlockBytes;
      std::memset(last, 0, kBlockBytes);
      std::memcpy(last, src + row * srcStride + wholeBlocks * kBlockBytes, tail);
    }
  }
}

void copyColumnMajor(const FractalCopy &copy, std::byte *dst, const std::byte *src) {
  int64_t perBlock = elementsPerBlock(copy.type);
  for (int64_t first = 0; first < copy.columns; first += perBlock) {
    int64_t columns = std::min(perBlock, copy.columns - first);
    std::byte *blocks = dst + first / perBlock * copy.dstStride;
    if (columns < perBlock)
      std::memset(blocks, 0, copy.rows * kBlockBytes);
    transpose(bytesOf(copy.type), blocks, kBlockBytes, src + first * copy.srcStride, copy.srcStride,
              columns, copy.rows);
  }
}

/// The zN matrix that a load leaves in L0.
struct LoadedShape {
  int64_t rows, blockColumns;
};

LoadedShape loadedShape(const OperandLoad &load) {
  if (load.transpose == 0)
    return {load.mStep * kFractalRows, load.kStep};
  int64_t side = elementsPerBlock(load.type);
  return {std::min(load.kStep * side, load.dstStride / kBlockBytes),
          load.mStep * kFractalRows / side};
}

/// The chip transposes squares, which span several fractals unless elements have 16 bits.
void checkSquares(const OperandLoad &load, const FootprintBuilder &out) {
  if (bitsOf(load.type) > 32)
    out.refuse(fmt::format("{} cannot be transposed", nameOf(load.type)));
  int64_t side = std::max(elementsPerBlock(load.type), kFractalRows);
  int64_t rows = load.mStep * kFractalRows;
  int64_t columns = load.kStep * elementsPerBlock(load.type);
  if (rows % side != 0 || columns % side != 0)
    out.refuse(
        fmt::format("{0} is transposed in squares of {1} x {1}, which do not make up {2} x {3}",
                    nameOf(load.type), side, rows, columns));
}

void loadTransposed(const OperandLoad &load, std::byte *dst, const std::byte *src) {
  auto [rows, blockColumns] = loadedShape(load);
  int64_t side = elementsPerBlock(load.type);
  for (int64_t column = 0; column < blockColumns; ++column) {
    for (int64_t row = 0; row < rows; row += side) {
      const std::byte *square = src + row / side * load.srcStride + column * side * kBlockBytes;
      std::byte *target = dst + column * load.dstStride + row * kBlockBytes;
      int64_t kept = std::min(side, rows - row);
      if (bitsOf(load.type) == 4)
        transposeNibbles(target, square, kept);
      else
        transpose(bytesOf(load.type), target, kBlockBytes, square, kBlockBytes, side, kept);
    }
  }
}

} // namespace

void describe(const FractalCopy &copy, FootprintBuilder &out) {
  if (copy.rows < 1 || copy.columns < 1)
    return;
  int bits = bitsOf(copy.type);
  if (copy.columnMajor && (bits == 4 || bits == 64))
    out.refuse(fmt::format("{} cannot be transposed on its way to l1", nameOf(copy.type)));
  out.limit(copy.rows, kMaxRows, "rows");
  out.limit(copy.columns, bits == 4 ? 2 * kMaxColumns : kMaxColumns, "columns");
  Box::Axis lines = copy.columnMajor
                        ? out.axis(Memory::gm, copy.columns, copy.srcStride, "source columns")
                        : out.axis(Memory::gm, copy.rows, copy.srcStride, "source rows");
  Box::Axis blocks = out.axis(Memory::l1, ceilDiv(copy.columns, elementsPerBlock(copy.type)),
                              copy.dstStride, "columns of fractals");
  int64_t lineBytes = bytesOf(copy.type, copy.columnMajor ? copy.rows : copy.columns);
  out.read({Memory::gm, copy.src, lineBytes, {lines}});
  out.write({Memory::l1, copy.dst, copy.rows * kBlockBytes, {blocks}});
}

void run(const FractalCopy &copy, const CoreMemory &memory) {
  if (copy.rows < 1 || copy.columns < 1)
    return;
  auto *copyMatrix = copy.columnMajor ? copyColumnMajor : copyRowMajor;
  copyMatrix(copy, memory.at(Memory::l1, copy.dst), memory.at(Memory::gm, copy.src));
}

void describe(const OperandLoad &load, FootprintBuilder &out) {
  if (load.mStep < 1 || load.kStep < 1)
    return;
  out.limit(load.mStep, kMaxSteps, "fractals in a column");
  out.limit(load.kStep, kMaxSteps, "columns of fractals");
  if (load.transpose != 0) {
    checkSquares(load, out);
    // Here the stride matters even to a single column, whose height it bounds.
    out.axis(load.to, 2, load.dstStride, "columns of fractals", kFractalBytes);
  }
  auto [rows, blockColumns] = loadedShape(load);
  if (rows < 1) // all of them lie past dstStride
    return;
  Box::Axis sources =
      out.axis(Memory::l1, load.kStep, load.srcStride, "columns of fractals", kFractalBytes);
  Box::Axis targets =
      out.axis(load.to, blockColumns, load.dstStride, "columns of fractals", kFractalBytes);
  out.add({{Memory::l1, load.src, load.mStep * kFractalBytes, {sources}},
           AccessKind::Read,
           /*overReads=*/true});
  out.write({load.to, load.dst, rows * kBlockBytes, {targets}});
}

void run(const OperandLoad &load, const CoreMemory &memory) {
  if (load.mStep < 1 || load.kStep < 1)
    return;
  std::byte *dst = memory.at(load.to, load.dst);
  const std::byte *src = memory.at(Memory::l1, load.src);
  if (load.transpose != 0)
    return loadTransposed(load, dst, src);
  for (int64_t column = 0; column < load.kStep; ++column)
    std::memcpy(dst + column * load.dstStride, src + column * load.srcStride,
                load.mStep * kFractalBytes);
}

} // namespace tlasim::sim
