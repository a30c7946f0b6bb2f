#pragma once

#include "isa/opcode.h"
#include "vector/step.h"

/// What each step computes. Each function picks a handler for the host's best Highway target.
namespace tlasim::sim {

/// dst = a op b, or op a, in every lane. Also `vreduce_add`. Null if the type lacks the opcode.
Handler floatHandler(isa::Opcode opcode, isa::DType type);
Handler integerHandler(isa::Opcode opcode, isa::DType type);

/// The mask dst = a test b, for eq, ne, lt and le.
Handler compareHandler(isa::Comparison test, isa::DType type);

/// `vreduce_max` or `vreduce_min` of a under the mask b.
Handler extremeHandler(bool greatest, isa::DType type);

/// A `vcast`'s fixed operands, which travel in Step::immediate.
struct alignas(int64_t) Conversion {
  isa::DType to, from;
  isa::Rounding rounding;
  bool saturate;
  uint32_t slot;
};

/// dst = a converted under the mask b, for any pair of types.
void castByElement(const Step &step, const Machine &machine);
/// The handler and immediate of a step that does the same, by table where one fits.
Step maskedCastStep(const Conversion &conversion);
/// A handler for the common pairs, else null. The lanes of a outside the mask must be zero.
Handler fastCastHandler(const Conversion &conversion);

/// Operations that move lanes without looking at their values. `at` is UB + immediate.
enum class Move : uint8_t {
  Copy,          // dst = a
  Splat,         // dst = immediate in every lane
  SplatArgument, // dst = argument number `immediate` in every lane
  Broadcast,     // dst = lane 0 of a in every lane
  Keep,          // dst = a under the mask b, zero elsewhere
  Select,        // dst = a under the mask c, b elsewhere
  Squeeze,       // dst = the lanes of a under the mask b, at the low end
  Interleave,    // dst, c = a, b
  Deinterleave,  // dst, c = a, b
  Pack,          // the low half of dst = the low halves of the lanes of a
  MaskQuarter,   // quarter c of the mask dst = the bits of immediate
  Constant,      // dst = the Register that immediate points to
  Load,
  LoadBroadcast,
  LoadUpsample,
  LoadUnpack,
  LoadElementToBlock,
  LoadBlocks, // b is the stride in blocks
  LoadMask,
  Store,
  StorePart,   // c bytes of a, from its byte b on
  StoreBlocks, // the first c blocks of a; b is the stride in blocks
  StoreMask,
};

Handler moveHandler(Move move, int laneBytes);

} // namespace tlasim::sim
