#pragma once

#include "values/tag_memory.h"

namespace tlasim::sim {

/// The tags of one interpreter's scalar registers.
class ScalarTags : public Follower {
public:
  ScalarTags(const TagMemory &memory, Births &births, std::vector<Tag> parameters)
      : memory(memory), births(births), registers(std::move(parameters)) {}

  /// For a vector function, whose loads and stores happen at once.
  void before(const isa::Instruction &instruction, const Interpreter &interpreter) override;

  Tag of(const isa::Operand &operand) const;
  void set(int64_t number, Tag tag);

protected:
  /// For an instruction whose unit is PURE or CONTROL.
  void compute(const isa::Instruction &instruction, const Interpreter &interpreter);

  const TagMemory &memory;
  Births &births;

private:
  Tag resultOf(const isa::Instruction &instruction, const Interpreter &interpreter);

  std::vector<Tag> registers;
};

/// Zero for an element out of bounds.
Tag tagOfElement(const TagMemory &memory, isa::DType type, isa::Memory where, isa::Address address);
/// A value without a tag may be a constant.
void tagStore(const isa::op::Store &store, Tag value, const TagMemory &memory, Births &births);

} // namespace tlasim::sim
