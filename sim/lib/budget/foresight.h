// Lower bounds on the work that loops have before them, so that a refusal is never wrong.
#pragma once

#include "budget/exit_slice.h"

namespace tlasim::sim {

/// Of a `for` with these bounds.
double tripCount(int64_t start, int64_t stop, int64_t step);

/// The fewest instructions that a round of this active loop runs.
double leastPerRound(const Interpreter &interpreter, uint32_t header);

/// The fewest further rounds of a `loop` that has just finished one. It is 0 unless the loop
/// compares counters that move by fixed steps, and infinite if they never meet.
double leastRoundsLeft(const Interpreter &interpreter, const ExitSlice &slice);

} // namespace tlasim::sim
