#pragma once

#include "sim/footprint.h"

#include <vector>

namespace tlasim::sim {

/// Gathers the bytes that each instruction of a function touches. Its size is bounded by those
/// bytes, however long the call runs.
class SiteBytes {
public:
  explicit SiteBytes(size_t instructions) : siteNumbers(instructions) {}

  /// The box may use its inner axis. One instruction always makes the same kind of access.
  void add(size_t instruction, const Access &access);
  /// Each instruction's bytes, as few boxes. It then starts anew.
  Footprint take();

private:
  /// From one address up to another of the same owner, as their bits.
  struct Run {
    int64_t begin, end;
  };
  struct Site {
    Access pattern;
    std::vector<Run> runs;
    size_t coalesceAt = 64;

    void add(Run run);
    void coalesce();
  };

  std::vector<Site> sites;
  /// By instruction: one more than the index of its site, or zero.
  std::vector<uint32_t> siteNumbers;
};

} // namespace tlasim::sim
