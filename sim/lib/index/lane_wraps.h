#pragma once

#include "index/wrap_follower.h"
#include "vector/step_builder.h"

#include <map>

namespace tlasim::sim {

/// Also follows wrapped values through Int32 lanes, to the indices of a gather. Only a lane's own
/// arithmetic passes them on.
class LaneWrapFollower final : public WrapFollower {
public:
  LaneWrapFollower(WrapLog &log, Wraps parameters, StepBuilder &builder, const Machine &machine)
      : WrapFollower(log, std::move(parameters)), builder(builder), machine(machine) {}

  void before(const isa::Instruction &instruction, const Interpreter &interpreter) override;

private:
  static constexpr int64_t kIndexLanes = isa::lanesOf(isa::DType::i32);
  static constexpr size_t kFirstInput = 2;
  using LaneWraps = std::array<std::optional<Wrap>, kIndexLanes>;

  std::optional<Wrap> ofLane(int64_t vector, int64_t lane) const;
  void assign(int64_t vector, std::optional<LaneWraps> wraps);
  void copy(int64_t to, int64_t from);
  /// A quick test of all lanes at once, by the sizes of their numbers.
  bool mayWrap(isa::Opcode form, const isa::Instruction &instruction,
               const Interpreter &interpreter);
  std::optional<LaneWraps> compute(const isa::Instruction &instruction,
                                   const Interpreter &interpreter);

  StepBuilder &builder;
  const Machine &machine;
  /// By the machine's register, for those that have any.
  std::map<int64_t, LaneWraps> vectors;
};

} // namespace tlasim::sim
