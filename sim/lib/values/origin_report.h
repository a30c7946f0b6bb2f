#pragma once

#include "check/finding_log.h"
#include "values/births.h"
#include "values/element_set.h"
#include "values/tensor_use.h"

namespace tlasim::sim {

/// Sorts the NaNs and infinities of the outputs by where they were made: a finding for each.
class OriginReport {
public:
  /// `launch` has the tensors as they were before it ran.
  OriginReport(const isa::Kernel &kernel, const Launch &launch, const Births &births)
      : kernel(kernel), launch(launch), births(births) {}

  void add(int64_t argument, const Position &position, int64_t byte, uint32_t bits, Tag tag);
  /// Whether the replay has described all that the findings tell of. Adds their tags to `wanted`.
  bool isDescribed(std::set<Tag> &wanted) const;
  void report(const TensorUse &use, FindingLog &log) const;

private:
  struct Spoilt {
    /// The oldest of them.
    Tagged example;
    /// By argument.
    std::map<int64_t, ElementSet> elements;
  };

  /// Such as "came in with 'x', at [3, 5]"; empty for what a line made.
  std::string arrivalOf(Tag tag) const;
  /// What came in, for the tag of an argument.
  double valueGiven(Tag tag) const;
  void describe(const Spoilt &spoilt, const TensorUse &use, const FindingLog &log,
                traces::Finding &finding) const;

  const isa::Kernel &kernel;
  const Launch &launch;
  const Births &births;
  /// NaNs, as true, apart from infinities.
  std::map<std::pair<Birthplace, bool>, Spoilt> origins;
};

} // namespace tlasim::sim
