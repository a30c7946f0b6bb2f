#include "index/outside_tile.h"

#include <algorithm>
#include <utility>

namespace tlasim::sim {

using isa::Opcode;

class OutsideTileFinder::Search {
public:
  Search(const OutsideTileFinder &finder, const Interpreter &interpreter)
      : finder(finder), interpreter(interpreter) {}

  std::optional<OutsideTile> from(const isa::Operand &count) {
    const isa::Instruction *step = definitionOf(count);
    if (step == nullptr)
      return std::nullopt;
    const isa::Operand &a = step->operands[kA], &b = step->operands[kB];
    switch (step->opcode) {
    case Opcode::Min:
      return fromMinimum(*step);
    case Opcode::Div: // with Add and Mul, it turns elements into bytes and fractals
    case Opcode::Max:
      return from(a);
    case Opcode::Add:
    case Opcode::Mul: {
      const isa::Operand &lesser = valueOf(a) <= valueOf(b) ? a : b;
      return valueOf(lesser) < 1 ? from(lesser) : std::nullopt;
    }
    default:
      return std::nullopt;
    }
  }

private:
  static constexpr size_t kType = 1, kA = 2, kB = 3;
  /// Loops can carry a value round and round.
  static constexpr int kMaxSteps = 64;

  int64_t valueOf(const isa::Operand &operand) const { return interpreter.valueOf(operand); }

  /// The 64-bit arithmetic on two operands that made the value, through any moves and choices.
  const isa::Instruction *definitionOf(const isa::Operand &operand) {
    if (!operand.isRegister)
      return nullptr;
    for (const isa::Instruction *step : finder.definitions[operand.value]) {
      const std::vector<isa::Operand> &operands = step->operands;
      if (++steps > kMaxSteps)
        return nullptr;
      if (step->opcode >= Opcode::Add && step->opcode <= Opcode::Max &&
          static_cast<isa::DType>(operands[kType].value) == isa::DType::i64)
        return step;
      if (step->opcode != Opcode::Mov && step->opcode != Opcode::Select)
        continue;
      const isa::Operand &source =
          operands[step->opcode == Opcode::Mov ? 1 : (valueOf(operands[1]) != 0 ? 2 : 3)];
      if (valueOf(source) == valueOf(operand))
        if (const isa::Instruction *earlier = definitionOf(source))
          return earlier;
    }
    return nullptr;
  }

  std::optional<OutsideTile> fromMinimum(const isa::Instruction &minimum) {
    const isa::Operand &left = minimum.operands[kA], &wanted = minimum.operands[kB];
    if (valueOf(wanted) == 0 || valueOf(left) > 0)
      return valueOf(wanted) < 1 ? from(wanted) : std::nullopt;
    const isa::Instruction *difference = definitionOf(left);
    if (difference == nullptr || difference->opcode != Opcode::Sub)
      return from(left);
    const isa::Operand &room = difference->operands[kA], &start = difference->operands[kB];
    if (valueOf(room) < 1)
      return from(room);
    OutsideTile tile{minimum.location, 0, valueOf(room)};
    if (__builtin_sub_overflow(tile.room, valueOf(left), &tile.start))
      return std::nullopt;

    // The parts of a tile that the tensor's edge has cut short may well be empty.
    if (const isa::Instruction *outer = definitionOf(room);
        outer != nullptr && outer->opcode == Opcode::Min &&
        tile.start < valueOf(outer->operands[kB]))
      return std::nullopt;
    // So may the second vector core's share, if the first one's has taken all.
    if (interpreter.place().subBlock == 1 && start.isRegister &&
        finder.dependsOnSubBlock[start.value] &&
        (valueOf(wanted) < 0 || tile.start - valueOf(wanted) < tile.room))
      return std::nullopt;
    return tile;
  }

  const OutsideTileFinder &finder;
  const Interpreter &interpreter;
  int steps = 0;
};

OutsideTileFinder::OutsideTileFinder(const isa::Function &program)
    : definitions(program.scalarRegisters), dependsOnSubBlock(program.scalarRegisters) {
  std::vector<const isa::Instruction *> steps;
  for (const isa::Instruction &instruction : program.code)
    if (instruction.opcode == Opcode::For ||
        isa::infoOf(instruction.opcode).unit == isa::Unit::PURE) {
      definitions[instruction.operands[0].value].push_back(&instruction);
      steps.push_back(&instruction);
    }
  auto depends = [&](const isa::Operand &input) {
    return input.isRegister && dependsOnSubBlock[input.value];
  };
  for (bool hasGrown = true; std::exchange(hasGrown, false);)
    for (const isa::Instruction *step : steps)
      if (!depends(step->operands[0]) &&
          (step->opcode == Opcode::SubBlockIdx || std::ranges::any_of(step->operands, depends)))
        dependsOnSubBlock[step->operands[0].value] = hasGrown = true;
}

std::optional<OutsideTile> OutsideTileFinder::find(const isa::Operand &count,
                                                   const Interpreter &interpreter) const {
  return Search(*this, interpreter).from(count);
}

} // namespace tlasim::sim
