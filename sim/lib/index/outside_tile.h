#pragma once

#include "sim/interpreter.h"

#include <optional>
#include <vector>

namespace tlasim::sim {

struct OutsideTile {
  isa::LocationId view = isa::kNoLocation;
  /// Along the axis that it has left: where it starts, and the extent of what it is a view of.
  int64_t start = 0, room = 0;
};

/// Tells why a copy has nothing to move. A view's extent is `min(room - start, wanted)` in 64 bits,
/// and the registers still hold each step, so it walks back from the copy's count to that minimum.
/// That costs nothing while copies move data.
class OutsideTileFinder {
public:
  explicit OutsideTileFinder(const isa::Function &program);

  /// Empty unless the count is below one because a view lies outside its tensor, for no good
  /// reason.
  std::optional<OutsideTile> find(const isa::Operand &count, const Interpreter &interpreter) const;

private:
  class Search;

  /// By register.
  std::vector<std::vector<const isa::Instruction *>> definitions;
  std::vector<bool> dependsOnSubBlock;
};

} // namespace tlasim::sim
