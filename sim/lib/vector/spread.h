#pragma once

#include "sim/marks.h"
#include "vector/handlers.h"

namespace tlasim::sim {

/// How undefined bytes pass through one step.
struct Spread {
  enum class Rule : uint8_t {
    /// As the bytes of `move` do.
    Move,
    /// A lane of the result has the marks of that lane of a and b.
    Lanes,
    /// The same by byte, unless one input is defined and `decisive`.
    Bitwise,
    /// All lanes of a go into the first `resultWidth` bytes.
    Sum,
    /// The same for those under the mask b.
    Extreme,
    /// By element, under the mask b.
    Cast,
  };

  Rule rule{};
  /// Bytes of an input's lane.
  uint8_t width = 1;
  uint8_t resultWidth = 0;
  /// A cast turns `sourceWidth` bytes of each `group` into `resultWidth`; the fewer lie at
  /// `slotByte`.
  uint8_t group = 0, sourceWidth = 0, slotByte = 0;
  uint8_t decisive = 0;
  Move move{};
  /// Of the scalar that fills lanes.
  Mark scalar = kDefined;
  /// Of a load: the owner of its address, and its instruction.
  int16_t owner = 0;
  isa::LocationId location = isa::kNoLocation;
  /// RegisterMarks passes over the step unless one of these registers has marks.
  uint64_t concerns = 0;

  static Spread of(Rule rule, int width, int resultWidth = 0) {
    return {rule, static_cast<uint8_t>(width), static_cast<uint8_t>(resultWidth)};
  }
  static Spread lanes(int width) { return of(Rule::Lanes, width); }
  static Spread bitwise(uint8_t decisive) { return {.rule = Rule::Bitwise, .decisive = decisive}; }
  static Spread moving(Move move, int width, Mark scalar = kDefined) {
    return {.width = static_cast<uint8_t>(width), .move = move, .scalar = scalar};
  }
  static Spread cast(const Conversion &conversion);
};

} // namespace tlasim::sim
