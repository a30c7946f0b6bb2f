#pragma once

#include "analysis/critical_path.h"
#include "views/window.h"

namespace tlasim::traces {

/// What a view draws on a lane. The stretches from `start` to `start + busy` never overlap.
struct Slice {
  /// The instruction, the scalar work before its issue, or its wait for the unit flag.
  enum class Of : uint8_t { instruction, scalar, unitFlag };

  int64_t start = 0, busy = 0, tail = 0;
  Row row = kNoRow;
  Of of{};
  bool critical = false;
};

struct Lane {
  size_t core = 0;
  isa::Pipe pipe{};
  /// By start.
  std::vector<Slice> slices;
};

/// The lanes that hold anything, by core and then in the order in which data flows. Brief scalar
/// work is merged with its neighbours, or left out if it stands alone off the critical path.
std::vector<Lane> layOut(const Timeline &timeline, const Window &window,
                         std::span<const PathSegment> path = {});

std::string_view operationOf(const Timeline &timeline, const Slice &slice);
Role roleOf(const Timeline &timeline, const Slice &slice);
int64_t locationOf(const Timeline &timeline, const Slice &slice);

} // namespace tlasim::traces
