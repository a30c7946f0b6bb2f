#pragma once

#include "check/clock.h"
#include "chip/cross_wiring.h"
#include "models/chip.h"

#include <boost/dynamic_bitset.hpp>

#include <map>

namespace tlasim::sim {

/// Happens-before: what has finished, under every legal schedule, when each pipe's latest
/// instruction starts. It is told of instructions as an Observer is, and never looks at a cycle.
class Ordering {
public:
  Ordering(const models::Chip &chip, const CrossWiring &wiring, int clusters);

  /// Comes once all of these cores have finished their previous block.
  void startBlock(std::span<const CoreId> seat);
  void dispatch(CoreId core, const Operation &operation);
  /// With `ordersNothing`, a wait, lock or barrier passes as if it were not there.
  void start(CoreId core, const Operation &operation, bool ordersNothing = false);

  const Clock &clockOf(CoreId core, isa::Pipe pipe) const {
    return cores[core.number()].pipes[static_cast<size_t>(pipe)].clock;
  }
  /// After a `cross_set`: the counters that it has raised, if any, and what they then carry.
  std::span<const std::pair<CrossCounter, Clock>> raisedCounters() const { return raised; }
  /// After a wait: the line of the set that it took.
  isa::LocationId takenSet() const { return taken; }
  /// The lines of cross-core sets that still wait for those of other cores.
  std::vector<isa::LocationId> unmetSets() const;

private:
  /// The sets that no wait has taken, oldest first.
  class Sets {
  public:
    struct Set {
      Clock clock;
      isa::LocationId location;
      int64_t count = 1;
    };

    bool isEmpty() const { return sets.empty(); }
    void add(Clock clock, isa::LocationId location);
    const Set &front() const { return sets.front(); }
    void pop();

  private:
    std::vector<Set> sets;
  };

  struct PipeState {
    Clock clock;
    /// Its last instruction, if the next one waits for it.
    std::optional<Stamp> awaited;
    /// What the scalar unit knew when it dispatched an instruction, whenever that was news.
    std::vector<std::pair<int64_t, Clock>> dispatches;
    bool hasNews = false;
  };
  /// An instruction that flipped the unit flags of these blocks, and was the last of its pipe to.
  struct Flip {
    boost::dynamic_bitset<> blocks;
    Clock clock;
  };
  struct CoreState {
    std::array<PipeState, isa::kPipeCount> pipes;
    std::vector<Sets> flags;
    /// By id: each pipe's latest unlock.
    std::vector<std::vector<std::pair<isa::Pipe, Clock>>> unlocks;
    std::vector<Flip> fills, drains;
  };
  struct Meeting {
    std::vector<Sets> arrivals;
    int64_t present = 0;
  };

  void synchronise(CoreId core, const Operation &operation, bool ordersNothing);
  void take(Sets &sets, Clock &clock, bool ordersNothing);
  void unlock(CoreState &state, const Operation &operation, Clock clock);
  void setCrossFlag(CoreId core, const Operation &operation, Clock clock);
  std::optional<Clock> meet(const CrossMeeting &place, bool spansClusters, Sets::Set set);
  void followUnitFlag(CoreId core, const Operation &operation, Clock &clock);

  isa::Arch arch;
  CrossWiring wiring;
  int clusters;
  std::vector<CoreState> cores;
  std::map<int64_t, Sets> counters;
  std::map<CrossMeeting::Key, Meeting> meetings;
  std::vector<std::pair<CrossCounter, Clock>> raised;
  isa::LocationId taken = isa::kNoLocation;
  boost::dynamic_bitset<> selected;
};

} // namespace tlasim::sim
