#include "data/mmad_layout.h"
#include "data/transpose.h"
#include "isa/chips.h"
#include "isa/number.h"
#include "isa/type_rules.h"
#include "support/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace tlasim::sim {
namespace {

using isa::DType;
using isa::kBlockBytes;
using isa::kFractalRows;
using isa::Memory;

constexpr int64_t kMaxExtent = 4095;
/// The rows of A that are widened at once.
constexpr int64_t kBandRows = 256;

void describeOperand(const Mmad &mmad, const Operand &operand, FootprintBuilder &out) {
  int64_t rowBytes = bytesOf(operand.type, mmad.k);
  // Whole bands that are whole along k are one box.
  int64_t whole = rowBytes % kBlockBytes == 0 ? operand.rows / operand.bandRows : 0;
  if (operand.bandStride == 0)
    whole = 0;
  out.read({operand.memory,
            operand.start,
            rowBytes * operand.bandRows,
            {{{whole, operand.bandStride}}}});
  int64_t done = whole * operand.bandRows;
  operand.forEachBand(done, operand.rows - done, [&](int64_t first, int64_t rows) {
    out.addGroups({{operand.memory, operand.rowStart(first)}, AccessKind::Read}, rows, rowBytes,
                  kBlockBytes, operand.blockStride());
  });
  if (mmad.scaled)
    out.addGroups({{operand.scaleMemory, scaleAddress(operand.start)}, AccessKind::Read},
                  ceilDiv(mmad.k, kSliceDepth), operand.rows * kScalesPerRow, kBlockBytes,
                  scaleStride(mmad));
}

float scaleValue(std::byte bits) {
  static const auto values = [] {
    std::array<float, 256> table{};
    for (size_t i = 0; i < table.size(); ++i)
      table[i] = static_cast<float>(isa::decodeFloat(DType::f8e8m0, i));
    return table;
  }();
  return values[std::to_integer<size_t>(bits)];
}

/// Too large for the stack of a coroutine.
struct alignas(64) Scratch {
  float left[kBandRows * kSliceDepth];
  float right[kFractalRows * kSliceDepth];
  float panel[kSliceDepth * kPanelColumns];
  float sums[kBandRows * kPanelColumns];
  std::byte blocks[kBandRows * kBlockBytes];
};

Scratch &threadScratch() {
  thread_local auto scratch = std::make_unique<Scratch>();
  return *scratch;
}

struct Range {
  int64_t first, count;
};

class Multiplication {
public:
  Multiplication(const Mmad &mmad, const CoreMemory &memory)
      : mmad(mmad), memory(memory), scratch(threadScratch()) {}

  void multiply(Range rows, Range slice) {
    widen(leftOf(mmad), rows, slice, scratch.left);
    for (int64_t column = 0; column < mmad.n; column += kPanelColumns) {
      Range columns{column, std::min(kPanelColumns, mmad.n - column)};
      packPanel(columns, slice);
      accumulate(rows, columns, slice);
    }
  }

private:
  void widen(const Operand &operand, Range rows, Range slice, float *dst) {
    int64_t perBlock = elementsPerBlock(operand.type);
    isa::Arch arch = mmad.aLayout == isa::LeftLayout::zN ? isa::Arch::dav3510 : isa::Arch::dav2201;
    Hf32Rounding hf32{mmad.hf32, isa::hf32MantissaBits(arch)};
    operand.forEachBand(rows.first, rows.count, [&](int64_t first, int64_t count) {
      const std::byte *src = memory.at(operand.memory, operand.rowStart(first)) +
                             slice.first / perBlock * operand.blockStride();
      for (int64_t done = 0; done < slice.count; done += perBlock, src += operand.blockStride()) {
        int64_t bytes = bytesOf(operand.type, slice.count - done);
        widenBlocks(operand.type, hf32, dst + (first - rows.first) * kSliceDepth + done,
                    bytes < kBlockBytes ? padded(src, count, bytes) : src, count);
      }
    });
    if (mmad.scaled)
      applyScales(operand, rows, slice, dst);
  }

  /// The start of each block, with zeros in place of the bytes that must not be read.
  const std::byte *padded(const std::byte *src, int64_t rows, int64_t bytes) {
    std::memset(scratch.blocks, 0, rows * kBlockBytes);
    for (int64_t at = 0; at < rows * kBlockBytes; at += kBlockBytes)
      std::memcpy(scratch.blocks + at, src + at, bytes);
    return scratch.blocks;
  }

  void applyScales(const Operand &operand, Range rows, Range slice, float *values) const {
    const std::byte *fractals = memory.at(operand.scaleMemory, scaleAddress(operand.start));
    for (int64_t row = rows.first; row < rows.first + rows.count; ++row, values += kSliceDepth) {
      const std::byte *scales = fractals + scaleOffset(mmad, row, slice.first / kScaleSpan);
      for (int64_t span = 0; span * kScaleSpan < slice.count; ++span) {
        float scale = scaleValue(scales[span]);
        for (int64_t i = 0; i < kScaleSpan; ++i)
          values[span * kScaleSpan + i] *= scale;
      }
    }
  }

