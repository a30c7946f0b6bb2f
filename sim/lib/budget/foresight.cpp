#include "budget/foresight.h"

#include "isa/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <set>

namespace tlasim::sim {

using isa::Opcode;

namespace {

using Wide = __int128;
constexpr double kNever = std::numeric_limits<double>::infinity();
// The operands of `cmp`.
constexpr size_t kType = 1, kTest = 2, kLeft = 3, kRight = 4;

/// The one comparison of a slice that otherwise only moves, adds and subtracts in its type.
const isa::Instruction *testOfCounters(const isa::Function &function, const ExitSlice &slice) {
  std::vector<const isa::Instruction *> control;
  std::set<int64_t> types;
  for (uint32_t at : slice.instructions) {
    const isa::Instruction &instruction = function.code[at];
    if (instruction.opcode == Opcode::Add || instruction.opcode == Opcode::Sub)
      types.insert(instruction.operands[kType].value);
    else if (instruction.opcode != Opcode::Mov)
      control.push_back(&instruction);
  }
  if (control.size() != 2 || control[0]->opcode != Opcode::Cmp ||
      control[1]->opcode != Opcode::While || control[1]->operands[0] != control[0]->operands[0])
    return nullptr;
  const isa::Instruction *test = control[0];
  types.insert(test->operands[kType].value);
  int64_t mentionsOfResult = 0;
  for (uint32_t at : slice.instructions)
    mentionsOfResult += std::ranges::count(function.code[at].operands, test->operands[0]);
  bool isInteger = !isa::isFloat(static_cast<isa::DType>(*types.begin()));
  return types.size() == 1 && isInteger && mentionsOfResult == 2 ? test : nullptr;
}

/// One side of the comparison in the next round, and its change in each after that.
struct Counter {
  Wide value, step;
};

/// The slice is linear, so steps that are equal twice stay equal.
std::optional<std::array<Counter, 2>>
findCounters(const Interpreter &interpreter, const ExitSlice &slice, const isa::Instruction &test) {
  auto type = static_cast<isa::DType>(test.operands[kType].value);
  std::map<int64_t, int64_t> registers;
  for (int64_t number : slice.registers)
    if (number != test.operands[0].value)
      registers[number] = interpreter.valueOf(isa::Operand::reg(number));
  auto read = [&](const isa::Operand &operand) -> uint64_t {
    bool isOwn = operand.isRegister && registers.contains(operand.value);
    return isOwn ? registers[operand.value] : interpreter.valueOf(operand);
  };
  std::array<std::map<int64_t, int64_t>, 2> steps;
  std::array<std::array<uint64_t, 2>, 2> compared{};
  for (size_t round = 0; round < steps.size(); ++round) {
    steps[round] = registers;
    for (uint32_t at : slice.instructions) {
      const auto &[opcode, operands, location] = interpreter.function().code[at];
      if (opcode == Opcode::Cmp)
        compared[round] = {read(operands[kLeft]), read(operands[kRight])};
      else if (opcode != Opcode::While)
        registers[operands[0].value] =
            isa::toRegister(type, opcode == Opcode::Mov   ? read(operands[1])
                                  : opcode == Opcode::Add ? read(operands[2]) + read(operands[3])
                                                          : read(operands[2]) - read(operands[3]));
    }
    for (auto &[number, before] : steps[round])
      before = isa::toRegister(type, static_cast<uint64_t>(registers[number]) - before);
  }
  if (steps[0] != steps[1])
    return std::nullopt;
  int unused = 64 - isa::bitsOf(type);
  auto counter = [&](size_t side) {
    int64_t value = isa::toRegister(type, compared[0][side]);
    return Counter{isa::isSigned(type) ? Wide{value} : Wide{static_cast<uint64_t>(value)},
                   static_cast<int64_t>((compared[1][side] - compared[0][side]) << unused) >>
                       unused};
  };
  return std::array{counter(0), counter(1)};
}

/// The least k for which gap + k * step is zero in so many bits.
double roundsUntilEqual(uint64_t gap, uint64_t step, int bits) {
  int twos = std::min(std::countr_zero(step), bits);
  if (std::countr_zero(gap) < twos)
    return kNever;
  if (twos == bits)
    return 0;
  uint64_t odd = step >> twos, inverse = odd;
  while (odd * inverse != 1) // Newton's method
    inverse *= 2 - odd * inverse;
  int unused = 64 - (bits - twos);
  return static_cast<double>((-gap >> twos) * inverse << unused >> unused);
}

double roundsWithin(const Counter &counter, Wide lowest, Wide highest) {
  if (counter.step == 0)
    return kNever;
  Wide rounds = ((counter.step > 0 ? highest : lowest) - counter.value) / counter.step;
  return static_cast<double>(rounds);
}

} // namespace

double tripCount(int64_t start, int64_t stop, int64_t step) {
  if (step == 0)
    return 0;
  Wide trips = (Wide{stop} - start + step + (step > 0 ? -1 : 1)) / step;
  return static_cast<double>(std::max<Wide>(trips, 0));
}

double leastPerRound(const Interpreter &interpreter, uint32_t header) {
  // Keeps products finite.
  constexpr double kMostRepeats = 1e100;
  std::span body = std::span(interpreter.function().code)
                       .subspan(header + 1, endOfLoop(interpreter.function(), header) - header);
  std::set<int64_t> written;
  for (const isa::Instruction &instruction : body)
    if (std::optional<int64_t> result = scalarResultOf(instruction))
      written.insert(*result);
  auto tripsOf = [&](std::span<const isa::Operand> bounds) {
    bool varies = std::ranges::any_of(bounds, [&](const isa::Operand &bound) {
      return bound.isRegister && written.contains(bound.value);
    });
    return varies ? 0
                  : tripCount(interpreter.valueOf(bounds[0]), interpreter.valueOf(bounds[1]),
                              interpreter.valueOf(bounds[2]));
  };
  double total = 0;
  std::vector<double> repeats{1};
  for (const isa::Instruction &instruction : body) {
    total += repeats.back();
    if (instruction.opcode == Opcode::For)
      repeats.push_back(std::min(
          repeats.back() * tripsOf(std::span(instruction.operands).subspan(1)), kMostRepeats));
    else if (instruction.opcode == Opcode::If || instruction.opcode == Opcode::Loop)
      repeats.push_back(0);
    else if (instruction.opcode == Opcode::End)
      repeats.pop_back();
  }
  return total;
}

double leastRoundsLeft(const Interpreter &interpreter, const ExitSlice &slice) {
  const isa::Instruction *test = testOfCounters(interpreter.function(), slice);
  auto counters = test != nullptr ? findCounters(interpreter, slice, *test) : std::nullopt;
  if (!counters)
    return 0;
  auto [left, right] = *counters;
  auto type = static_cast<isa::DType>(test->operands[kType].value);
  int bits = isa::bitsOf(type);
  std::array<int64_t, 4> inputs{test->operands[kType].value, test->operands[kTest].value,
                                static_cast<int64_t>(left.value),
                                static_cast<int64_t>(right.value)};
  if (type == isa::DType::i1 || isa::evaluate(Opcode::Cmp, inputs.data()) == 0)
    return 0;
  Counter gap{left.value - right.value, left.step - right.step};
  if (static_cast<isa::Comparison>(inputs[1]) == isa::Comparison::ne)
    return roundsUntilEqual(static_cast<uint64_t>(gap.value), static_cast<uint64_t>(gap.step),
                            bits);
  // The test holds until the counters meet, or one of them wraps round.
  Wide lowest = isa::isSigned(type) ? -(Wide{1} << (bits - 1)) : 0;
  Wide highest = lowest + (Wide{1} << bits) - 1;
  bool diverge = gap.value != 0 && (gap.value > 0) == (gap.step > 0);
  return std::min({roundsWithin(left, lowest, highest), roundsWithin(right, lowest, highest),
                   diverge ? kNever : roundsWithin(gap, 0, 0)});
}

} // namespace tlasim::sim
