#include "check/operand_rules.h"

#include "check/wording.h"
#include "data/decode.h"
#include "data/mmad_layout.h"

#include <fmt/core.h>

#include <type_traits>

namespace tlasim::sim {

using isa::kFractalBytes;
using isa::kFractalRows;
using isa::Memory;

void OperandRules::started(const Operation &operation) {
  // Hand-written code lays its operands out as it likes.
  if (kernel.arch != isa::Arch::dav2201 || !kernel.natives.empty())
    return;
  decode(operation.command, [&]<class Work>(const Work &work) {
    if constexpr (std::is_same_v<Work, FractalRun> || std::is_same_v<Work, MatrixLoad> ||
                  std::is_same_v<Work, Mmad>)
      see(work, operation);
  });
}

std::vector<OperandRules::Fractal> &OperandRules::fractalsOf(const Operation &operation,
                                                             Memory memory) {
  return memories[operation.occasion.core.cluster][memory == Memory::l0a ? 0 : 1];
}

void OperandRules::note(const Operation &operation, Memory memory, isa::Address at,
                        const Fractal &fractal) {
  std::vector<Fractal> &all = fractalsOf(operation, memory);
  auto index = static_cast<size_t>(at.offset() / kFractalBytes);
  if (index >= all.size() && (fractal.isSecondHalf || fractal.rowLength != 0))
    all.resize(index + 1);
  if (index < all.size())
    all[index] = fractal;
}

void OperandRules::see(const FractalRun &load, const Operation &operation) {
  for (int64_t i = 0; i < load.repeats; ++i) {
    isa::Address first = load.dst + i * load.dstStride;
    note(operation, load.to, first, {});
    if (load.transposedBytes == 1)
      note(operation, load.to, first + load.halfStride,
           {{operation.location, operation.occasion}, true});
  }
}

void OperandRules::see(const MatrixLoad &load, const Operation &operation) {
  int64_t length = ceilDiv(load.columns, kFractalRows);
  int64_t count = 2 * ceilDiv(load.rows, kFractalRows) * length;
  for (int64_t i = 0; i < count; ++i)
    note(operation, load.to, load.dst + i * kFractalBytes,
         {{operation.location, operation.occasion},
          false,
          load.to == Memory::l0b ? length : 0,
          i < length});
}

void OperandRules::see(const Mmad &mmad, const Operation &operation) {
  for (const Operand &operand : {leftOf(mmad), rightOf(mmad)}) {
    const std::vector<Fractal> &all = fractalsOf(operation, operand.memory);
    int64_t depth = all.empty() ? 0 : ceilDiv(mmad.k, elementsPerBlock(operand.type));
    int64_t length = operand.bandRows / kFractalRows;
    for (int64_t row = 0; row < depth; ++row)
      for (int64_t i = 0; i < std::max<int64_t>(length, 1); ++i) {
        isa::Address at = operand.start + (row * operand.blockStride() + i * kFractalBytes);
        if (at.offset() / kFractalBytes >= std::ssize(all))
          break;
        const Fractal &fractal = all[at.offset() / kFractalBytes];
        bool hasOtherPitch = fractal.rowLength != 0 && fractal.rowLength != length &&
                             (depth > 1 || !fractal.isInFirstRow);
        // No tile starts with a second half, so that one is the surplus of another tile.
        if (hasOtherPitch || (i == 0 && fractal.isSecondHalf))
          report(fractal, {operand.memory, at, kFractalBytes}, operation);
      }
  }
}

void OperandRules::report(const Fractal &fractal, const Box &box, const Operation &mmad) {
  traces::Finding *finding = findings.report({traces::FindingKind::operand, traces::Severity::error,
                                              mmad.location, fractal.load.location});
  if (finding == nullptr)
    return;
  std::string bytes = nameBytes(box, kernel, *finding);
  if (fractal.isSecondHalf) {
    finding->message = fmt::format(
        "mmad reads {}, which hold the padding of another copy: the Ascend 910B transposes 8-bit "
        "elements up to a multiple of 32 {}",
        bytes, box.memory == Memory::l0a ? "rows" : "columns");
    finding->fix = "give the tile such an extent, or leave 512 bytes free after what is copied";
  } else {
    finding->message = fmt::format(
        "mmad reads {} as part of a tile of another width: the Ascend 910B transposes 32-bit "
        "elements only into whole rows of a tile in l0b",
        bytes);
    finding->fix = "copy all columns of the tile at once, or keep the operand in L1 as nZ";
  }
  finding->locations = {
      findings.locate(mmad.location, "reads them", mmad.occasion),
      findings.locate(fractal.load.location, "writes them", fractal.load.occasion)};
}

} // namespace tlasim::sim
