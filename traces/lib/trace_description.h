#pragma once

#include "traces/trace.h"

#include <nlohmann/json_fwd.hpp>

namespace tlasim::traces {

using Json = nlohmann::ordered_json;

Json toJson(const RunDescription &run);

/// Throws InputError, with only the cause, unless every index is in range.
RunDescription parseDescription(std::string_view text);

/// Bytes that are not UTF-8, as a source file may hold, become U+FFFD.
std::string dump(const Json &json, int indent = -1);

} // namespace tlasim::traces
