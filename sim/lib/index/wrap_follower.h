#pragma once

#include "sim/interpreter.h"

#include <array>
#include <optional>
#include <vector>

namespace tlasim::sim {

/// Int32 arithmetic that has wrapped, with its inputs as isa::evaluate takes them.
struct Wrap {
  isa::LocationId location = isa::kNoLocation;
  isa::Opcode opcode{};
  std::array<int64_t, 3> inputs{};
};

/// By register or argument, the first wrap that its value comes from.
using Wraps = std::vector<std::optional<Wrap>>;

/// Follows wrapped values through the scalar registers of one interpreter. A comparison and a trip
/// through memory end the trail.
class WrapFollower : public Follower {
public:
  WrapFollower(WrapLog &log, Wraps parameters) : log(log), registers(std::move(parameters)) {}

  void before(const isa::Instruction &instruction, const Interpreter &interpreter) override;

  std::optional<Wrap> of(const isa::Operand &operand) const;

  /// What reaches an address of the latest instruction. In a vector function it is reported at
  /// once.
  std::optional<Wrap> used;

protected:
  WrapLog &log;

private:
  std::optional<Wrap> resultOf(const isa::Instruction &instruction,
                               const Interpreter &interpreter) const;
  void set(const isa::Operand &result, const std::optional<Wrap> &wrap);

  Wraps registers;
};

} // namespace tlasim::sim
