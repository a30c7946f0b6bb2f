#pragma once

#include "runtime/device.h"
#include "traces/watched.h"

#include <nlohmann/json_fwd.hpp>

namespace tlasim::runtime {

/// Time, cycles, and how busy each pipe was.
std::string formatReport(const isa::Kernel &kernel, const Launch &launch, const Result &result);

/// What `tla-sim --json` prints.
std::string formatJsonReport(const isa::Kernel &kernel, const Launch &launch, const Result &result,
                             const std::vector<std::string> &notes,
                             const traces::Watched *watched = nullptr);

nlohmann::ordered_json toJson(const PipeActivity &activity);

/// Bytes that are not UTF-8, as a source file may hold, become U+FFFD.
std::string formatJson(const nlohmann::ordered_json &json);

} // namespace tlasim::runtime
