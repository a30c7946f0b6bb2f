#pragma once

#include "support/enum.h"

#include <cstdint>

namespace tlasim::isa {

TLASIM_ENUM(Arch, dav3510, dav2201)
TLASIM_ENUM(DType, i1, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f8e4m3fn, f8e5m2,
            f8e8m0, f4e2m1, f4e1m2)
/// The two `_mx` memories hold the scales of the operands in L0A and L0B.
TLASIM_ENUM(Memory, gm, l1, l0a, l0b, l0c, ub, l0a_mx, l0b_mx)
/// ALL is no pipe; only a barrier can name it.
TLASIM_ENUM(Pipe, S, MTE1, MTE2, MTE3, M, V, FIX, ALL)
/// A program of a cube core or a vector core, or a vector function that the latter calls.
TLASIM_ENUM(FunctionKind, cube, vector, simd, simt)

TLASIM_ENUM(ArgumentField, value, shape, stride, origin)
TLASIM_ENUM(Comparison, eq, ne, lt, le, gt, ge)
/// To nearest with ties to even, with ties away from zero; down; up; toward zero; to odd.
TLASIM_ENUM(Rounding, rint, round, floor, ceil, trunc, odd)
TLASIM_ENUM(Atomic, none, add)
/// Rounding of f32 operands to 10 mantissa bits before an mmad, by how ties go.
TLASIM_ENUM(Hf32, off, ties_away, ties_even)
/// The order of the fractals in L0A. In zZ_k16, rows of fractals are packed for k rounded up to 16.
TLASIM_ENUM(LeftLayout, zN, zZ, zZ_k16)
/// What fixpipe writes: rows, columns, or zN fractals.
TLASIM_ENUM(FixpipeFormat, nd, dn, nz)
/// Where fixpipe's scale is: nowhere, in the operand, or one per column at that address.
TLASIM_ENUM(Quant, none, tensor, channel_l1, channel_gm)
/// Which vector cores of the cluster receive an L0C tile.
TLASIM_ENUM(UbTarget, aiv0, aiv1, split_m, split_n)
TLASIM_ENUM(LoadDist, norm, unaligned, broadcast, upsample, unpack, element_to_block, block)
TLASIM_ENUM(StoreDist, norm, unaligned, pack_b16, pack_b32, first_element)
TLASIM_ENUM(MaskPattern, ALL, ALLF, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q)
/// The lanes whose bit is set; every second lane from 0 or 1; every fourth from 0, 1, 2 or 3.
TLASIM_ENUM(KeptLanes, bits, even, odd, fourth0, fourth1, fourth2, fourth3)
TLASIM_ENUM(AccessClass, vec_store, vec_load, scalar_store, scalar_load, vec_all, scalar_all)

constexpr int kPipeCount = static_cast<int>(Pipe::ALL);
constexpr int kMemoryCount = static_cast<int>(Memory::l0b_mx) + 1;

/// The unit of on-chip addressing, which the vendor calls C0 or a data block.
constexpr int64_t kBlockBytes = 32;
constexpr int64_t kFractalRows = 16;
constexpr int64_t kFractalBytes = kFractalRows * kBlockBytes;
constexpr int64_t kVectorBytes = 256;
constexpr int kVectorRegisters = 32;
/// One of the chip's eight is kept for the all-lanes mask of instructions that name none.
constexpr int kMaskRegisters = 7;
/// Of one instruction of the 910B.
constexpr int64_t kMaxRepeats = 255;
constexpr int kFlagIds = 8;
constexpr int kMutexIds = 32;
constexpr int kCrossFlagIds = 16;
constexpr int64_t kMaxBlocks = 65535;
constexpr int64_t kMaxSimtThreads = 2048;

constexpr bool isFloat(DType type) { return type >= DType::f16; }
constexpr bool isSigned(DType type) { return type >= DType::i8 && type <= DType::i64; }

constexpr int bitsOf(DType type) {
  using enum DType;
  if (type == f4e2m1 || type == f4e1m2)
    return 4;
  if (type == i16 || type == u16 || type == f16 || type == bf16)
    return 16;
  if (type == i32 || type == u32 || type == f32)
    return 32;
  return type == i64 || type == u64 ? 64 : 8;
}

/// Bytes that `count` packed elements take.
constexpr int64_t bytesOf(DType type, int64_t count = 1) { return (count * bitsOf(type) + 7) / 8; }
constexpr int64_t elementsPerBlock(DType type) { return kBlockBytes * 8 / bitsOf(type); }
constexpr int64_t lanesOf(DType type) { return kVectorBytes * 8 / bitsOf(type); }

/// Whether a core of this kind has the pipe.
constexpr bool hasPipe(FunctionKind core, Pipe pipe) {
  if (pipe == Pipe::V || pipe == Pipe::MTE3)
    return core == FunctionKind::vector;
  if (pipe == Pipe::MTE1 || pipe == Pipe::M || pipe == Pipe::FIX)
    return core == FunctionKind::cube;
  return true;
}

/// The number that `--npu-arch` takes.
inline std::string_view archNumber(Arch arch) { return nameOf(arch).substr(3); }
/// The name that messages and the manual use.
constexpr std::string_view chipName(Arch arch) {
  return arch == Arch::dav2201 ? "Ascend 910B" : "Ascend 950";
}

} // namespace tlasim::isa
