#pragma once

#include "isa/kernel.h"
#include "mutation.h"

/// Changes to a kernel that follow the instruction table, so that most get past `validate`.
namespace tlasim::fuzz {

/// Its operands are likely, but not sure, to be valid and in bounds.
isa::Instruction inventInstruction(isa::Opcode opcode, const isa::Kernel &kernel,
                                   const isa::Function &function, Random &random);

/// With `staysValid`, so does the kernel.
isa::Kernel mutateKernel(const isa::Kernel &kernel, Mutation &mutation, bool staysValid);

} // namespace tlasim::fuzz
