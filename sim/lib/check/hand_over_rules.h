#pragma once

#include "check/finding_log.h"
#include "check/ordering.h"
#include "chip/host_runs.h"
#include "chip/memories.h"
#include "isa/injected.h"

#include <array>
#include <limits>
#include <vector>

namespace tlasim::sim {

/// On the 910B a copy between cores lands only when its receiver has waited for a flag. This reads
/// the records of the pipe buffer, and finds what relies on the data being there any sooner.
class HandOverRules {
public:
  HandOverRules(const isa::Kernel &kernel, const Memories &memories, int clusters,
                FindingLog &findings)
      : kernel(kernel), memories(memories), findings(findings),
        records(static_cast<size_t>(clusters) * kCoresPerCluster), underWay(records.size()) {}

  void dispatched(const Operation &operation);
  void started(const Operation &operation, const Footprint &footprint, const Ordering &order);

private:
  using Record = std::array<int64_t, isa::kRecordBytes / sizeof(int64_t)>;

  struct Parcel {
    Box destination;
    HostRuns runs;
    isa::Address staged;
    Happening copy;
    bool isAnnounced = false;
    /// The place of the fetch in its receiver's program, once that has got so far.
    int64_t fetch = std::numeric_limits<int64_t>::max();
  };

  void store(const Operation &operation);
  void send(const Record &record, const Operation &operation);
  void add(CoreId receiver, const Box &destination, isa::Address staged, const Operation &copy);
  void report(const Parcel &parcel, const Operation &early, bool isCopy);

  const isa::Kernel &kernel;
  const Memories &memories;
  FindingLog &findings;
  /// By sending core, the one that it is writing.
  std::vector<Record> records;
  /// By receiving core.
  std::vector<std::vector<Parcel>> underWay;
};

} // namespace tlasim::sim
