#pragma once

#include "dialect/tla.h"

namespace tlasim::tla {

/// What a copy does to the order of its elements.
enum class Reordering {
  /// Lines or columns of fractals arrive as they are.
  None,
  /// Lines become fractals.
  Pack,
  /// Pairs of MX scales become fractals.
  PackScales,
  /// Whole fractals go to L0A or L0B.
  LoadOperand,
  Fixpipe,
};

struct CopyRoute {
  isa::Memory from, to;
  /// The instruction that needs no reordering, or that does it itself. It gives core and pipe.
  isa::Opcode opcode;
};

/// Null if the chip has no such route.
const CopyRoute *findRoute(isa::Memory to, isa::Memory from);

/// Empty if the route cannot turn one layout into the other.
std::optional<Reordering> findReordering(TensorType dst, TensorType src);

/// Whether a layout's 32-byte blocks run down its columns, as in ColumnMajor and nZ.
constexpr bool runsDown(isa::LayoutTag tag) {
  using enum isa::LayoutTag;
  return tag == ColumnMajor || tag == nZ || tag == nN || tag == nNMxScale;
}

} // namespace tlasim::tla
