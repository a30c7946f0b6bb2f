#include "runtime/times.h"

#include <algorithm>

namespace tlasim::runtime {
namespace {

double simulatedBusyUs(const isa::Kernel &kernel, int64_t blockCount, const Result &simulated,
                       const ProfiledTime &measured) {
  auto activity = std::ranges::find_if(simulated.pipes, [&](const PipeActivity &each) {
    return each.core == measured.core && each.pipe == measured.pipe;
  });
  if (activity == simulated.pipes.end() || simulated.cycles == 0)
    return 0;
  bool twoInEachBlock = measured.core == isa::FunctionKind::vector &&
                        kernel.program(isa::FunctionKind::cube) != nullptr;
  int64_t sharers = measured.isPerBlock ? blockCount * (twoInEachBlock ? 2 : 1) : activity->cores;
  return simulated.timeUs * static_cast<double>(activity->busyCycles) /
         static_cast<double>(simulated.cycles) / static_cast<double>(sharers);
}

} // namespace

std::vector<TimeRow> compareTimes(const isa::Kernel &kernel, int64_t blockCount,
                                  const Result &simulated, const Profile &profile) {
  std::vector<TimeRow> rows;
  for (const ProfiledTime &measured : profile.times) {
    if (!measured.pipe) {
      rows.push_back({"kernel", simulated.timeUs, measured.microseconds, measured.file});
      continue;
    }
    double busy = simulatedBusyUs(kernel, blockCount, simulated, measured);
    if (busy > 0 || measured.microseconds > 0)
      rows.push_back({fmt::format("{} {}", nameOf(measured.core), nameOf(*measured.pipe)), busy,
                      measured.microseconds, measured.file});
  }
  return rows;
}

std::string formatTimes(std::span<const TimeRow> rows) {
  std::string text = "time in us    simulated   measured     error  measured by\n";
  for (const TimeRow &row : rows) {
    std::optional<double> error = row.error();
    text += fmt::format("{:<12} {:>10.3f} {:>10.3f} {:>9}  {}\n", row.what, row.simulatedUs,
                        row.measuredUs, error ? fmt::format("{:+.1f}%", 100 * *error) : "-",
                        row.source);
  }
  return text;
}

} // namespace tlasim::runtime
