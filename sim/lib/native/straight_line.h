#pragma once

#include "isa/command.h"
#include "isa/kernel.h"

namespace tlasim::sim {

/// The instructions that one call of a hand-written SIMD function issued, over numbered values.
/// Scalar operands are kept apart, so that calls which differ only in them share a function.
class StraightLine {
public:
  /// Takes tlasim_host::Operands, and gives the number of the first result. Throws Fault.
  int64_t add(isa::Opcode opcode, const int64_t *operands, isa::LocationId location);

  /// Equal for calls that share a function.
  const std::vector<int64_t> &shape() const { return words; }
  const std::vector<int64_t> &arguments() const { return scalars; }
  /// With each value in a register, or on the stack while there are too few.
  isa::Function toFunction(const std::string &name) const;

private:
  int64_t valueFor(const isa::OperandInfo &info, int64_t value, isa::LocationId location);

  /// For each instruction: its opcode, its location, and its operands other than scalars.
  std::vector<int64_t> words;
  std::vector<int64_t> scalars;
  /// By value; the first is none.
  std::vector<isa::RegisterFile> files{isa::RegisterFile::Scalar};
};

} // namespace tlasim::sim