  /// Lays a slice of B out with its rows contiguous, and fills the last group with zeros.
  void packPanel(Range columns, Range slice) {
    for (int64_t done = 0; done < columns.count; done += kFractalRows) {
      int64_t count = std::min(kFractalRows, columns.count - done);
      widen(rightOf(mmad), {columns.first + done, count}, slice, scratch.right);
      std::fill(scratch.right + count * kSliceDepth, std::end(scratch.right), 0.0F);
      transpose(sizeof(float), reinterpret_cast<std::byte *>(scratch.panel + done),
                kPanelColumns * sizeof(float), reinterpret_cast<std::byte *>(scratch.right),
                kSliceDepth * sizeof(float), kFractalRows, slice.count);
    }
  }

  void accumulate(Range rows, Range columns, Range slice) {
    std::byte *c = memory.at(Memory::l0c, mmad.c) + rows.first * kAccumulatorRowBytes +
                   columns.first / kFractalRows * accumulatorStride(mmad);
    PanelProduct product{.a = scratch.left,
                         .b = scratch.panel,
                         .c = reinterpret_cast<float *>(c),
                         .groupStride = accumulatorStride(mmad) / int64_t{sizeof(float)},
                         .rows = rows.count,
                         .depth = slice.count,
                         .groups = columns.count / kFractalRows,
                         .accumulate = mmad.init == 0 || slice.first > 0};
    if (mmad.aType == DType::i8)
      return accumulateIntegers(product, columns.count);
    multiplyPanel(product);
    if (int64_t rest = columns.count % kFractalRows; rest > 0)
      accumulateLastGroup(product, rest);
  }

  /// Works on a copy of the group after the whole ones, as only its first columns may be touched.
  void accumulateLastGroup(PanelProduct product, int64_t columns) {
    auto copyRows = [&](float *dst, const float *src) {
      for (int64_t at = 0; at < product.rows * kFractalRows; at += kFractalRows)
        std::memcpy(dst + at, src + at, columns * sizeof(float));
    };
    float *c = product.c + product.groups * product.groupStride;
    if (product.accumulate)
      copyRows(scratch.sums, c);
    product.b += product.groups * kFractalRows;
    product.c = scratch.sums;
    product.groups = 1;
    multiplyPanel(product);
    copyRows(c, scratch.sums);
  }

  void accumulateIntegers(const PanelProduct &product, int64_t columns) {
    PanelProduct slice = product;
    slice.c = scratch.sums;
    slice.groupStride = product.rows * kFractalRows;
    slice.groups = ceilDiv(columns, kFractalRows);
    slice.accumulate = false;
    multiplyPanel(slice);
    for (int64_t group = 0; group < slice.groups; ++group) {
      auto *c = reinterpret_cast<int32_t *>(product.c + group * product.groupStride);
      const float *sums = slice.c + group * slice.groupStride;
      int64_t run = group < product.groups ? slice.groupStride : columns % kFractalRows;
      for (int64_t at = 0; at < slice.groupStride; at += roundUp(run, kFractalRows))
        addIntegerSums(c + at, sums + at, run, product.accumulate);
    }
  }

  const Mmad &mmad;
  const CoreMemory &memory;
  Scratch &scratch;
};

} // namespace

void describe(const Mmad &mmad, FootprintBuilder &out) {
  if (!accumulatorType(mmad.scaled ? isa::Opcode::MmadMx : isa::Opcode::Mmad, mmad.aType,
                       mmad.bType))
    out.refuse(
        fmt::format("{} cannot be multiplied by {}", nameOf(mmad.aType), nameOf(mmad.bType)));
  auto [least, most] = std::minmax({mmad.m, mmad.k, mmad.n});
  if (least < 0 || most > kMaxExtent)
    out.refuse(fmt::format("m, k and n are {}, {} and {}, but each must be from 0 to {}", mmad.m,
                           mmad.k, mmad.n, kMaxExtent));
  if (least == 0)
    return;
  describeOperand(mmad, leftOf(mmad), out);
  describeOperand(mmad, rightOf(mmad), out);
  for (AccessKind kind : {AccessKind::Read, AccessKind::Write})
    if (kind == AccessKind::Write || mmad.init == 0)
      out.addGroups({{Memory::l0c, mmad.c}, kind}, mmad.m, bytesOf(DType::f32, mmad.n),
                    kAccumulatorRowBytes, accumulatorStride(mmad));
}

void run(const Mmad &mmad, const CoreMemory &memory) {
  if (mmad.n == 0)
    return;
  Multiplication multiplication(mmad, memory);
  for (int64_t row = 0; row < mmad.m; row += kBandRows)
    for (int64_t k = 0; k < mmad.k; k += kSliceDepth)
      multiplication.multiply({row, std::min(kBandRows, mmad.m - row)},
                              {k, std::min(kSliceDepth, mmad.k - k)});
}

} // namespace tlasim::sim
