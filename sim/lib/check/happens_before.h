#pragma once

#include "check/finding_log.h"
#include "check/ordering.h"

#include <set>

namespace tlasim::sim {

/// The order of a run. On request it also finds the synchronisation that nothing relies on: for
/// each wait, lock and barrier it keeps the order without it, until an answer differs.
class HappensBefore {
public:
  HappensBefore(const isa::Kernel &kernel, Ordering ordering, bool findsUnused)
      : kernel(kernel), ordering(std::move(ordering)), findsUnused(findsUnused) {}

  void startBlock(std::span<const CoreId> seat);
  void dispatch(CoreId core, const Operation &operation);
  void start(CoreId core, const Operation &operation);

  /// For what does not rely on the answer.
  const Ordering &actual() const { return ordering; }
  bool hasDoubts() const { return !doubts.empty(); }

  /// Whether `test` holds of the order. If so, whatever makes it hold is of use.
  template <class Test> bool relyOn(Test test) {
    if (!test(ordering))
      return false;
    if (hasDoubts())
      std::erase_if(doubts, [&](const auto &doubt) { return !test(doubt.second); });
    return true;
  }
  /// Whether these effects have finished when the pipe's latest instruction starts.
  bool relyOn(const Stamp &stamp, CoreId core, isa::Pipe pipe) {
    return relyOn([&](const Ordering &order) { return order.clockOf(core, pipe).knows(stamp); });
  }

  /// For a run that came to its end.
  void reportUnused(FindingLog &log) const;

private:
  /// A flag, mutex or barrier as one line uses it.
  struct Use {
    isa::LocationId location;
    isa::FunctionKind core;
    isa::Opcode opcode;
    int64_t object;

    auto operator<=>(const Use &) const = default;
  };
  struct Seen {
    isa::Command command;
    /// The lines of the sets that it took.
    std::set<isa::LocationId> sets;
  };

  static std::optional<Use> useOf(CoreId core, const Operation &operation);
  /// Those that could only be taken out together with it.
  std::set<Use> tiedTo(const Use &use) const;
  bool isWrittenByUser(const Use &use) const;

  const isa::Kernel &kernel;
  Ordering ordering;
  bool findsUnused;
  std::map<Use, Seen> seen;
  /// Those that nothing has relied on so far.
  std::map<Use, Ordering> doubts;
};

} // namespace tlasim::sim
