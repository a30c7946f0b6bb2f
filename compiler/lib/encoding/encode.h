#pragma once

#include "dialect/ascend.h"
#include "encoding/line_table.h"

namespace tlasim::compiler {

/// Throws CompileError if the result would not be valid.
isa::Kernel encode(ascend::KernelOp kernel, isa::Arch arch, const Sources &sources);

isa::Function encodeFunction(ascend::FunctionOp function, LineTable &lines);

/// Sets the argument's sample from an entry of a tla.kernel's `arguments`.
void readSample(mlir::DictionaryAttr entry, isa::Argument &argument);

} // namespace tlasim::compiler
