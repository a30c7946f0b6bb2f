#pragma once

#include "models/chip.h"

#include <variant>

namespace tlasim::models {

/// Ties a key of the chip file to a member of one Chip.
struct Binding {
  static constexpr int64_t kPowerOfTwo = 0;

  std::string key;
  std::variant<int *, int64_t *, double *> member;
  double least;
  double most;
  /// For a whole number: what it must be a multiple of, or kPowerOfTwo.
  int64_t unit = 1;

  double get() const;
  /// What the value would have to be; empty if it is possible.
  std::string objection(double value) const;
  void set(double value) const;
};

/// The one table of parameters, which drives parsing, validation and listing.
std::vector<Binding> bindingsOf(Chip &chip);

/// Which values contradict each other; empty if none do.
std::string objectionTo(const Chip &chip);

} // namespace tlasim::models
