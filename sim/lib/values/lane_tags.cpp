#include "values/lane_tags.h"

#include "isa/scalar.h"
#include "values/finite.h"

#include <fmt/core.h>

namespace tlasim::sim {

using isa::Opcode;

namespace {

bool isBitwiseLogic(Opcode opcode) {
  return (opcode >= Opcode::VAnd && opcode <= Opcode::VXor) || opcode == Opcode::VNot ||
         opcode == Opcode::UbAnd || opcode == Opcode::UbOr || opcode == Opcode::UbNot;
}

} // namespace

void TaggedLanes::take(int64_t at, const std::byte *from, const TagPointer &fromTags,
                       int64_t bytes) {
  std::copy_n(from, bytes, &values.bytes[at]);
  if (fromTags.any(bytes))
    tags().copy(at, fromTags, 0, bytes);
  else
    tags().fill(at, bytes, 0);
}

Tagged TaggedLanes::read(isa::DType type, int64_t lane) {
  const std::byte *element = &values.bytes[lane * laneBytes(type)];
  if (isa::isFloat(type))
    return {numberAt(type, element), tags().ofElement(type, lane)};
  uint64_t bits = 0;
  std::memcpy(&bits, element, laneBytes(type));
  return {static_cast<double>(isa::toRegister(type, bits))};
}

std::string LaneWork::placeOf(int64_t lane) const {
  return fmt::format(" in lane {}{}", lane, repeat ? fmt::format(" of repeat {}", *repeat) : "");
}

void LaneWork::tagLanes(int64_t first, int64_t count, const std::byte *values,
                        const TagPointer &tags, Births &births) const {
  int64_t width = laneBytes(type);
  tags.fill(0, count * width, 0);
  if (!isa::isFloat(type) || isBitwiseLogic(opcode)) {
    // These only carry a float's bits along.
    TagPointer left = a->tags(), right = (b != nullptr ? b : a)->tags();
    if (!left.any(kRegisterBytes) && !right.any(kRegisterBytes))
      return;
    int64_t unit = isBitwiseLogic(opcode) ? 1 : width;
    for (int64_t at = 0; at < count * width; at += unit) {
      Tag tag = 0;
      for (int64_t byte = first * width + at; byte < first * width + at + unit; ++byte)
        tag = std::max({tag, left[byte], right[byte]});
      tags.fill(at, unit, tag);
    }
    return;
  }
  if (!holdsNonFinite(type, values, count * width))
    return;
  bool picks = picksAnOperand(opcode);
  for (int64_t i = 0; i < count; ++i) {
    if (!isNonFinite(type, bitsAt(type, values + i * width)))
      continue;
    std::array both{a->read(type, first + i), b != nullptr ? b->read(type, first + i) : Tagged()};
    std::span operands(both.data(), b != nullptr ? 2 : 1);
    auto describe = [&] { return Birth{formulaOf(opcode, type, operands), placeOf(first + i)}; };
    tags.fill(i * width, width,
              births.derive(numberAt(type, values + i * width), operands, describe, picks));
  }
}

Tag LaneWork::ofCast(isa::DType from, int64_t lane, const std::byte *result, Births &births) const {
  if (!isNonFinite(type, bitsAt(type, result)))
    return 0;
  std::array operands{a->read(from, lane)};
  return births.derive(numberAt(type, result), operands,
                       [&] { return Birth{formulaOf(opcode, type, operands), placeOf(lane)}; });
}

Tag LaneWork::ofReduction(std::span<const Tagged> lanes, const std::byte *result,
                          Births &births) const {
  auto describe = [&] {
    return Birth{formulaOf(opcode, type, lanes),
                 repeat ? fmt::format(" in repeat {}", *repeat) : ""};
  };
  return births.derive(numberAt(type, result), lanes, describe, picksAnOperand(opcode));
}

} // namespace tlasim::sim
