#pragma once

#include "chip/operation.h"
#include "traces/finding.h"

#include <deque>
#include <map>

namespace tlasim::sim {

/// Collects the findings of one run, from the simulation's thread. It folds repeats, and leaves
/// out what a `tlasim: ignore[kind]` comment silences.
class FindingLog {
public:
  /// Findings of one identity fold into the first.
  struct Identity {
    traces::FindingKind kind{};
    traces::Severity severity = traces::Severity::error;
    /// A comment on either line, or on a call that leads to it, silences the finding.
    isa::LocationId first = isa::kNoLocation, second = isa::kNoLocation;
    /// Tells apart different faults of the same lines.
    int64_t variant = 0;

    auto operator<=>(const Identity &) const = default;
  };

  explicit FindingLog(const isa::Kernel &kernel) : kernel(kernel) {}

  /// Counts one occurrence. For the first, returns the finding, which has its kind and severity
  /// and which the caller then describes. Null for a repeat and for a silenced finding.
  traces::Finding *report(const Identity &identity);
  /// The same for a fault that the run cannot make up for, so that no comment silences it.
  traces::Finding *reportFault(const Identity &identity);
  /// Whether report() has been called for it.
  bool hasSeen(const Identity &identity) const { return entries.contains(identity); }
  bool silences(isa::LocationId line, traces::FindingKind kind) const;

  /// A line with its text and callers. `role` says what it does, such as "writes it".
  traces::FindingLocation locate(isa::LocationId line, std::string role) const;
  /// The same, with the core, pipe, block and iteration in which it ran.
  traces::FindingLocation locate(isa::LocationId line, const std::string &role,
                                 const Occasion &occasion) const;

  /// Errors first, and otherwise in the order in which they were found.
  std::vector<traces::Finding> take();

private:
  traces::Finding *count(const Identity &identity, bool canBeSilenced);

  const isa::Kernel &kernel;
  /// Null for a silenced one.
  std::map<Identity, traces::Finding *> entries;
  std::deque<traces::Finding> findings;
};

} // namespace tlasim::sim
