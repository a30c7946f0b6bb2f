#pragma once

#include "check/access_record.h"
#include "check/finding_log.h"
#include "chip/write_watch.h"

#include <set>

namespace tlasim::sim {

/// Gathers the races between instructions, one for each pair of lines. They become findings only
/// once the data work is done, which tells whether two writes left the same bytes.
class RaceLog {
public:
  RaceLog(const isa::Kernel &kernel, FindingLog &findings) : kernel(kernel), findings(findings) {}

  /// `access` has just started. With `behindUnitFlag`, only its read of L0C is known to be over.
  void add(const AccessRecord &old, const AccessRecord &access, HostRun shared,
           bool behindUnitFlag);
  /// For a copy whose rows overlap each other where it writes them.
  void addOverlap(const Box &rows, const Operation &copy);
  /// Whether the instruction has raced so often, with this line too, that more would tell nothing.
  bool hasEnoughOf(const AccessRecord &old, const AccessRecord &access) const;
  /// Ends an instruction. Gives the bytes that it must leave unchanged for a race to be harmless.
  std::vector<WriteWatch> takeWatches();

  void report() const;
  /// Whether a read of this line races with a write to the buffer, even if that is silenced.
  bool hasRacingRead(isa::LocationId site, isa::Memory memory,
                     const isa::Allocation *buffer) const {
    return racingReads.contains({site, memory, buffer});
  }

private:
  /// `first` is the one that the kernel seems to mean to come first.
  struct Instance {
    AccessRecord first, second;
    HostRun shared;
  };
  struct Race {
    /// The earliest in which either line comes first, since each needs a fix of its own.
    std::array<std::optional<Instance>, 2> ways;
    int64_t count = 0;
    std::shared_ptr<std::atomic<bool>> changesBytes;
  };
  enum class Reach : uint8_t { Core, Block, Launch };
  struct Key {
    isa::LocationId lower, higher;
    Reach reach;
    bool behindUnitFlag;
    bool isOfWrites;

    auto operator<=>(const Key &) const = default;
  };

  static Reach reachOf(const Occasion &a, const Occasion &b);
  static Key keyOf(const AccessRecord &old, const AccessRecord &access, bool behindUnitFlag);
  bool isSilenced(const AccessRecord &access);
  void describe(const Key &key, const Race &race, bool isIdentical, traces::Finding &finding) const;
  std::string fixOf(const Instance &race, Reach reach) const;

  const isa::Kernel &kernel;
  FindingLog &findings;
  std::map<Key, Race> races;
  std::map<isa::LocationId, bool> silencedLines;
  std::set<std::tuple<isa::LocationId, isa::Memory, const isa::Allocation *>> racingReads;
  std::vector<WriteWatch> watches;
  /// Of the running instruction.
  std::vector<Key> counted;
  int64_t added = 0;
};

} // namespace tlasim::sim
