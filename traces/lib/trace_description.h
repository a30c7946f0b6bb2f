#pragma once

#include "traces/trace.h"

#include <nlohmann/json_fwd.hpp>

namespace tlasim::traces {

using Json = nlohmann::ordered_json;

/// Of all cores, or of all events, together. The analysis adds them up without a check.
constexpr int64_t kMostSummedCycles = int64_t{1} << 60;

Json toJson(const RunDescription &run);

/// Throws InputError, with only the cause, unless every index is in range.
RunDescription parseDescription(std::string_view text);

/// Throws InputError for nesting that could overflow the stack, or else the library's exception.
Json parseJson(std::string_view text);

/// Throws InputError, with the field's name, for a fraction or a number beyond 64 signed bits.
int64_t integerOf(const Json &json, const char *name);

/// Bytes that are not UTF-8, as a source file may hold, become U+FFFD.
std::string dump(const Json &json, int indent = -1);

} // namespace tlasim::traces
