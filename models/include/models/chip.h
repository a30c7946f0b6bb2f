#pragma once

#include "isa/types.h"

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tlasim::models {

/// One part, as its data file describes it.
struct Chip {
  std::string name;
  isa::Arch arch{};
  /// Each has one cube core and two vector cores.
  int clusters = 0;
  double clockMhz = 0;
  /// By isa::Memory; zero for global memory.
  std::array<int64_t, isa::kMemoryCount> memoryBytes{};
  /// The top of UB that the vendor's runtime, and the stack of vector functions, keep by default.
  int64_t ubRuntimeReserve = 0;
  int64_t ubStackReserve = 0;
  /// What a kernel with SIMT functions must leave of UB, to serve as their data cache.
  int64_t ubSimtReserve = 0;

  int64_t capacity(isa::Memory memory) const { return memoryBytes[static_cast<size_t>(memory)]; }
};

/// A built-in part by name, or a chip file. Throws InputError.
Chip loadChip(const std::string &nameOrPath);

const Chip &defaultChip(isa::Arch arch);

std::vector<std::string> builtInChipNames();

} // namespace tlasim::models
