#pragma once

#include "chip/operation.h"

#include <string>

namespace tlasim::sim {

/// Where a set and a wait must stand to order two instructions, and still run equally often.
struct FlagPlaces {
  /// Such as "after line 3" and "before the loop at line 5".
  std::string set, wait;
  /// Empty, unless the first wait would come before the first set. Then it says how to mend that.
  std::string_view priming;
};

FlagPlaces placeFlag(const isa::Kernel &kernel, const Happening &first, const Happening &second);

} // namespace tlasim::sim
