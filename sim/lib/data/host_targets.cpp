#include "sim/host_targets.h"

#include "data/highway_targets.h"
#include "support/error.h"

#include <hwy/targets.h>

namespace tlasim::sim {
namespace {

/// As they were before any was chosen.
const std::vector<int64_t> &usableTargets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

} // namespace

std::vector<std::string> hostTargets() {
  std::vector<std::string> names;
  for (int64_t target : usableTargets())
    names.emplace_back(hwy::TargetName(target));
  return names;
}

void useHostTarget(const std::string &name) {
  int64_t chosen = 0;
  for (int64_t target : usableTargets())
    chosen = name == hwy::TargetName(target) ? target : chosen;
  if (chosen == 0 && !name.empty())
    throw InputError("this host has no target '{}'", name);
  hwy::SetSupportedTargetsForTest(chosen);
}

} // namespace tlasim::sim
