#include "budget/loop_watch.h"

#include "budget/foresight.h"

#include <bit>
#include <cmath>

namespace tlasim::sim {
namespace {

using ActiveLoop = Interpreter::ActiveLoop;

constexpr int64_t kRoundsOfLongLoop = 16384, kInstructionsPerOpenEndedDispatch = 500;

const isa::Instruction &headerOf(const Interpreter &interpreter, const ActiveLoop &loop) {
  return interpreter.function().code[loop.header];
}

bool isCounted(const ActiveLoop &loop) { return loop.step != 0; }

} // namespace

void LoopWatch::check(const Interpreter &interpreter) {
  if (*poll)
    (*poll)();
  charge(interpreter);
  // Ever more rarely, since it takes time in proportion to the loops' bodies.
  if (std::has_single_bit(++checks))
    foresee(interpreter);
}

void LoopWatch::foresee(const Interpreter &interpreter) const {
  for (const ActiveLoop &loop : interpreter.loops()) {
    double rounds = tripCount(loop.index, loop.stop, loop.step) - 1;
    double needed = rounds > 0 ? rounds * leastPerRound(interpreter, loop.header) : 0;
    if (needed > static_cast<double>(budget->left()))
      throw budget->tooSmallFor(headerOf(interpreter, loop).location, needed);
  }
}

// Brent's search for a cycle: the sighting is renewed each time that the rounds have doubled.
void LoopWatch::look(const Interpreter &interpreter) {
  const ActiveLoop &loop = interpreter.loops().back();
  size_t depth = interpreter.loops().size() - 1;
  const ExitSlice &slice = budget->sliceOf(interpreter, depth);
  sightings.resize(std::max(sightings.size(), depth + 1));
  Sighting &seen = sightings[depth];
  auto valueOf = [&](int64_t number) { return interpreter.valueOf(isa::Operand::reg(number)); };
  isa::LocationId location = headerOf(interpreter, loop).location;

  bool isFirstLook = loop.iteration == kRoundsPerLook;
  if (!isFirstLook && std::ranges::equal(seen.values, slice.registers, {}, {}, valueOf)) {
    if (!slice.readsMemory)
      throw Fault(traces::FindingKind::endless,
                  "this loop never ends: the values that its condition depends on only repeat",
                  location);
    seen.last = loop.iteration;
  } else if (isFirstLook || loop.iteration >= 2 * seen.last) {
    seen.values.resize(slice.registers.size());
    std::ranges::transform(slice.registers, seen.values.begin(), valueOf);
    seen.first = seen.last = loop.iteration;
  }

  if (loop.iteration < kBackEdgesPerCheck / 4 ||
      !std::has_single_bit(static_cast<uint64_t>(loop.iteration)))
    return;
  double rounds = leastRoundsLeft(interpreter, slice);
  if (std::isinf(rounds))
    throw Fault(traces::FindingKind::endless,
                "this loop never ends: its counter never meets its bound", location);
  double needed = rounds > 0 ? rounds * leastPerRound(interpreter, loop.header) : 0;
  if (needed > static_cast<double>(budget->left()))
    throw budget->tooSmallFor(location, needed);
  if (rounds == 0 && loop.iteration >= kRoundsOfLongLoop)
    openEndedDepth = std::min(depth, openEndedDepth.value_or(depth));
}

void LoopWatch::surcharge(const Interpreter &interpreter) {
  size_t depth = openEndedDepth.value_or(0);
  std::span loops = interpreter.loops();
  if (depth >= loops.size() || isCounted(loops[depth]) ||
      loops[depth].iteration < kRoundsOfLongLoop)
    return openEndedDepth.reset();
  // A wait may last for as long as other cores work.
  if (sightings[depth].last == sightings[depth].first)
    budget->spend(kInstructionsPerOpenEndedDispatch - 1);
}

Wait LoopWatch::wait(const Interpreter &interpreter) const {
  std::span loops = interpreter.loops();
  Wait longest;
  for (size_t depth = 0; depth < std::min(loops.size(), sightings.size()); ++depth) {
    // Before its first look, the sighting at a loop's depth is an earlier loop's.
    bool isSighted = !isCounted(loops[depth]) && loops[depth].iteration >= kRoundsPerLook;
    if (int64_t rounds = sightings[depth].last - sightings[depth].first;
        isSighted && rounds > longest.rounds)
      longest = {rounds, headerOf(interpreter, loops[depth]).location};
  }
  return longest;
}

void LoopWatch::failExhausted(const Interpreter &interpreter, isa::LocationId location) const {
  if (interpreter.loops().empty())
    throw budget->exhausted(location);
  // Only a `loop` can be endless, and one that has not gone round holds the culprit at most.
  const ActiveLoop &culprit =
      *std::ranges::max_element(interpreter.loops(), {}, [](const ActiveLoop &loop) {
        return std::pair(!isCounted(loop) && loop.iteration > 0, loop.iteration);
      });
  throw budget->exhausted(headerOf(interpreter, culprit).location, culprit.iteration);
}

} // namespace tlasim::sim
