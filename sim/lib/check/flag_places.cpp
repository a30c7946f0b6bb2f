#include "check/flag_places.h"

#include "check/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace tlasim::sim {

namespace {

/// A loop, or one arm of a branch.
struct Construct {
  isa::LocationId location;
  isa::Opcode opcode;

  bool isLoop() const { return opcode == isa::Opcode::For || opcode == isa::Opcode::Loop; }
  bool operator==(const Construct &) const = default;
};
/// Outermost first.
using Nest = std::vector<Construct>;

Nest nestAround(const isa::Kernel &kernel, const Happening &happening) {
  using enum isa::Opcode;
  const isa::Function *program = kernel.program(happening.occasion.core.kind());
  Nest open, found;
  if (program == nullptr)
    return found;
  for (const isa::Instruction &instruction : program->code) {
    isa::Opcode opcode = instruction.opcode;
    if (opcode == For || opcode == Loop || opcode == If)
      open.push_back({instruction.location, opcode});
    else if (opcode == Else)
      open.back().opcode = Else;
    else if (opcode == End)
      open.pop_back();
    else if (instruction.location == happening.location &&
             isa::infoOf(opcode).unit < isa::Unit::SYNC)
      found = open;
  }
  // What the compiler wraps around one call has that call's line.
  std::erase_if(found, [&](const Construct &construct) {
    return construct.location == happening.location || construct.location == isa::kNoLocation;
  });
  return found;
}

/// The outermost constructs that the two do not share. A cube and a vector program share none, but
/// their loops are taken to run in step.
auto partingOf(const Nest &a, const Nest &b, bool isOneProgram) {
  if (isOneProgram)
    return std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  std::pair parting(a.begin(), b.begin());
  for (;;) {
    auto one = std::ranges::find_if(parting.first, a.end(), &Construct::isLoop);
    auto other = std::ranges::find_if(parting.second, b.end(), &Construct::isLoop);
    if (one == a.end() || other == b.end())
      return parting;
    parting = {one + 1, other + 1};
  }
}

std::string namePlace(const isa::Kernel &kernel, const Construct *construct, int line) {
  // One in a helper is passed by the line that calls the helper.
  if (construct == nullptr || kernel.locations[construct->location].line != line)
    return fmt::format("line {}", line);
  return fmt::format("the {} at line {}", construct->isLoop() ? "loop" : "branch", line);
}

} // namespace

FlagPlaces placeFlag(const isa::Kernel &kernel, const Happening &first, const Happening &second) {
  const Occasion &a = first.occasion, &b = second.occasion;
  bool isOneProgram = a.core.kind() == b.core.kind();
  Nest one = nestAround(kernel, first), other = nestAround(kernel, second);
  auto [oneEnd, otherEnd] = partingOf(one, other, isOneProgram);
  const Construct *setBehind = oneEnd != one.end() ? &*oneEnd : nullptr;
  const Construct *waitBefore = otherEnd != other.end() ? &*otherEnd : nullptr;
  bool areArms =
      setBehind != nullptr && waitBefore != nullptr && setBehind->location == waitBefore->location;
  // Two cores take the two arms at once, so no place outside lies between them.
  if (areArms && a.core != b.core)
    setBehind = waitBefore = nullptr;
  auto [setLine, waitLine] =
      linesOf(kernel, setBehind != nullptr ? setBehind->location : first.location,
              waitBefore != nullptr ? waitBefore->location : second.location);

  int64_t sharedLoops =
      std::min<int64_t>(std::count_if(one.cbegin(), oneEnd, std::mem_fn(&Construct::isLoop)),
                        std::min(a.depth, b.depth));
  bool isCarried =
      std::lexicographical_compare(a.iterations.begin(), a.iterations.begin() + sharedLoops,
                                   b.iterations.begin(), b.iterations.begin() + sharedLoops);
  // An unrolled loop leaves no iterations, but its lines run backwards.
  bool needsPriming = a.core == b.core ? setLine > waitLine || (setLine == waitLine && isCarried)
                                       : isCarried && (!isOneProgram || setLine >= waitLine);
  return {"after " + namePlace(kernel, setBehind, setLine),
          "before " + namePlace(kernel, waitBefore, waitLine),
          needsPriming ? "; set it once before the loop too, and wait once after" : ""};
}

} // namespace tlasim::sim
