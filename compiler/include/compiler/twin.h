#pragma once

#include "isa/kernel.h"
#include "isa/probe.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tlasim::compiler {

/// What became of one watched line.
struct WatchOutcome {
  /// Why it has no probe, with the nearest lines that would; empty if it has.
  std::string problem;
  /// The line may still produce something in another kernel.
  bool mayBeElsewhere = false;
};

/// A kernel compiled again, with a probe for all that the watched lines produce.
struct Twin {
  /// Empty if no line has a probe.
  std::optional<isa::Kernel> kernel;
  std::vector<WatchOutcome> outcomes;
};

/// Throws InputError for a kernel without its isa::Recipe, and CompileError.
Twin compileTwin(const isa::Kernel &original, std::span<const isa::WatchedLine> lines);

} // namespace tlasim::compiler
