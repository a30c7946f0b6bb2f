#pragma once

#include "check/happens_before.h"

#include <deque>

namespace tlasim::sim {

/// Finds flags that are set twice, counters that overflow, mutexes that are not taken in pairs, and
/// whatever is left set or held.
class FlagRules {
public:
  FlagRules(const isa::Kernel &kernel, const models::Chip &chip, int clusters, HappensBefore &order,
            FindingLog &findings);

  void dispatched(CoreId core, const Operation &operation);
  /// After `order` has seen it.
  void started(CoreId core, const Operation &operation);
  /// For a run that came to its end.
  void finish();

private:
  struct Wait : Happening {
    /// The last instruction before it that can hold its pipe up. Once that is over, so is the wait.
    std::optional<uint32_t> blocker;
  };
  /// A set that must not come before a wait has taken the previous one.
  struct Renewal {
    uint32_t sequence;
    Happening previous;
    Wait wait;
    bool isBackToBack;
  };
  struct Flag {
    isa::Command set;
    Happening lastSet;
    bool wasSetLast = false;
    /// As dispatched in this block.
    int64_t sets = 0, waits = 0;
    std::deque<Wait> unrenewed;
    std::deque<Renewal> renewals;
  };
  struct Counter {
    CoreId core;
    isa::Command set;
    Happening lastSet;
    int64_t raised = 0, waits = 0;
    /// The latest waits; the first is the one that must make room for the next set.
    std::deque<Wait> makingRoom;
  };
  /// A cross-core set that follows one of the same flag from another pipe.
  struct Handover {
    uint32_t sequence;
    Wait previous;
  };
  struct Mutex {
    isa::Command command;
    std::optional<Happening> holder;
  };
  struct Blocker {
    std::optional<uint32_t> sequence;
    /// The same, but for a run of waits on this counter.
    int64_t counter = -1;
    std::optional<uint32_t> beforeRun;
  };
  struct CoreState {
    std::map<size_t, Flag> flags;
    std::map<int64_t, Mutex> mutexes;
    /// By mode and id.
    std::map<std::pair<int64_t, int64_t>, Wait> lastCrossSets;
    std::vector<Handover> handovers;
    std::array<Blocker, isa::kPipeCount> blockers;
    boost::dynamic_bitset<> fullBlocks;
    Happening lastFill;
  };

  void dispatchSet(Flag &flag, const Operation &set);
  static void dispatchCrossSet(CoreState &state, const Operation &set, const Blocker &blocker);
  void checkHandover(CoreState &state, const Operation &set);
  void dispatchCrossWait(CoreId core, const Operation &wait, Blocker &blocker);
  void dispatchMutexUse(Mutex &mutex, const Operation &operation);
  void checkRenewal(Flag &flag, const Operation &set);
  void reportRepeat(const Operation &set, const Happening &previous);
  void checkRoom(size_t raisedIndex, const Operation &set);
  void noteFlip(CoreState &state, const Operation &operation);
  void endBlock(CoreState &state);
  traces::Finding *report(traces::Severity severity, const Happening &event,
                          const std::string &role, int64_t variant,
                          isa::LocationId other = isa::kNoLocation);
  void note(traces::Finding &finding, const Happening &event, const std::string &role) const;

  const isa::Kernel &kernel;
  HappensBefore &order;
  FindingLog &findings;
  std::vector<CoreState> cores;
  std::map<int64_t, Counter> counters;
  boost::dynamic_bitset<> selected;
};

} // namespace tlasim::sim
