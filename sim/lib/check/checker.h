#pragma once

#include "chip/operation.h"

#include <memory>

namespace tlasim::sim {

struct Run;

/// Finds races between instructions, misused flags, hazards of the scalar cache, and accesses
/// outside their allocation.
class Checker : public Observer {
public:
  /// Once the data work is done. `hasEnded` is false if a fault or deadlock cut the run short.
  virtual void report(bool hasEnded) = 0;
};

std::unique_ptr<Checker> makeChecker(Run &run);

} // namespace tlasim::sim
