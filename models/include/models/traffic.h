#pragma once

#include "models/cost.h"

namespace tlasim::models {

/// What a copy touches of global memory, once its rows are laid over the lines of L2.
struct Traffic {
  /// Rows that follow each other without a gap count as one.
  int64_t rows = 0;
  int64_t rowBytes = 0;
  /// The greatest power of two, up to a line, that divides the address of every row.
  int64_t alignment = 0;
  /// Those that do not start on a sector.
  int64_t unalignedRows = 0;
  /// Summed over the rows; and those that a read found absent.
  int64_t lines = 0;
  int64_t missedLines = 0;
  /// In whole sectors: all that it touches, and those that no earlier access asked for.
  int64_t bytes = 0;
  int64_t missBytes = 0;
  int64_t missedRows = 0;
  int64_t missedUnalignedRows = 0;
  /// What making room for it writes to HBM.
  int64_t writeBackBytes = 0;
};

/// What a pipe sends to L2 for that traffic.
struct Requests {
  int64_t count = 0;
  int64_t bytes = 0;
  /// The share of them that waits for HBM.
  double missed = 0;
};

/// One request for what each row has in each line.
Requests requestsOf(const Chip &chip, const Traffic &traffic);

/// As the pipe that runs this copy cuts its rows.
Requests requestsOf(const Chip &chip, const Traffic &traffic, const isa::Command &copy);

/// Adds to a global copy's cost what its whole sectors, unaligned rows and misses take.
Cost withTraffic(const Chip &chip, Cost cost, const Traffic &traffic, const Requests &requests);

/// How long one of these requests is under way, on average.
double roundTripOf(const Chip &chip, Route route, const Requests &requests);

/// How long this traffic keeps global memory from serving any other.
double memoryCyclesOf(const Chip &chip, const Traffic &traffic, const Requests &requests);

} // namespace tlasim::models
