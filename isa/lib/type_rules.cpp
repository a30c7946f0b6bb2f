#include "isa/type_rules.h"

namespace tlasim::isa {
namespace {

using enum DType;

bool isArithmeticFloat(DType type) { return type == f16 || type == bf16 || type == f32; }
bool isInteger(DType type) { return type != i1 && !isFloat(type); }
bool isFp8(DType type) { return type == f8e4m3fn || type == f8e5m2; }
bool isFp4(DType type) { return bitsOf(type) == 4; }

bool supportsUbType(Opcode opcode, DType type) {
  using enum Opcode;
  bool isHalfOrFloat = type == f16 || type == f32;
  bool fitsLane = bitsOf(type) == 16 || bitsOf(type) == 32;
  // clang-format off
  switch (opcode) {
  case UbAdd: case UbSub: case UbMul: case UbMin: case UbMax:
  case UbAddS: case UbMulS: case UbMinS: case UbMaxS: return isHalfOrFloat || type == i16 || type == i32;
  case UbAnd: case UbOr: case UbNot: return type == i16 || type == u16;
  case UbShlS: case UbShrS: case UbCopy: return fitsLane && isInteger(type);
  case UbDup: case UbGather: return fitsLane;
  case UbBroadcast: case UbCompress: return type == u16 || type == u32;
  case UbCmp: case UbCmpS: return isHalfOrFloat || type == i32;
  case UbCast: return isInteger(type) || isArithmeticFloat(type);
  default: return isHalfOrFloat;
  }
  // clang-format on
}

} // namespace

bool supportsType(Opcode opcode, DType type) {
  using enum Opcode;
  if (isUbToUb(opcode))
    return supportsUbType(opcode, type);
  switch (opcode) {
  case LoadL0ATransposed:
  case LoadL0BTransposed:
    return bitsOf(type) == 8 || bitsOf(type) == 16;
  case Rem:
  case Shl:
  case Shr:
  case VShl:
  case VShr:
  case VShlS:
  case VShrS:
    return isInteger(type);
  case And:
  case Or:
  case Xor:
  case Not:
    return !isFloat(type);
  case Pow:
  case Exp:
  case Log:
  case Sqrt:
  case VExp:
  case VLog:
  case VSqrt:
    return isArithmeticFloat(type);
  case Cmp:
  case Min:
  case Max:
    return !isFloat(type) || isArithmeticFloat(type);
  case Bitcast:
  case Load:
  case Store:
  case PrintTensor:
  case CopyGmToUb:
  case CopyUbToGm:
  case VAnd:
  case VOr:
  case VXor:
  case VNot:
  case VBroadcast:
  case VSqueeze:
  case VInterleave:
  case VDeinterleave:
  case VDup:
  case VSelect:
  case PSet:
  case PTail:
  case VLoad:
  case VLoadPair:
  case VGather:
  case VStore:
  case VStoreBlocks:
    return !isFp4(type);
  case CopyGmToL1Nd2Nz:
  case CopyL1ToL0A:
  case CopyL1ToL0B:
    return bitsOf(type) <= 32;
  case CopyGmToL1Dn2Nz:
    return bitsOf(type) <= 32 && !isFp4(type);
  default:
    return isInteger(type) || isArithmeticFloat(type);
  }
}

bool supportsAtomicAdd(DType type) {
  return type == i8 || type == i16 || type == i32 || isArithmeticFloat(type);
}

std::optional<DType> accumulatorType(Opcode opcode, DType a, DType b) {
  if (isFp8(a) && isFp8(b))
    return f32;
  if (opcode == Opcode::MmadMx)
    return isFp4(a) && isFp4(b) ? std::optional(f32) : std::nullopt;
  if (a == b && isArithmeticFloat(a))
    return f32;
  return a == i8 && b == i8 ? std::optional(i32) : std::nullopt;
}

bool fixpipeConverts(DType to, DType from, bool scaled) {
  if (from != f32 && from != i32)
    return false;
  if (!scaled)
    return from == f32 ? isArithmeticFloat(to) : to == i32;
  return to == i8 || to == u8 || to == f16 || to == bf16 ||
         (from == f32 && (to == f32 || to == f8e4m3fn));
}

bool isMemoryBarrier(AccessClass earlier, AccessClass later) {
  using enum AccessClass;
  auto isScalar = [](AccessClass side) {
    return side == scalar_store || side == scalar_load || side == scalar_all;
  };
  auto isLoad = [](AccessClass side) { return side == vec_load || side == scalar_load; };
  return !(isScalar(earlier) && isScalar(later)) && (earlier >= vec_all) == (later >= vec_all) &&
         !(isLoad(earlier) && isLoad(later));
}

} // namespace tlasim::isa
