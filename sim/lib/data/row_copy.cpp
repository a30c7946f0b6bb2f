#include "data/elements.h"
#include "data/instructions.h"
#include "support/arithmetic.h"

#include <fmt/core.h>

#include <cstring>

namespace tlasim::sim {
namespace {

using isa::kBlockBytes;
using isa::Memory;
using Padding = RowCopy::Padding;

constexpr int64_t kMaxUbRows = 4095;
constexpr int64_t kMaxL1Rows = 65535;
constexpr int64_t kMaxRowBytes = (int64_t{1} << 21) - 1;
constexpr int64_t kMaxScaleSteps = 255;

int64_t bytesWritten(const RowCopy &copy) {
  return copy.padding == Padding::None ? copy.bytes : roundUp(copy.bytes, kBlockBytes);
}

int64_t bytesRead(const RowCopy &copy) {
  return copy.padding == Padding::Source ? bytesWritten(copy) : copy.bytes;
}

/// `bytes` is a multiple of `patternBytes`.
void repeat(std::byte *dst, int64_t bytes, const void *pattern, int64_t patternBytes) {
  for (int64_t at = 0; at < bytes; at += patternBytes)
    std::memcpy(dst + at, pattern, patternBytes);
}

RowCopy asRows(const ScaleLoad &load) {
  int64_t bytes = load.yStep * kBlockBytes;
  return {load.to,    Memory::l1, scaleAddress(load.dst), load.src,
          load.xStep, bytes,      load.srcStride,         bytes};
}

} // namespace

void describe(const RowCopy &copy, FootprintBuilder &out) {
  if (copy.rows < 1 || copy.bytes < 1)
    return;
  bool usesUb = copy.to == Memory::ub || copy.from == Memory::ub;
  out.limit(copy.rows, usesUb ? kMaxUbRows : kMaxL1Rows, "rows");
  out.limit(copy.bytes, kMaxRowBytes, "bytes in a row");
  if (copy.bytes % bytesOf(copy.type) != 0)
    out.refuse(fmt::format("a row of {} bytes does not hold a whole number of {} elements",
                           copy.bytes, nameOf(copy.type)));
  Box::Axis sources = out.axis(copy.from, copy.rows, copy.srcStride, "source rows");
  Box::Axis targets = out.axis(copy.to, copy.rows, copy.dstStride, "destination rows");
  out.read({copy.from, copy.src, bytesRead(copy), {sources}});
  out.add(
      {{copy.to, copy.dst, bytesWritten(copy), {targets}}, out.writeKind(copy.atomic, copy.type)});
}

void run(const RowCopy &copy, const CoreMemory &memory) {
  if (copy.rows < 1 || copy.bytes < 1)
    return;
  const std::byte *source = memory.at(copy.from, copy.src);
  std::byte *target = memory.at(copy.to, copy.dst);
  int64_t bytes = bytesRead(copy);
  int64_t padding = bytesWritten(copy) - bytes;
  for (int64_t row = 0; row < copy.rows; ++row) {
    const std::byte *src = source + row * copy.srcStride;
    std::byte *dst = target + row * copy.dstStride;
    storeElements(copy.type, copy.atomic, dst, src, bytes);
    if (copy.padding == Padding::FirstElement)
      repeat(dst + bytes, padding, src, bytesOf(copy.type));
    else if (padding > 0)
      std::memset(dst + bytes, 0, padding);
  }
}

void describe(const isa::op::FillL1 &fill, FootprintBuilder &out) {
  if (fill.rows < 1 || fill.bytes < 1)
    return;
  out.limit(fill.rows, kMaxL1Rows, "rows");
  out.limit(fill.bytes, kMaxRowBytes, "bytes in a row");
  Box::Axis rows = out.axis(Memory::l1, fill.rows, fill.dstStride, "rows");
  out.write({Memory::l1, fill.dst, roundUp(fill.bytes, kBlockBytes), {rows}});
}

void run(const isa::op::FillL1 &fill, const CoreMemory &memory) {
  if (fill.rows < 1 || fill.bytes < 1)
    return;
  std::array<uint32_t, kBlockBytes / 4> block{};
  block.fill(static_cast<uint32_t>(fill.pattern));
  std::byte *target = memory.at(Memory::l1, fill.dst);
  for (int64_t row = 0; row < fill.rows; ++row)
    repeat(target + row * fill.dstStride, roundUp(fill.bytes, kBlockBytes), block.data(),
           kBlockBytes);
}

void describe(const ScaleLoad &load, FootprintBuilder &out) {
  if (load.xStep < 1 || load.yStep < 1)
    return;
  out.limit(load.xStep, kMaxScaleSteps, "rows of scale fractals");
  out.limit(load.yStep, kMaxScaleSteps, "scale fractals in a row");
  RowCopy copy = asRows(load);
  Box::Axis rows = out.axis(copy.from, copy.rows, copy.srcStride, "rows of scale fractals");
  out.add({{copy.from, copy.src, copy.bytes, {rows}}, AccessKind::Read, /*overReads=*/true});
  out.write({copy.to, copy.dst, copy.rows * copy.bytes});
}

void run(const ScaleLoad &load, const CoreMemory &memory) {
  if (load.xStep >= 1 && load.yStep >= 1)
    run(asRows(load), memory);
}

} // namespace tlasim::sim
