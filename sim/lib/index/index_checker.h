#pragma once

#include "chip/operation.h"
#include "index/outside_tile.h"

#include <array>
#include <optional>
#include <vector>

namespace tlasim::sim {

struct Run;

/// Warns of indices that wrap, and of copies through a view that lies outside its tensor.
class IndexChecker final : public Observer {
public:
  explicit IndexChecker(Run &run);

  void blockStarts(CoreId core, Interpreter &interpreter) override;
  void dispatched(CoreId core, const Operation &operation, double, const ExecutionContext &,
                  std::span<const Interpreter::ActiveLoop>) override;
  void started(CoreId, const Operation &, const Timing &, const Footprint &) override {}

private:
  void reportFoldedWraps(const Operation &operation);
  void explainEmpty(const Operation &copy, size_t count, const Interpreter &interpreter);
  void reportEmpty(const Operation &copy, isa::LocationId view, const std::string &where);
  /// Null if neither side is in global memory.
  const isa::Argument *tensorOf(const isa::Command &copy) const;

  Run &run;
  /// By core.
  std::vector<const Interpreter *> interpreters;
  /// For the cube and the vector program, once one is needed.
  std::array<std::optional<OutsideTileFinder>, 2> finders;
};

} // namespace tlasim::sim
