#include "vector/step_builder.h"

#include "isa/command.h"

namespace tlasim::sim {

RegisterId StepBuilder::maskId(int64_t operand) {
  return operand == isa::kAllLanes ? kAllLanesMask : kFirstMask + operand;
}

StepBuilder::StepBuilder(const isa::Function &function, const Machine *machine)
    : machine(machine), contents(registerCount(function)) {
  set(kAllLanesMask, LaneMask::all());
}

RegisterId StepBuilder::splat(int64_t value, int width, bool isArgument) {
  Splat wanted{value, width, isArgument};
  size_t index = std::ranges::find(splats, wanted) - splats.begin();
  if (index < kSplats)
    return kFirstSplat + index;
  index = oldestSplat++ % kSplats;
  splats[index] = wanted;
  RegisterId id = kFirstSplat + index;
  move(isArgument ? Move::SplatArgument : Move::Splat, width, {.dst = id, .immediate = value});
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
