#pragma once

#include "check/access_history.h"
#include "chip/memories.h"

#include <unordered_map>

namespace tlasim::sim {

/// The scalar unit reaches global memory through a cache that no other core or pipe sees. A store
/// writes its whole line back and drops it. A load may keep its line until the block ends.
class CacheRules {
public:
  CacheRules(const isa::Kernel &kernel, std::span<const std::span<std::byte>> tensors, int clusters,
             AccessHistory &global, const AccessHistory::Context &context, FindingLog &findings);

  void startBlock(CoreId core) { cached[core.number()].lines.clear(); }
  /// Any access to global memory, which has just started.
  void add(const AccessRecord &access);

private:
  struct LineStore {
    /// The whole line.
    HostRuns runs;
    AccessRecord store;
  };
  struct Fetch {
    /// What had been written by then.
    std::shared_ptr<const Clock> clock;
    isa::LocationId location;
    Occasion occasion;
  };
  struct Cache {
    std::unordered_map<int64_t, Fetch> lines;
    std::shared_ptr<const Clock> latest;
  };

  HostRuns lineOf(const AccessRecord &access) const;
  void load(const AccessRecord &access);
  void store(const AccessRecord &access);
  void checkSharing(const AccessRecord &old, const AccessRecord &access);
  void reportStale(const AccessRecord &access, const AccessRecord &write, const Fetch &fetch);

  const isa::Kernel &kernel;
  AccessHistory &global;
  const AccessHistory::Context &context;
  FindingLog &findings;
  /// By argument: where the first of the tensors that it overlaps begins, which is on a line.
  std::vector<int64_t> bases;
  /// By core.
  std::vector<Cache> cached;
  /// Each core's latest store to each line.
  RunIndex<LineStore> stores;
};

} // namespace tlasim::sim
