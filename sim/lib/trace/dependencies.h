#pragma once

#include "chip/operation.h"
#include "traces/trace.h"

#include <deque>
#include <map>

namespace tlasim::sim {

/// An event, and when it ended.
struct EventMark {
  Cycle time = -1;
  traces::Row row = traces::kNoRow;

  auto operator<=>(const EventMark &) const = default;
};

/// Pairs each instruction with the one that it waited for, in constant memory.
class Dependencies {
public:
  explicit Dependencies(int clusters) : cores(static_cast<size_t>(clusters) * kCoresPerCluster) {}

  /// Sets the event's `waitedFor`, and moves a signal's `end` to when it fires.
  void resolve(CoreId core, const Operation &operation, traces::Event &event);
  /// Then takes note of the event, for those to come.
  void note(CoreId core, const Operation &operation, const traces::Event &event, traces::Row row);

private:
  using Mark = EventMark;
  using MarkByPipe = std::array<Mark, isa::kPipeCount>;

  struct CoreMarks {
    /// The work that ends last, and the last mmad and fixpipe copy to start.
    MarkByPipe finished, latest;
    std::vector<MarkByPipe> unlocks;
    /// The sets that no wait has taken.
    std::map<size_t, std::deque<Mark>> flags;
  };

  /// A cross-core flag. Every core's nth wait is for the last of all cores' nth sets.
  struct Channel {
    /// The latest rounds, by their number modulo the size.
    std::array<std::pair<int64_t, Mark>, 32> rounds;
    std::map<int, int64_t> sets, waits;
  };

  Mark takeFlag(CoreId core, const isa::Command &wait);
  Mark takeCrossFlag(CoreId core, const isa::Command &wait);
  Mark lastUnlock(CoreId core, const Operation &lock);
  MarkByPipe &unlocksOf(CoreId core, const isa::Command &command);
  Channel &channelOf(CoreId core, const isa::Command &command);

  std::vector<CoreMarks> cores;
  std::map<std::array<int64_t, 4>, Channel> channels;
};

} // namespace tlasim::sim
