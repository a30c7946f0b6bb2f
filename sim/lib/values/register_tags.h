#pragma once

#include "values/lane_tags.h"
#include "values/scalar_tags.h"
#include "vector/step_builder.h"

namespace tlasim::sim {

/// The tags of the scalars and vector registers during one SIMD call, whose steps it runs.
class RegisterTags final : public ScalarTags {
public:
  RegisterTags(const TagMemory &memory, Births &births, std::vector<Tag> parameters,
               const isa::Function &function, StepBuilder &builder, const Machine &machine);

  void before(const isa::Instruction &instruction, const Interpreter &interpreter) override;

private:
  TagPointer tagsOf(RegisterId id) const;
  void run(const Step &step, const Spread &how);
  void move(Step step, Move move);
  void fill(const Step &step);
  void gather(const isa::op::VGather &in);
  void reduce(const Step &step, const Spread &how);
  void cast(const Step &step);

  StepBuilder &builder;
  const Machine &values;
  /// The register after those of the function, which holds a mask's value during a step.
  RegisterId spare;
  std::vector<Register> registers;
  std::array<Machine, kTagPlanes> planes{};

  // Of the instruction at hand.
  isa::Command command;
  /// The tag of the scalar that it puts in lanes or stores, if it has such an operand.
  std::optional<Tag> scalar;
  TaggedLanes a, b;
};

} // namespace tlasim::sim
