#include "budget/budget.h"

#include <fmt/core.h>

namespace tlasim::sim {

using traces::FindingKind;

Fault Budget::exhausted(isa::LocationId location, std::optional<int64_t> roundsOfLoop) const {
  std::string message = fmt::format("the launch has used up its budget of {} instructions", limit);
  if (roundsOfLoop)
    message += fmt::format(", and this loop has not ended after {} iterations", *roundsOfLoop);
  return {FindingKind::budget, message, location};
}

Fault Budget::tooSmallFor(isa::LocationId loop, double instructions) const {
  return {FindingKind::budget,
          fmt::format("this loop needs at least {:.3g} more instructions, which exceeds the "
                      "launch's budget of {}",
                      instructions, limit),
          loop};
}

Fault Budget::waitedInVain(const Wait &wait, std::string_view others) const {
  return {FindingKind::endless,
          fmt::format("this loop never seems to end: it has read the same values for {} "
                      "iterations, and {}. A larger budget waits longer",
                      wait.rounds, others),
          wait.location};
}

const ExitSlice &Budget::sliceOf(const Interpreter &interpreter, size_t depth) {
  uint32_t header = interpreter.loops()[depth].header;
  return slices->try_emplace(&interpreter.function().code[header], interpreter, header)
      .first->second;
}

std::string fixForLoop(FindingKind kind) {
  return kind == FindingKind::endless
             ? "make sure that something changes what the loop's condition reads"
             : "check the loop's bounds; if so much work is meant, raise the budget with "
               "--budget N, TLASIM_BUDGET or tlasim.options(budget=N)";
}

} // namespace tlasim::sim
