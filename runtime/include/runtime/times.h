#pragma once

#include "runtime/device.h"

#include <nlohmann/json_fwd.hpp>

#include <optional>

/// Predicted times beside measured ones.
namespace tlasim::runtime {

/// One figure of the vendor's profiler.
struct ProfiledTime {
  /// Without a pipe it is the time of the whole kernel.
  std::optional<isa::Pipe> pipe;
  isa::FunctionKind core{};
  double microseconds = 0;
  /// It is the mean over blocks, and not over cores.
  bool isPerBlock = false;
  std::string file;
};

struct Profile {
  std::vector<ProfiledTime> times;
  std::vector<std::string> notes;
};

/// Reads the profiler's CSV files, or the folders that hold them. Throws InputError.
Profile readProfile(std::span<const std::string> paths, const isa::Kernel &kernel,
                    int64_t blockCount);

struct TimeRow {
  /// "kernel", or such as "cube MTE2".
  std::string what;
  double simulatedUs = 0, measuredUs = 0;
  std::string source;

  /// As a share of the measured time.
  std::optional<double> error() const {
    return measuredUs > 0 ? std::optional(simulatedUs / measuredUs - 1) : std::nullopt;
  }
};

/// Leaves out a pipe that is idle on both sides.
std::vector<TimeRow> compareTimes(const isa::Kernel &kernel, int64_t blockCount,
                                  const Result &simulated, const Profile &profile);

std::string formatTimes(std::span<const TimeRow> rows);
nlohmann::ordered_json toJson(std::span<const TimeRow> rows);

} // namespace tlasim::runtime
