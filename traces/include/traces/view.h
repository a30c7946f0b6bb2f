#pragma once

#include "traces/trace.h"
#include "traces/watched.h"

#include <optional>
#include <span>

/// What can be made of traces. Where there are two, the first is before and the second after.
namespace tlasim::traces {

/// The part of a run to draw or export. The analysis always covers all of it.
struct Selection {
  /// Such as "0-3,aiv9": clusters by number, or cores by name.
  std::optional<std::string> cores;
  /// Such as "10:25.5", in microseconds.
  std::optional<std::string> time;
};

std::string formatAnalysis(std::span<const Trace> traces);
std::string formatJsonAnalysis(std::span<const Trace> traces);

constexpr int64_t kMaxPageEvents = 1'500'000;

struct Page {
  std::string html;
  /// One for each trace that had to be cut to `maxEvents`.
  std::vector<std::string> notes;
};

/// `watched` is empty, or has the values of each trace.
Page makePage(std::span<const Trace> traces, const Selection &selection,
              int64_t maxEvents = kMaxPageEvents, std::span<const Watched> watched = {});

void writePerfetto(const std::filesystem::path &file, const Trace &trace,
                   const Selection &selection);
/// The folder must be new or empty.
void writeMsprof(const std::filesystem::path &folder, const Trace &trace,
                 const Selection &selection);

} // namespace tlasim::traces
