#include "isa/assembly.h"

#include <fmt/core.h>

namespace tlasim::isa {

std::string formatMemoryMap(const Kernel &kernel) {
  constexpr std::string_view row = "{:<7}{:>9}{:>9}  {:<24}{}\n";
  std::string table = fmt::format(row, "memory", "address", "bytes", "name", "line");
  for (int memory = 0; memory < kMemoryCount; ++memory) {
    for (const Allocation &allocation : kernel.allocations) {
      if (allocation.memory != static_cast<Memory>(memory))
        continue;
      std::string line;
      if (allocation.location != kNoLocation) {
        const Location &location = kernel.locations[allocation.location];
        line = fmt::format("{}:{}", kernel.sources[location.file].path, location.line);
      }
      table += fmt::format(row, nameOf(allocation.memory), allocation.address,
                           allocation.sizedAtLaunch ? "launch" : std::to_string(allocation.bytes),
                           allocation.name + ' ', line);
    }
  }
  return table;
}

} // namespace tlasim::isa
