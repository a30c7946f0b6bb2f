#pragma once

#include "isa/kernel.h"

#include <vector>

namespace tlasim::sim {

using OperandTest = bool (*)(const isa::Function &, const isa::OpcodeInfo &, size_t operand);

/// For each scalar register, whether its value may reach an operand that counts, in a callee too.
std::vector<bool> registersReaching(const isa::Kernel &kernel, const isa::Function &function,
                                    OperandTest counts);

/// For each scalar register, whether its value may reach an address, a length or a branch.
std::vector<bool> steeringRegisters(const isa::Kernel &kernel, const isa::Function &function);

} // namespace tlasim::sim
