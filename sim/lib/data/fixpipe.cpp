#include "data/elements.h"
#include "data/instructions.h"
#include "data/transpose.h"
#include "isa/type_rules.h"
#include "support/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace tlasim::sim {
namespace {

using isa::FixpipeFormat;
using isa::kBlockBytes;
using isa::kFractalRows;
using isa::Memory;
using isa::Quant;

constexpr int64_t kMaxRows = 65535;
constexpr int64_t kMaxColumns = 4095;
constexpr int64_t kSplitColumns = 32;
/// The chip keeps a scale's sign, its exponent and 10 bits of its mantissa.
constexpr uint32_t kScaleBits = 0xFFFFE000;

/// The work goes in tiles of this size, converted into a buffer and then laid out.
constexpr int64_t kTileRows = 16;
constexpr int64_t kTileColumns = 256;
using TileBuffer = std::array<std::byte, kTileRows * kTileColumns * sizeof(float)>;

bool hasScalePerColumn(const Fixpipe &fixpipe) {
  return fixpipe.quant == Quant::channel_l1 || fixpipe.quant == Quant::channel_gm;
}

Memory scaleMemory(const Fixpipe &fixpipe) {
  return fixpipe.quant == Quant::channel_l1 ? Memory::l1 : Memory::gm;
}

void checkOperands(const Fixpipe &fixpipe, const FootprintBuilder &out) {
  bool scaled = fixpipe.quant != Quant::none;
  if (!isa::fixpipeConverts(fixpipe.to, fixpipe.from, scaled))
    out.refuse(fmt::format("{} cannot become {} {} a scale", nameOf(fixpipe.from),
                           nameOf(fixpipe.to), scaled ? "with" : "without"));
  out.limit(fixpipe.m, kMaxRows, "rows");
  out.limit(fixpipe.n, kMaxColumns, "columns");
  if (fixpipe.target == isa::UbTarget::split_m && fixpipe.m % 2 != 0)
    out.refuse(fmt::format("splitting m needs an even number of rows, not {}", fixpipe.m));
  if (fixpipe.target == isa::UbTarget::split_n && fixpipe.n % kSplitColumns != 0)
    out.refuse(fmt::format("splitting n needs a multiple of {} columns, not {}", kSplitColumns,
                           fixpipe.n));
}

void describeShare(const Fixpipe &fixpipe, const Share &share, FootprintBuilder &out) {
  Access access{{fixpipe.memory, fixpipe.dst}, out.writeKind(fixpipe.atomic, fixpipe.to)};
  access.box.subBlock = share.subBlock;
  int64_t rows = share.source.rows, columns = share.source.columns;
  int64_t rowBytes = bytesOf(fixpipe.to, columns);
  auto axis = [&](int64_t count, std::string_view what) {
    return out.axis(fixpipe.memory, count, fixpipe.dstStride, what);
  };
  if (fixpipe.format == FixpipeFormat::nz) {
    Box::Axis groups = axis(ceilDiv(rowBytes, kBlockBytes), "columns of fractals");
    return out.addGroups(access, rows, rowBytes, kBlockBytes, groups.stride);
  }
  bool byRows = fixpipe.format == FixpipeFormat::nd;
  access.box.bytes = byRows ? rowBytes : bytesOf(fixpipe.to, rows);
  access.box.axes[0] =
      byRows ? axis(rows, "destination rows") : axis(columns, "destination columns");
  out.add(access);
}

class Drain {
public:
  Drain(const Fixpipe &fixpipe, const CoreMemory &memory)
      : fixpipe(fixpipe), accumulators(memory.at(Memory::l0c, fixpipe.src)),
        scales(readScales(fixpipe, memory)), size(bytesOf(fixpipe.to)), pitch(kTileColumns * size) {
  }

  void drain(const Rectangle &source, std::byte *dst) {
    for (int64_t row = 0; row < source.rows; row += kTileRows) {
      for (int64_t column = 0; column < source.columns; column += kTileColumns) {
        int64_t rows = std::min(kTileRows, source.rows - row);
        int64_t columns = std::min(kTileColumns, source.columns - column);
        convert({source.row + row, source.column + column, rows, columns});
        layOut({row, column, rows, columns}, dst);
      }
    }
  }

private:
  void convert(const Rectangle &tile) {
    for (int64_t done = 0; done < tile.columns; done += kFractalRows) {
      int64_t column = tile.column + done;
      const std::byte *src = accumulators + column / kFractalRows * fixpipe.srcStride +
                             tile.row * kAccumulatorRowBytes;
      if (tile.columns - done < kFractalRows)
        src = padded(src, tile.rows, tile.columns - done);
      Conversion conversion{fixpipe.to, fixpipe.from, fixpipe.relu != 0,
                            scales.empty() ? nullptr : &scales[column]};
      convertAccumulators(conversion, &converted[done * size], pitch, src, tile.rows);
    }
  }

  /// A fractal's first columns, with zeros in place of those that must not be read.
  const std::byte *padded(const std::byte *src, int64_t rows, int64_t columns) {
    std::memset(spare.data(), 0, rows * kAccumulatorRowBytes);
    for (int64_t at = 0; at < rows * kAccumulatorRowBytes; at += kAccumulatorRowBytes)
      std::memcpy(&spare[at], src + at, columns * sizeof(float));
    return spare.data();
  }

