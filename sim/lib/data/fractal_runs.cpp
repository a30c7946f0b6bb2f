// The 910B's loads from L1 into L0A and L0B.

#include "data/instructions.h"
#include "data/transpose.h"
#include "support/arithmetic.h"

#include <cstring>

namespace tlasim::sim {

using isa::kBlockBytes;
using isa::kFractalBytes;
using isa::kFractalRows;
using isa::Memory;

namespace {

constexpr int64_t kWordBytes = 4;
constexpr int64_t kWordsPerBlock = kBlockBytes / kWordBytes;
constexpr int64_t kMaxMatrixExtent = 65535;

/// Of one repeat.
int64_t fractalsOf(const FractalRun &load) { return load.transposedBytes == 1 ? 2 : 1; }

/// Where the blocks that hold source rows 8 * depth on go, for source columns 16 * band on.
int64_t fractalOffset(const MatrixLoad &load, int64_t band, int64_t depth) {
  int64_t depths = roundUp(load.rows, kFractalRows) / kWordsPerBlock;
  return kFractalBytes * (load.to == Memory::l0a
                              ? band * depths + depth
                              : depth * ceilDiv(load.columns, kFractalRows) + band);
}

} // namespace

void describe(const FractalRun &load, FootprintBuilder &out) {
  if (load.repeats < 1)
    return;
  out.limit(load.repeats, isa::kMaxRepeats, "repeats");
  int64_t fractals = fractalsOf(load);
  Box::Axis sources =
      out.axis(Memory::l1, load.repeats, load.srcStride, "repeats", fractals * kFractalBytes);
  Box::Axis targets = out.axis(load.to, load.repeats, load.dstStride, "repeats", kFractalBytes);
  Box::Axis halves = out.axis(load.to, fractals, load.halfStride, "halves", kFractalBytes);
  out.add({{Memory::l1, load.src, fractals * kFractalBytes, {sources}},
           AccessKind::Read,
           /*overReads=*/true});
  out.write(
      {load.to, load.dst, kFractalBytes,
       halves.stride < targets.stride ? std::array{halves, targets} : std::array{targets, halves}});
}

void run(const FractalRun &load, const CoreMemory &memory) {
  for (int64_t i = 0; i < load.repeats; ++i) {
    std::byte *dst = memory.at(load.to, load.dst) + i * load.dstStride;
    const std::byte *src = memory.at(Memory::l1, load.src) + i * load.srcStride;
    if (load.transposedBytes == 0) {
      std::memcpy(dst, src, kFractalBytes);
      continue;
    }
    for (int64_t half = 0; half < fractalsOf(load); ++half)
      transpose(load.transposedBytes, dst + half * load.halfStride, kBlockBytes,
                src + half * kFractalRows, kBlockBytes, kBlockBytes / load.transposedBytes,
                kFractalRows);
  }
}

void describe(const MatrixLoad &load, FootprintBuilder &out) {
  if (load.rows < 1 || load.columns < 1)
    return;
  out.limit(load.rows, kMaxMatrixExtent, "rows");
  out.limit(load.columns, kMaxMatrixExtent, "columns");
  int64_t rows = roundUp(load.rows, kFractalRows), columns = roundUp(load.columns, kFractalRows);
  Box::Axis sources = out.axis(Memory::l1, columns / kWordsPerBlock, load.srcStride,
                               "columns of fractals", kFractalBytes);
  out.add({{Memory::l1, load.src, rows * kBlockBytes, {sources}},
           AccessKind::Read,
           /*overReads=*/true});
  out.write({load.to, load.dst, rows * columns * kWordBytes});
}

void run(const MatrixLoad &load, const CoreMemory &memory) {
  if (load.rows < 1)
    return;
  std::byte *dst = memory.at(load.to, load.dst);
  const std::byte *src = memory.at(Memory::l1, load.src);
  for (int64_t column = 0; column < roundUp(load.columns, kFractalRows); column += kWordsPerBlock)
    for (int64_t row = 0; row < roundUp(load.rows, kFractalRows); row += kWordsPerBlock)
      transpose(kWordBytes,
                dst + fractalOffset(load, column / kFractalRows, row / kWordsPerBlock) +
                    column % kFractalRows * kBlockBytes,
                kBlockBytes, src + column / kWordsPerBlock * load.srcStride + row * kBlockBytes,
                kBlockBytes, kWordsPerBlock, kWordsPerBlock);
}

} // namespace tlasim::sim
