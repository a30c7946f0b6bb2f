#pragma once

#include "check/finding_log.h"
#include "isa/command.h"
#include "sim/footprint.h"

/// How findings speak of lines, buffers and flags.
namespace tlasim::sim {

/// The lines of two locations in the innermost function that leads to both.
std::pair<int, int> linesOf(const isa::Kernel &kernel, isa::LocationId earlier,
                            isa::LocationId later);

/// Such as "between lines 3 and 5".
std::string placeBetween(std::pair<int, int> lines);

/// The tensor or allocation that the address belongs to, or else the memory.
std::string bufferAt(const isa::Kernel &kernel, isa::Memory memory, isa::Address address);

/// Fills in the finding's buffer and bytes from the box's first run, and returns them as text.
std::string nameBytes(const Box &box, const isa::Kernel &kernel, traces::Finding &finding);

/// The call that holds an access, with what finds it in a trace.
traces::FindingLocation locateVectorFunction(const FindingLog &log, const Happening &call);

/// Such as " in thread 5 in iteration 2 of the loop at line 9", inside a vector function.
std::string placeInFunction(const isa::Kernel &kernel, const Interpreter &interpreter);

/// Such as "flag 'ready' from MTE2 to V", for a synchronising instruction.
std::string nameOfSync(const isa::Kernel &kernel, const isa::Command &command);

/// Such as "tla.pipes.VECTOR".
std::string pipeInPython(isa::Pipe pipe);

/// Such as "once" or "3 times".
std::string times(int64_t count);

} // namespace tlasim::sim