  void layOut(const Rectangle &tile, std::byte *dst) {
    int64_t stride = fixpipe.dstStride;
    int64_t rowBytes = tile.columns * size;
    if (fixpipe.format == FixpipeFormat::nd) {
      storeRuns(dst + tile.row * stride + tile.column * size, stride, converted.data(), pitch,
                tile.rows, rowBytes);
    } else if (fixpipe.format == FixpipeFormat::dn) {
      transpose(size, spare.data(), kTileRows * size, converted.data(), pitch, tile.rows,
                tile.columns);
      storeRuns(dst + tile.column * stride + tile.row * size, stride, spare.data(),
                kTileRows * size, tile.columns, tile.rows * size);
    } else {
      for (int64_t at = 0; at < rowBytes; at += kBlockBytes)
        storeRuns(dst + (tile.column * size + at) / kBlockBytes * stride + tile.row * kBlockBytes,
                  kBlockBytes, &converted[at], pitch, tile.rows,
                  std::min(kBlockBytes, rowBytes - at));
    }
  }

  void storeRuns(std::byte *dst, int64_t dstStride, const std::byte *src, int64_t srcStride,
                 int64_t count, int64_t bytes) const {
    for (int64_t i = 0; i < count; ++i)
      storeElements(fixpipe.to, fixpipe.atomic, dst + i * dstStride, src + i * srcStride, bytes);
  }

  alignas(64) TileBuffer converted;
  alignas(64) TileBuffer spare;
  const Fixpipe &fixpipe;
  const std::byte *accumulators;
  std::vector<float> scales;
  /// Bytes of a converted element, and of a row of `converted`.
  int64_t size, pitch;
};

} // namespace

boost::container::static_vector<Share, 2> sharesOf(const Fixpipe &fixpipe) {
  int64_t m = fixpipe.m, n = fixpipe.n;
  switch (fixpipe.target) {
  case isa::UbTarget::split_m:
    return {{{0, 0, m / 2, n}, 0}, {{m / 2, 0, m / 2, n}, 1}};
  case isa::UbTarget::split_n:
    return {{{0, 0, m, n / 2}, 0}, {{0, n / 2, m, n / 2}, 1}};
  default:
    return {Share{{0, 0, m, n}, fixpipe.target == isa::UbTarget::aiv1 ? 1 : 0}};
  }
}

std::vector<float> readScales(const Fixpipe &fixpipe, const CoreMemory &memory) {
  if (fixpipe.quant == Quant::none)
    return {};
  std::vector<float> scales(roundUp(fixpipe.n, kFractalRows),
                            std::bit_cast<float>(static_cast<uint32_t>(fixpipe.scale)));
  if (hasScalePerColumn(fixpipe))
    std::memcpy(scales.data(), memory.at(scaleMemory(fixpipe), isa::Address(fixpipe.scale)),
                fixpipe.n * sizeof(float));
  for (float &scale : scales)
    scale = std::bit_cast<float>(std::bit_cast<uint32_t>(scale) & kScaleBits);
  return scales;
}

int64_t targetOffset(const Fixpipe &fixpipe, int64_t row, int64_t column) {
  int64_t size = bytesOf(fixpipe.to), along = column * size;
  if (fixpipe.format == FixpipeFormat::nz)
    return along / kBlockBytes * fixpipe.dstStride + row * kBlockBytes + along % kBlockBytes;
  return fixpipe.format == FixpipeFormat::nd ? row * fixpipe.dstStride + along
                                             : column * fixpipe.dstStride + row * size;
}

void describe(const Fixpipe &fixpipe, FootprintBuilder &out) {
  if (fixpipe.m < 1 || fixpipe.n < 1)
    return;
  checkOperands(fixpipe, out);
  Box::Axis groups = out.axis(Memory::l0c, ceilDiv(fixpipe.n, kFractalRows), fixpipe.srcStride,
                              "columns of fractals", kAccumulatorRowBytes);
  out.addGroups({{Memory::l0c, fixpipe.src}, AccessKind::Read}, fixpipe.m,
                bytesOf(fixpipe.from, fixpipe.n), kAccumulatorRowBytes, groups.stride);
  if (hasScalePerColumn(fixpipe))
    out.read(
        {scaleMemory(fixpipe), isa::Address(fixpipe.scale), bytesOf(isa::DType::f32, fixpipe.n)});
  for (const Share &share : sharesOf(fixpipe))
    describeShare(fixpipe, share, out);
}

void run(const Fixpipe &fixpipe, const CoreMemory &memory) {
  if (fixpipe.m < 1 || fixpipe.n < 1)
    return;
  Drain drain(fixpipe, memory);
  for (const Share &share : sharesOf(fixpipe))
    drain.drain(share.source, fixpipe.memory == Memory::ub
                                  ? memory.clusterUb[share.subBlock].data() + fixpipe.dst.offset()
                                  : memory.at(fixpipe.memory, fixpipe.dst));
}

} // namespace tlasim::sim
