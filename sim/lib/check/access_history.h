#pragma once

#include "check/happens_before.h"
#include "check/race_log.h"
#include "check/record_store.h"

namespace tlasim::sim {

/// The accesses to one memory that a later one could still race with.
///
/// An access replaces those of its own line and core, as far as it covers them. Whatever races with
/// those bytes races with it too, so the same pairs of lines are found under any timing.
class AccessHistory {
public:
  struct Context {
    isa::Arch arch;
    /// How many blocks run at once.
    int seats;
    HappensBefore &order;
    RaceLog &races;
  };

  /// For the instruction that has just started. From the sequence number `scalarSince` on, its core
  /// has run only scalar accesses, so no clock can tell those apart.
  void add(const AccessRecord &access, uint32_t scalarSince, const Context &context);

  template <class Visit> void forEachWrite(const HostRuns &runs, Visit visit) {
    writes.scan(runs, [&](const AccessRecord &write) {
      visit(write);
      return false;
    });
  }

private:
  /// Takes out the record that the access continues, if any, and gives both as one.
  AccessRecord joinPrevious(const AccessRecord &access, uint32_t scalarSince);

  RecordStore reads, writes;
};

/// Whether the earlier access has surely finished when the later one, which has just started, does.
bool precedes(const AccessRecord &earlier, const AccessRecord &later, const Ordering &order,
              const AccessHistory::Context &context);

} // namespace tlasim::sim
