#pragma once

#include "isa/opcode.h"

/// What one chip has and the other lacks, beyond the instruction table's own column.
namespace tlasim::isa {

/// The 910B has no 8-bit or 4-bit floats.
constexpr bool hasType(Arch arch, DType type) {
  return arch == Arch::dav3510 || type <= DType::f32;
}

constexpr bool hasCrossFlagMode(Arch arch, int64_t mode) {
  return arch == Arch::dav3510 || mode != 4;
}

constexpr bool hasFixpipeFormat(Arch arch, FixpipeFormat format) {
  return arch == Arch::dav3510 || format != FixpipeFormat::dn;
}

/// The 910B's fixpipe splits the 16 columns of a fractal into two of 8 only for f32.
constexpr bool drainsAsFractals(Arch arch, DType to) {
  return arch == Arch::dav3510 || to != DType::i32;
}

constexpr bool drainsToL1(Arch arch, DType to) { return arch == Arch::dav3510 || bitsOf(to) < 32; }

/// At the top of the 910B's UB, these belong to the vendor's class API in a mixed kernel.
constexpr int64_t kMailboxOf910B = 256;

/// For a pair of types that `fixpipeConverts` with a scale.
constexpr bool hasQuantisation(Arch arch, DType to, DType from) {
  return arch == Arch::dav3510 || to == DType::i8 || to == DType::u8 ||
         (to == DType::f16 && from == DType::i32);
}

/// The mantissa bits that HF32 keeps.
constexpr int hf32MantissaBits(Arch arch) { return arch == Arch::dav3510 ? 10 : 11; }

/// Whether `ub_cast` converts between these types.
bool isUbCast(DType to, DType from);

/// Whether a UB-to-UB instruction reads a second source with strides, as `ub_add` does.
bool hasSecondSource(Opcode opcode);

/// The greatest stride of a UB-to-UB instruction, in bytes.
inline int64_t maxUbStride(Opcode opcode) {
  return (hasSecondSource(opcode) ? UINT8_MAX : UINT16_MAX) * kBlockBytes;
}

} // namespace tlasim::isa
