#pragma once

#include "budget/exit_slice.h"
#include "sim/fault.h"

#include <algorithm>
#include <limits>
#include <map>
#include <memory>

namespace tlasim::sim {

/// What one instruction of hand-written C++ counts as, since its scalar work cannot be seen.
constexpr int64_t kInstructionsPerCppCall = 100;
/// Of one launch.
constexpr size_t kMaxPrints = 1 << 20;
constexpr int64_t kMaxPrintedValues = 1 << 26;

/// A loop that reads the same values again and again, as when it polls memory.
struct Wait {
  int64_t rounds = 0;
  isa::LocationId location = isa::kNoLocation;
};

/// The instructions that a launch may still run. A vector function works with a copy.
class Budget {
public:
  explicit Budget(int64_t limit = std::numeric_limits<int64_t>::max())
      : limit(limit), remaining(limit) {}

  void spend(int64_t instructions) { remaining -= instructions; }
  int64_t left() const { return remaining; }
  /// The rounds for which loops may wait while nothing else happens.
  int64_t patience() const {
    constexpr int64_t kInstructionsPerRound = 250'000, kLeast = 4096;
    return std::max(limit / kInstructionsPerRound, kLeast);
  }

  Fault exhausted(isa::LocationId location, std::optional<int64_t> roundsOfLoop = {}) const;
  Fault tooSmallFor(isa::LocationId loop, double instructions) const;
  /// `others` says why nothing will end the wait.
  Fault waitedInVain(const Wait &wait, std::string_view others) const;

  /// Of the interpreter's active loop at this depth.
  const ExitSlice &sliceOf(const Interpreter &interpreter, size_t depth);

private:
  int64_t limit, remaining;
  std::shared_ptr<std::map<const isa::Instruction *, ExitSlice>> slices =
      std::make_shared<std::map<const isa::Instruction *, ExitSlice>>();
};

/// For a finding of the kind `budget` or `endless`.
std::string fixForLoop(traces::FindingKind kind);

} // namespace tlasim::sim
