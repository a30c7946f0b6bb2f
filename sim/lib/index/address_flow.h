#pragma once

#include "isa/kernel.h"

#include <vector>

namespace tlasim::sim {

/// Whether the scalar operand is an address, or a stride between addresses.
bool isAddressOperand(const isa::OpcodeInfo &info, size_t operand);

/// Whether it has a gather, and Int32 lanes that may be its indices.
bool computesIndexLanes(const isa::Function &function);

/// For each scalar register, whether its value may reach an address, in a callee too.
std::vector<bool> addressRegisters(const isa::Kernel &kernel, const isa::Function &function);

} // namespace tlasim::sim
