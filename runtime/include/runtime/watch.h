#pragma once

#include "isa/probe.h"
#include "runtime/device.h"
#include "traces/watched.h"

#include <filesystem>
#include <string>
#include <vector>

namespace tlasim::runtime {

constexpr double kDefaultWatchMib = 64;
constexpr double kMaxWatchMib = 1 << 16;

/// Watches lines of a launch. The kernel's twin runs on copies of the tensors, so the launch itself
/// keeps its values, cycles and findings.
class Watch {
public:
  /// `lines` are those that the twin was compiled for. Throws InputError.
  Watch(isa::Kernel twin, const std::vector<std::string> &lines, double maxMib);

  /// Runs `launchItself`, and then the twin. If it has written the trace that the options name,
  /// the values are added to it.
  Result around(const models::Chip &chip, const Launch &launch, const sim::Options &options,
                const std::function<Result()> &launchItself);

  traces::Watched watched;

private:
  isa::Kernel twin;
  std::vector<isa::WatchedLine> lines;
  int64_t maxBytes;
};

/// Has the tla-compile beside this program compile the twin. Throws Error if a line has no probe.
isa::Kernel buildTwin(const isa::Kernel &kernel, const std::vector<std::string> &lines);

} // namespace tlasim::runtime
