#pragma once

#include "traces/finding.h"

#include <nlohmann/json_fwd.hpp>

namespace tlasim::traces {

/// A finding as `--json` reports it.
nlohmann::ordered_json toJson(const Finding &finding);
nlohmann::ordered_json toJson(const FindingLocation &location);

} // namespace tlasim::traces
