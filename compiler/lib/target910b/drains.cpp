// Copies out of L0C that the 910B's fixpipe cannot do in one instruction.

#include "target910b/drains.h"

#include "isa/chips.h"
#include "target910b/flag_pool.h"
#include "target910b/passes.h"

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::FixpipeFormat;
using isa::kBlockBytes;
using isa::kFractalRows;

namespace {

/// Some columns of a drain, from the start of a fractal of L0C on.
struct DrainedColumns {
  Index first, count;
  FixpipeFormat format;
  Index dst, dstStride;
};

void drainToGlobal(Rewriter &out, InstructionOp drain, const DrainedColumns &columns) {
  auto quant = enumOf<isa::Quant>(drain, "quant");
  bool hasScales = quant == isa::Quant::channel_gm || quant == isa::Quant::channel_l1;
  Index srcStride = out.input(drain, "srcStride");
  out.emit(Opcode::CopyL0CToGm,
           {columns.dst, out.input(drain, "src") + columns.first / kFractalRows * srcStride,
            fixedOf(drain, "to"), fixedOf(drain, "from"), out.input(drain, "m"), columns.count,
            srcStride, columns.dstStride, columns.format, fixedOf(drain, "unitFlag"),
            fixedOf(drain, "relu"), quant,
            out.input(drain, "scale") + columns.first * (hasScales ? isa::bytesOf(DType::f32) : 0),
            drain.getOpcode() == Opcode::CopyL0CToGm ? enumOf<isa::Atomic>(drain, "atomic")
                                                     : isa::Atomic::none});
}

/// The chip writes fractals in whole blocks, but rows exactly. A last column of fractals that is
/// not full is the same as short rows, one block apart.
void splitOffLastColumns(InstructionOp drain) {
  int64_t block = isa::elementsPerBlock(enumOf<DType>(drain, "to"));
  if (enumOf<FixpipeFormat>(drain, "format") != FixpipeFormat::nz ||
      knownMultipleOf(inputOf(drain, "n")) % block == 0)
    return;
  Rewriter out(drain.getContext());
  out.replace(drain, drain, [&] {
    Index n = out.input(drain, "n"), rest = n % std::max(block, kFractalRows), whole = n - rest;
    Index dst = out.input(drain, "dst"), stride = out.input(drain, "dstStride");
    // No copy can start in the middle of a fractal of L0C, where every other block of f32 does.
    out.emitIfElse(
        out.test(rest - 1, isa::Comparison::lt, block - 1, DType::u64),
        [&] {
          out.emitIf(whole, [&] {
            drainToGlobal(out, drain, {0, whole, FixpipeFormat::nz, dst, stride});
          });
          drainToGlobal(
              out, drain,
              {whole, rest, FixpipeFormat::nd, dst + whole / block * stride, kBlockBytes});
        },
        [&] { drainToGlobal(out, drain, {0, n, FixpipeFormat::nz, dst, stride}); });
  });
}

std::vector<InstructionOp> findDetours(ascend::KernelOp kernel) {
  std::vector<InstructionOp> drains = findAll(kernel, {Opcode::CopyL0CToL1});
  llvm::erase_if(drains, [](InstructionOp drain) {
    return isa::drainsToL1(isa::Arch::dav2201, enumOf<DType>(drain, "to"));
  });
  return drains;
}

} // namespace

LogicalResult splitDrains(ModuleOp module, const Options &) {
  for (InstructionOp drain : findAll(module, {Opcode::CopyL0CToGm}))
    splitOffLastColumns(drain);
  return success();
}

int64_t detourBytes(ascend::KernelOp kernel) {
  int64_t bytes = 0;
  for (InstructionOp drain : findDetours(kernel))
    bytes = std::max(bytes, bytesBehind(kernel, isa::Memory::l0c, {inputOf(drain, "src")}));
  return bytes;
}

void detourDrainsToL1(ascend::KernelOp kernel, function_ref<Index(Rewriter &)> room) {
  std::vector<InstructionOp> drains = findDetours(kernel);
  if (drains.empty())
    return;
  FlagPool flags(programOf(kernel, isa::FunctionKind::cube));
  Rewriter out(kernel.getContext());
  for (InstructionOp drain : drains)
    out.replace(drain, drain, [&] {
      auto type = enumOf<DType>(drain, "to");
      Index staged = room(out), n = out.input(drain, "n");
      Index pitch = roundUp(n * isa::bytesOf(type), kBlockBytes);
      drainToGlobal(out, drain, {0, n, FixpipeFormat::nd, staged, pitch});
      flags.order(out, Pipe::FIX, Pipe::MTE2);
      out.emit(Opcode::CopyGmToL1Nd2Nz,
               {out.input(drain, "dst"), staged, type, out.input(drain, "m"), n, pitch,
                out.input(drain, "dstStride")});
      // The kernel's own flags take the copy to end on FIX.
      flags.order(out, Pipe::MTE2, Pipe::FIX);
    });
  flags.finish();
}

} // namespace tlasim::compiler::a2
