#pragma once

#include "runtime/arguments.h"

namespace tlasim::runtime {

/// Carries the contents of L2 from one launch to the next. Host addresses serve only to tell which
/// bytes two launches have in common.
class KeptL2 {
public:
  /// For the launch's `l2Contents`.
  std::vector<traces::CachedRun> contentsFor(const Launch &launch) const;
  /// Takes the `l2Contents` of the launch's result.
  void keep(const Launch &launch, std::vector<traces::CachedRun> contents);
  /// The host has freed these bytes. They still take room, but no later tensor finds them.
  void forget(int64_t address, int64_t bytes);

private:
  /// Each is from elsewhere, with its host address as the offset.
  std::vector<traces::CachedRun> runs;
};

} // namespace tlasim::runtime
