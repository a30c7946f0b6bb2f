#include "runtime/device.h"

#include <algorithm>

namespace tlasim::runtime {

bool Result::hasErrors() const {
  return std::ranges::count(findings, traces::Severity::error, &traces::Finding::severity) > 0;
}

void Result::makeWarningsErrors() {
  for (traces::Finding &finding : findings)
    finding.severity = traces::Severity::error;
}

} // namespace tlasim::runtime
