#pragma once

#include "isa/kernel.h"

#include <optional>
#include <string>
#include <vector>

namespace tlasim::isa {

/// What compiles to a kernel. A kernel.bin keeps it, so that its lines can be watched.
struct Recipe {
  /// Those of tla-compile.
  std::vector<std::string> flags;
  /// In the tla dialect, and the file name that its lines go by if they have no locations.
  std::string text, fileName;
};

/// Keeps it, deflated, as the last of the kernel's texts, in place of any earlier one.
void addRecipe(Kernel &kernel, const Recipe &recipe);

bool hasRecipe(const Kernel &kernel);

/// Throws InputError if there is none, or if it is damaged.
Recipe recipeOf(const Kernel &kernel);

} // namespace tlasim::isa
