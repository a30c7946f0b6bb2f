#pragma once

#include "chip/host_runs.h"

#include <atomic>
#include <memory>

namespace tlasim::sim {

/// Asks whether an instruction changes the bytes that two writes share.
struct WriteWatch {
  HostRuns earlier, later;
  /// Set if so, by whichever thread does the data work.
  std::shared_ptr<std::atomic<bool>> changes;

  std::vector<std::byte> read() const {
    std::vector<std::byte> bytes;
    forEachShared(earlier, later, [&](HostRun run) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto *first = reinterpret_cast<const std::byte *>(run.begin);
      bytes.insert(bytes.end(), first, first + (run.end - run.begin));
    });
    return bytes;
  }

  bool operator==(const WriteWatch &) const = default;
};

} // namespace tlasim::sim
