#pragma once

#include "isa/types.h"

#include <cstdint>

/// The chip's number formats, one element at a time. Fast kernels must give these same bits.
namespace tlasim::isa {

/// Exact. Bits above the type's width are ignored.
double decodeFloat(DType type, uint64_t bits);

/// With `saturate`, infinities and overflow give the largest finite value, and NaN gives zero.
/// Otherwise a NaN becomes the type's canonical NaN: every bit set but the sign.
uint64_t encodeFloat(DType type, double value, Rounding rounding = Rounding::rint,
                     bool saturate = false);

/// One lane of `vcast`, for any pair of types. The result has only the bits of `to`.
uint64_t castElement(DType to, DType from, uint64_t bits, Rounding rounding, bool saturate);

/// Whether `vcast` converts between these types in one step.
bool isNativeCast(DType to, DType from);

} // namespace tlasim::isa
