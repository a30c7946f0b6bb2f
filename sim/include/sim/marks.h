#pragma once

#include "isa/kernel.h"

#include <algorithm>
#include <span>
#include <vector>

namespace tlasim::sim {

/// Goes with a byte or a scalar register. Any but kDefined says that its value comes from on-chip
/// bytes that were never written, and names the instruction that read them. Of two marks the
/// greater goes on.
using Mark = uint8_t;
constexpr Mark kDefined = 0;

/// The undefined operands that an instruction only passes on.
struct OperandMarks {
  Mark mark = kDefined;
  /// A bit for each REST operand that has the mark; the last bit stands for all further ones.
  uint64_t rest = 0;

  static uint64_t bitOf(size_t index) { return uint64_t{1} << std::min<size_t>(index, 63); }
};

/// Whether the instruction only computes lanes from this scalar operand, stores it or prints it.
bool isPlainValue(const isa::OpcodeInfo &info, size_t operand);

class Escapes;

/// The marks of one interpreter's registers. It costs nothing until one of them is undefined.
class ScalarMarks {
public:
  bool isActive() const { return !marks.empty(); }

  /// `log` will learn where the value decides an address or a branch.
  void set(int64_t number, Mark mark, Escapes &log);
  void setParameters(const OperandMarks &arguments, size_t count, Escapes &log);
  /// Comes before each instruction, while active.
  void spread(const isa::Instruction &instruction, std::span<const int64_t> registers);
  /// Of the latest instruction that is neither PURE nor CONTROL.
  const OperandMarks &operands() const { return passedOn; }

private:
  Mark of(const isa::Operand &operand) const;
  Mark resultOf(const isa::Instruction &instruction, std::span<const int64_t> registers) const;

  std::vector<Mark> marks;
  Escapes *escapes = nullptr;
  OperandMarks passedOn;
};

} // namespace tlasim::sim
