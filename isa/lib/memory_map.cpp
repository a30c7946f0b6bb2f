#include "isa/assembly.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace tlasim::isa {
namespace {

constexpr int64_t kMostChartColumns = 32;

std::string placeOf(const Kernel &kernel, LocationId id) {
  if (id == kNoLocation)
    return {};
  const Location &location = kernel.locations[id];
  return fmt::format("{}:{}", kernel.sources[location.file].path, location.line);
}

/// Such as "|..###...|", for a program of so many steps.
std::string chartOf(const Allocation &allocation, int64_t steps) {
  int64_t columns = std::min(steps, kMostChartColumns);
  std::string chart(columns, '.');
  if (allocation.firstStep > 0)
    std::fill(chart.begin() + (allocation.firstStep - 1) * columns / steps,
              chart.begin() + (allocation.lastStep - 1) * columns / steps + 1, '#');
  return steps > 0 ? "|" + chart + "|" : "";
}

std::string sharersOf(const std::vector<Allocation> &all, const Allocation &allocation) {
  std::string names;
  for (const Allocation &other : all)
    if (&other != &allocation && other.memory == allocation.memory && other.firstStep > 0 &&
        allocation.firstStep > 0 && other.address < allocation.address + allocation.bytes &&
        allocation.address < other.address + other.bytes)
      names += (names.empty() ? "  shares bytes with " : ", ") + other.name;
  return names;
}

} // namespace

std::string formatMemoryMap(const Kernel &kernel) {
  // UB counts the steps of the vector program, and the other memories those of the cube program.
  std::array<int64_t, 2> steps{};
  auto stepsOf = [&](const Allocation &allocation) -> int64_t & {
    return steps[allocation.memory == Memory::ub ? 1 : 0];
  };
  for (const Allocation &allocation : kernel.allocations)
    stepsOf(allocation) = std::max<int64_t>(stepsOf(allocation), allocation.lastStep);
  int64_t width = std::clamp<int64_t>(std::max(steps[0], steps[1]) + 2, 8, kMostChartColumns + 2);

  constexpr std::string_view row = "{0:<7}{1:>9}{2:>9}  {3:<24}{4:<10}{5:<{6}}  {7}\n";
  std::string table =
      fmt::format(row, "memory", "address", "bytes", "name", "steps", "lifetime", width, "line");
  std::vector<Allocation> sorted = kernel.allocations;
  std::ranges::sort(sorted, {}, [](const Allocation &allocation) {
    return std::tuple(allocation.memory, allocation.address, allocation.firstStep, allocation.name);
  });
  for (const Allocation &allocation : sorted)
    table += fmt::format(row, nameOf(allocation.memory), allocation.address,
                         allocation.sizedAtLaunch ? "launch" : std::to_string(allocation.bytes),
                         allocation.name + ' ',
                         allocation.firstStep > 0
                             ? fmt::format("{}-{} ", allocation.firstStep, allocation.lastStep)
                             : "-",
                         chartOf(allocation, stepsOf(allocation)), width,
                         placeOf(kernel, allocation.location) + sharersOf(sorted, allocation));
  return table;
}

} // namespace tlasim::isa
