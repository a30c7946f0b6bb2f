#pragma once

#include "sim/simulate.h"

namespace tlasim::sim {

/// The first program that has a `grid` instruction, or null.
const isa::Function *programWithGrid(const isa::Kernel &kernel);

/// The extents of that instruction, given a value for each of the kernel's arguments.
/// Throws InputError.
std::array<int64_t, 3> gridOf(const isa::Kernel &kernel, std::span<const ArgumentValue> arguments);

/// How many blocks of the kernel a chip with so many cube cores runs at once.
int64_t residentBlocks(const isa::Kernel &kernel, int64_t cubeCores);

/// Throws InputError unless the blocks of each of the kernel's clusters can be resident together.
void checkResidency(const isa::Kernel &kernel, const models::Chip &chip, int64_t blockCount);

} // namespace tlasim::sim
