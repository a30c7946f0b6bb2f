#pragma once

#include "isa/ascendc.h"

namespace tlasim::isa::ascendc {

/// What `arg` reads, as an expression inside the entry.
std::string argumentValue(const Kernel &kernel, int64_t argument, ArgumentField field,
                          int64_t index);

/// The statements that lay out PyPTO's arguments in the workspace and call `kernel_entry`.
std::string callOfNativeProgram(const Kernel &kernel, const NativeCode &program);

bool isMixed(const Kernel &kernel);

/// `__global__`, with the kinds of core that the entry runs on and how they are started.
std::string entryQualifiers(const Kernel &kernel);
/// What every core runs first.
std::string entryPrologue(const Kernel &kernel);

} // namespace tlasim::isa::ascendc
