#include "values/births.h"

#include "check/wording.h"
#include "values/finite.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim::sim {

namespace {

/// Such as "add", for `add`, `vadds` and `ub_add` alike.
std::string_view stemOf(isa::Opcode opcode) {
  const isa::OpcodeInfo &info = isa::infoOf(opcode);
  std::string_view name = info.mnemonic;
  if (info.unit != isa::Unit::PURE)
    name.remove_prefix(isa::isUbToUb(opcode) ? 3 : 1);
  if (name.size() == 4 && name.ends_with('s'))
    name.remove_suffix(1);
  return name;
}

} // namespace

std::string formatNumber(double number) {
  return std::isnan(number) ? "NaN" : fmt::format("{}", static_cast<float>(number));
}

std::string formulaOf(isa::Opcode opcode, isa::DType result, std::span<const Tagged> operands) {
  std::string_view stem = stemOf(opcode);
  std::vector<std::string> numbers;
  for (const Tagged &operand : operands)
    numbers.push_back(formatNumber(operand.value));
  if (stem == "cast" || stem == "convert")
    return fmt::format("converting {} to {}", numbers.front(), nameOf(result));
  if (stem.starts_with("reduce_") && operands.empty())
    return fmt::format("the {}imum of no lanes", stem.substr(7));
  if (stem.starts_with("reduce_")) {
    auto [least, greatest] = std::ranges::minmax(operands, {}, &Tagged::value);
    return fmt::format("reducing {} lanes of {} that range from {} to {}", operands.size(),
                       nameOf(result), formatNumber(least.value), formatNumber(greatest.value));
  }
  std::string inType = result == isa::DType::f32 ? "" : fmt::format(" in {}", nameOf(result));
  for (auto [name, symbol] :
       {std::pair{"add", " + "}, {"sub", " - "}, {"mul", " * "}, {"div", " / "}})
    if (stem == name)
      return fmt::format("{}{}", fmt::join(numbers, symbol), inType);
  return fmt::format("{}({}){}", stem, fmt::join(numbers, ", "), inType);
}

bool picksAnOperand(isa::Opcode opcode) {
  return stemOf(opcode).ends_with("max") || stemOf(opcode).ends_with("min");
}

Tag Births::inherit(double result, std::span<const Tagged> operands, bool picks) {
  bool isNan = std::isnan(result), takesNewest = picks && !isNan;
  Tag chosen = 0;
  for (auto [value, tag] : operands) {
    bool passesOn = isNan ? std::isnan(value) : picks ? value == result : std::isinf(value);
    if (tag != 0 && passesOn &&
        (chosen == 0 || ((tag | kOfFloat) > (chosen | kOfFloat)) == takesNewest))
      chosen = tag;
  }
  return chosen;
}

Tag Births::take(const Birthplace &place, int64_t count) {
  // Past the last number, values have no origin but the line that writes them out.
  if (next + count * kStep >= kOfFloat)
    return 0;
  auto tag = static_cast<Tag>(next) | kOfFloat;
  if (stretches.empty() || stretches.back().place != place)
    stretches.push_back({tag, place});
  next += count * kStep;
  return tag;
}

Tag Births::constant(isa::DType type, uint64_t bits) {
  using enum isa::DType;
  if (isa::isFloat(type)) {
    if (!isNonFinite(type, bits))
      return 0;
    double value = isa::decodeFloat(type, bits);
    return add(value, [&] { return Birth{"the constant " + formatNumber(value)}; });
  }
  // The pattern of an f16 lies within that of a bf16, and of an f32's upper half.
  if (!isNonFinite(f16, bits) && !isNonFinite(f16, bits >> 16))
    return 0;
  uint64_t shown = bits & ~uint64_t{0} >> (64 - isa::bitsOf(type));
  return add(0, [&] { return Birth{fmt::format("the bits {:#x}", shown)}; }) & ~kOfFloat;
}

bool Births::shouldDescribe(Tag tag) {
  constexpr int32_t kMaxPerLine = 4096;
  describedAt.resize(std::max<size_t>(describedAt.size(), scene.location + 2));
  int32_t &count = describedAt[scene.location + 1];
  if (count == kMaxPerLine)
    return wanted.contains(tag) || wanted.contains(tag & ~kOfFloat);
  ++count;
  return tag != 0;
}

void Births::keep(Tag tag, double value, Birth birth, std::span<const Tagged> operands) {
  birth.value = value;
  birth.occasion = scene.occasion;
  if (scene.function != nullptr)
    birth.place += placeInFunction(kernel, *scene.function);
  for (const Tagged &operand : operands)
    if (operand.tag != 0 && std::isinf(operand.value) &&
        std::ranges::none_of(birth.causes, [&](const Tagged &known) {
          return known.value == operand.value && placeOf(known.tag) == placeOf(operand.tag);
        }))
      birth.causes.push_back(operand);
  described.emplace(tag, std::move(birth));
}

const Births::Stretch *Births::stretchOf(Tag tag) const {
  auto after = std::ranges::upper_bound(stretches, tag | kOfFloat, {}, &Stretch::first);
  return after == stretches.begin() ? nullptr : &*std::prev(after);
}

Birthplace Births::placeOf(Tag tag) const {
  const Stretch *stretch = stretchOf(tag);
  return stretch != nullptr ? stretch->place : Birthplace();
}

int64_t Births::turnOf(Tag tag) const { return (tag - stretchOf(tag)->first) / kStep; }

const Birth *Births::find(Tag tag) const {
  auto found = described.find(tag | kOfFloat);
  return found != described.end() ? &found->second : nullptr;
}

} // namespace tlasim::sim
