#pragma once

#include "isa/layout.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the compiler and the simulator agree on to watch a line; docs/watch.md has the design.
namespace tlasim::isa {

/// Such as "fa.py:708:block=3:step=4-7".
struct WatchedLine {
  struct Filter {
    std::string name;
    int64_t least = 0, most = 0;
  };

  std::string file;
  int line = 0;
  std::vector<Filter> filters;

  /// Throws InputError.
  static WatchedLine parse(std::string_view text);
  /// Whether `file` is the path, or its last parts.
  bool isIn(std::string_view path) const;
};

/// What a filter may name, besides the variable of a loop.
TLASIM_ENUM(WatchCoordinate, block, sub_block, thread, iteration)

/// A twin keeps a register for its probe here, beyond the UB of the kernel, and after it the 910B's
/// temporaries. So the kernel's own buffers stay where they were.
constexpr int64_t kProbeScratch = 1 << 20;
constexpr int64_t kProbeScratchBytes = 64 << 10;

TLASIM_ENUM(ProbeKind, tile, vector, mask, scalar)
/// Where a tile is: in the core's own reach, in the UBs that `target` names, or still in the 910B's
/// pipe buffer.
TLASIM_ENUM(ProbeReach, own, cluster, staged)
/// Of the fractals of a tile in L0A. The last three are the 910B's.
TLASIM_ENUM(ProbeOrder, as_declared, rows, rows_of_pairs, columns_of_pairs)

/// A `print` with this as its text records a value, and takes no time. Its operands are the indices
/// of `loops`, and then a scalar itself, or a tile's pointer, ProbeOrder, stride, origin and coord.
struct Probe {
  /// Among the watched lines.
  int64_t watch = 0;
  std::string name, file;
  int64_t line = 0;
  /// Those around it, outermost first, by their variables.
  std::vector<std::string> loops;
  ProbeKind kind{};
  DType type{};
  int64_t lanes = 0;

  /// The memory that is read, and the one that the kernel knows the tile to be in.
  Memory memory{}, shownMemory{};
  LayoutTag tag{};
  int64_t rank = 0;
  ProbeReach reach{};
  UbTarget target{};
  /// Memory is read once this pipe has done its work so far; with `followsWaits`, its waits too.
  Pipe pipe{};
  bool followsWaits = false;

  int64_t strideCount() const { return isLinear(tag) ? rank : 4; }
  int64_t operandCount() const;

  std::string text() const;
  /// Empty for the text of any other `print`.
  static std::optional<Probe> parse(std::string_view text);
};

} // namespace tlasim::isa
