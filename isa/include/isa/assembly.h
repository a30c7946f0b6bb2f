#pragma once

#include "isa/kernel.h"

#include <string>
#include <string_view>

namespace tlasim::isa {

/// Text that assembles to the same kernel.
std::string disassemble(const Kernel &kernel);

/// One instruction of the kernel, without a line break.
std::string formatInstruction(const Kernel &kernel, const Instruction &instruction);

/// The result is valid. Text without a line table becomes its own source, so that findings point
/// into it. Throws Error, whose message starts with `fileName` and the line.
Kernel assemble(std::string_view text, std::string_view fileName);

/// Each memory's allocations by address, as a table that draws their lifetimes.
std::string formatMemoryMap(const Kernel &kernel);

} // namespace tlasim::isa
