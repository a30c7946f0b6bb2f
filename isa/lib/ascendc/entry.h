#pragma once

#include "isa/ascendc.h"

namespace tlasim::isa::ascendc {

/// What `arg` reads, as an expression inside the entry.
std::string argumentValue(const Kernel &kernel, int64_t argument, ArgumentField field,
                          int64_t index);

/// The statements that lay out PyPTO's arguments in the workspace and call `kernel_entry`.
std::string callOfNativeProgram(const Kernel &kernel, const NativeCode &program);

bool isMixed(const Kernel &kernel);

} // namespace tlasim::isa::ascendc
