#include "vector/step_builder.h"

#include "isa/command.h"

namespace tlasim::sim {

RegisterId StepBuilder::maskId(int64_t operand) {
  return operand == isa::kAllLanes ? kAllLanesMask : kFirstMask + operand;
}

StepBuilder::StepBuilder(const isa::Function &function, const Machine *machine,
                         RegisterMarks *marks)
    : marks(marks), machine(machine), contents(registerCount(function)) {
  set(kAllLanesMask, LaneMask::all());
}

void StepBuilder::add(const Step &step, Spread spread) {
  if (machine == nullptr || marks != nullptr) {
    spread.location = reader;
    spread.owner = owner;
    spread.concerns = RegisterMarks::concernsOf(step, spread);
  }
  if (machine == nullptr) {
    steps.push_back(step);
    return spreads.push_back(spread);
  }
  if (marks != nullptr)
    marks->spread(step, spread);
  if (runner)
    return runner(step, spread);
  step.run(step, *machine);
}

void StepBuilder::readFrom(isa::LocationId location, isa::Address address) {
  reader = location;
  owner = static_cast<int16_t>(address.owner());
}

RegisterId StepBuilder::splat(int64_t value, int width, bool isArgument) {
  Splat wanted{value, width, isArgument, scalarMark};
  size_t index = std::ranges::find(splats, wanted) - splats.begin();
  if (index < kSplats)
    return kFirstSplat + index;
  index = oldestSplat++ % kSplats;
  splats[index] = wanted;
  RegisterId id = kFirstSplat + index;
  move(isArgument ? Move::SplatArgument : Move::Splat, width, {.dst = id, .immediate = value},
       scalarMark);
  return id;
}

std::optional<LaneMask> StepBuilder::read(RegisterId id) const {
  if (contents[id].isKnown)
    return contents[id].value;
  if (machine == nullptr)
    return std::nullopt;
  LaneMask mask;
  packMask(reinterpret_cast<std::byte *>(mask.words.data()), (*machine)[id]);
  return mask;
}

void StepBuilder::set(RegisterId id, const LaneMask &value) {
  if (!contents[id].isKnown || contents[id].value != value)
    contents[id] = {.value = value};
}

void StepBuilder::copy(RegisterId dst, RegisterId src) {
  if (contents[src].isKnown)
    set(dst, contents[src].value);
  else if (dst != src)
    move(Move::Copy, 1, {.dst = result(dst), .a = src});
}

void StepBuilder::putInPlace(RegisterId id) {
  contents[id].inPlace = true;
  const LaneMask::Words &words = contents[id].value.words;
  if (std::ranges::count(words, words[0]) == std::ssize(words) &&
      words[0] == std::rotl(words[0], 8))
    return move(Move::Splat, 8, {.dst = id, .immediate = spreadBits(words[0])});
  for (RegisterId quarter = 0; quarter < std::tuple_size_v<LaneMask::Words>; ++quarter)
    move(Move::MaskQuarter, 1,
         {.dst = id, .c = quarter, .immediate = static_cast<int64_t>(words[quarter])});
}

} // namespace tlasim::sim
