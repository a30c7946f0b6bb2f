#pragma once

#include "chip/operation.h"
#include "isa/probe.h"
#include "traces/watched.h"

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <tuple>

namespace tlasim::sim {

/// Decides which runs of probes are kept, and keeps them.
class WatchLog {
public:
  struct Site {
    isa::Probe probe;
    int64_t variable = 0;
    /// Sites with one line, name and kind count their iterations together.
    int64_t counter = 0;
  };
  struct Entry {
    const Site *site;
    int core;
    size_t serial;
    traces::WatchedValue value;
    /// Empty until it has been read.
    std::optional<std::vector<std::byte>> bytes;
    int64_t outside = 0;
  };

  WatchLog(const isa::Kernel &twin, std::span<const isa::WatchedLine> lines, int64_t maxBytes);

  /// Null unless this text is a probe's.
  const Site *siteOf(int64_t text) const;
  /// Counts a run, of which `value` lacks the variable, core and iteration. Null if it is left out.
  Entry *admit(const Site &site, CoreId core, traces::WatchedValue value);

  traces::Watched take();

private:
  struct LeftOut {
    int64_t count = 0, block = 0, iteration = 0;
  };

  bool isChosen(const Site &site, const traces::WatchedValue &value) const;
  void addNotes();

  std::span<const isa::WatchedLine> lines;
  const int64_t maxBytes;
  int64_t room;
  bool isFull = false;
  /// By text.
  std::vector<std::optional<Site>> sites;
  /// By counter, core and thread: the block that is being counted, and its count.
  std::map<std::tuple<int64_t, int, int64_t>, std::pair<int64_t, int64_t>> iterations;
  std::deque<Entry> entries;
  /// By variable.
  std::map<int64_t, LeftOut> leftOut;
  std::vector<bool> hasRun;
  traces::Watched watched;
};

} // namespace tlasim::sim
