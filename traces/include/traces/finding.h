#pragma once

#include "support/enum.h"

#include <string>
#include <vector>

namespace tlasim::traces {

/// `operand` is a value that the instruction cannot take, such as a zero divisor or too many rows.
TLASIM_ENUM(FindingKind, race, deadlock, flag, out_of_bounds, misaligned, uninitialized, cache,
            operand, unused_sync, endless, budget, index_wrap, empty_copy, non_finite, unwritten)
TLASIM_ENUM(Severity, warning, error)

struct SourceLine {
  std::string file;
  int line = 0;
  std::string function;
  std::string text;
};

/// A line that takes part in a finding.
struct FindingLocation : SourceLine {
  /// Its part, such as "waits here, on MTE2 of AIC 3".
  std::string note;
  /// The calls that led to it, innermost first.
  std::vector<SourceLine> callers;
  /// Where it ran, such as "AIC 3" and "MTE2". Empty for a line that only declares something.
  std::string core, pipe;
  int64_t block = 0;
  /// Of the loops around it, outermost first, each from 0.
  std::vector<int64_t> iterations;
  /// Its place in the program order of that core, which finds it in a trace; or -1.
  int64_t sequence = -1;
};

struct Finding {
  FindingKind kind{};
  Severity severity = Severity::error;
  std::string message;
  std::vector<FindingLocation> locations;
  /// What to change; may be empty.
  std::string fix;
  /// Occurrences, over cores and iterations, that were folded into this one.
  int64_t count = 1;
  /// The tensor or allocation in question, if any, and the bytes from `firstByte` up to `endByte`.
  std::string buffer;
  int64_t firstByte = 0, endByte = 0;
};

/// Reads like a compiler's error, over several lines, the last without a line break.
std::string formatFinding(const Finding &finding);

} // namespace tlasim::traces
