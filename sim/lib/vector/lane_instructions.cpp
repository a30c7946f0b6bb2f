#include "vector/lane_instructions.h"

#include "isa/mask_pattern.h"
#include "isa/number.h"

#include <functional>
#include <utility>

namespace tlasim::sim {

using isa::DType;
using isa::Opcode;
namespace op = isa::op;

namespace {

/// The instruction that takes a register where this one takes a scalar.
std::optional<Opcode> registerForm(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
  case VAddS: return VAdd;
  case VMulS: return VMul;
  case VMinS: return VMin;
  case VMaxS: return VMax;
  case VShlS: return VShl;
  case VShrS: return VShr;
  default: return std::nullopt;
  }
  // clang-format on
}

bool isShiftByScalar(Opcode opcode) { return opcode == Opcode::VShlS || opcode == Opcode::VShrS; }

Handler arithmeticHandler(Opcode opcode, DType type) {
  // Bitwise operations take floats as integers.
  Handler handler = isa::isFloat(type) ? floatHandler(opcode, type) : nullptr;
  return handler != nullptr ? handler : integerHandler(opcode, type);
}

/// `ones` is a byte of the operands with all its bits set.
Spread arithmeticSpread(Opcode opcode, int width, uint8_t ones = 0xFF) {
  if (opcode == Opcode::VAnd || opcode == Opcode::VOr)
    return Spread::bitwise(opcode == Opcode::VAnd ? 0 : ones);
  return Spread::lanes(opcode == Opcode::VXor || opcode == Opcode::VNot ? 1 : width);
}

LaneMask patternMask(isa::MaskPattern pattern, int width) {
  auto [count, period] = isa::lanesOfPattern(pattern, isa::kVectorBytes / width);
  return period == 1 ? LaneMask::first(count, width) : LaneMask::every(period, width);
}

/// The numbers of the lanes, as values of `type`.
const Register &laneNumbers(DType type, bool descending) {
  static const auto tables = [] {
    std::array<std::array<Register, 2>, static_cast<size_t>(DType::f32) + 1> all{};
    for (size_t index = 0; index < all.size(); ++index) {
      auto each = static_cast<DType>(index);
      int64_t width = laneBytes(each), last = isa::lanesOf(each) - 1;
      for (int64_t i = 0; i <= last; ++i) {
        uint64_t bits = isa::isFloat(each) ? isa::encodeFloat(each, static_cast<double>(i)) : i;
        std::memcpy(&all[index][0].bytes[i * width], &bits, width);
        std::memcpy(&all[index][1].bytes[(last - i) * width], &bits, width);
      }
    }
    return all;
  }();
  return tables[static_cast<size_t>(type)][descending ? 1 : 0];
}

class LaneTranslator {
public:
  LaneTranslator(StepBuilder &builder, std::optional<int64_t> argument)
      : builder(builder), argument(argument) {}

  void translate(const isa::Command &command) {
    using enum Opcode;
    // clang-format off
    switch (command.opcode) {
    case VBroadcast: return broadcast(command.as<op::VBroadcast>());
    case VSqueeze: case VReduceMax: case VReduceMin: return underMask(command);
    case VReduceAdd: return sum(command.as<op::VReduceAdd>());
    case VInterleave: return pair(Move::Interleave, command.as<op::VInterleave>());
    case VDeinterleave: return pair(Move::Deinterleave, command.as<op::VInterleave>());
    case VMov: return builder.copy(command.as<op::VMov>().dst, command.as<op::VMov>().a);
    case VDup: return duplicate(command.as<op::VDup>());
    case VArange: return arange(command.as<op::VArange>());
    case VSelect: return select(command.as<op::VSelect>());
    case VCast: return cast(command.as<op::VCast>());
    case VCmp: case VCmpS: return compare(command);
    case PSet: case PTail: return setMask(command);
    case PAnd: return maskLogic(VAnd, std::bit_and(), command.as<op::PAnd>());
    case POr: return maskLogic(VOr, std::bit_or(), command.as<op::PAnd>());
    case PXor: return maskLogic(VXor, std::bit_xor(), command.as<op::PAnd>());
    case PNot: return invert(command.as<op::PNot>());
    case PMov: return builder.copy(mask(command.as<op::PMov>().dst), mask(command.as<op::PMov>().a));
    default: return elementwise(command);
    }
    // clang-format on
  }

private:
  static constexpr RegisterId kScratch = StepBuilder::kScratch;

  static RegisterId mask(int64_t operand) { return StepBuilder::maskId(operand); }
  RegisterId vector(int64_t operand) { return builder.input(operand); }

  RegisterId scalar(int64_t value, DType type) {
    return builder.splat(argument.value_or(value), laneBytes(type), argument.has_value());
  }

  bool enablesAll(int64_t maskOperand, int width) const {
    const LaneMask *known = builder.known(mask(maskOperand));
    return known != nullptr && known->enablesAll(width);
  }

  /// Adds a step that computes every lane, and zeroes those outside the mask.
  void addMasked(Step step, const Spread &spread, int width, int64_t maskOperand) {
    if (enablesAll(maskOperand, width)) {
      builder.result(step.dst);
      return builder.add(step, spread);
    }
    RegisterId dst = std::exchange(step.dst, kScratch);
    builder.add(step, spread);
    RegisterId lanes = builder.input(mask(maskOperand));
    builder.move(Move::Keep, width, {.dst = builder.result(dst), .a = kScratch, .b = lanes});
  }

  /// A register with the operand's lanes under the mask, and zeros.
  RegisterId maskedInput(int64_t operand, int width, int64_t maskOperand) {
    if (enablesAll(maskOperand, width))
      return vector(operand);
    builder.move(Move::Keep, width,
                 {.dst = kScratch, .a = vector(operand), .b = builder.input(mask(maskOperand))});
    return kScratch;
  }

  void elementwise(const isa::Command &command) {
    auto unary = command.as<op::VNeg>();
    auto binary = command.as<op::VAdd>();
    std::optional<Opcode> form = registerForm(command.opcode);
    RegisterId a = vector(unary.a);
    Step step{arithmeticHandler(form.value_or(command.opcode), unary.type),
              static_cast<RegisterId>(unary.dst), a, a};
    Spread spread = arithmeticSpread(command.opcode, laneBytes(unary.type));
    if (isa::infoOf(command.opcode).operands.size() == 4)
      return addMasked(step, spread, laneBytes(unary.type), unary.mask);
    // A count outside the width must stay outside it in a narrow lane.
    if (isShiftByScalar(command.opcode) && static_cast<uint64_t>(binary.b) > 64)
      binary.b = 64;
    step.b = form ? scalar(binary.b, binary.type) : vector(binary.b);
    addMasked(step, spread, laneBytes(binary.type), binary.mask);
  }

  void broadcast(const op::VBroadcast &in) {
    int width = laneBytes(in.type);
    addMasked({moveHandler(Move::Broadcast, width), static_cast<RegisterId>(in.dst), vector(in.a)},
              Spread::moving(Move::Broadcast, width), width, in.mask);
  }

  void duplicate(const op::VDup &in) {
    int width = laneBytes(in.type);
    addMasked({.run = moveHandler(argument ? Move::SplatArgument : Move::Splat, width),
               .dst = static_cast<RegisterId>(in.dst),
               .immediate = argument.value_or(in.value)},
              Spread::moving(Move::Splat, width, builder.scalarMark), width, in.mask);
  }

  void arange(const op::VArange &in) {
    auto numbers = std::bit_cast<int64_t>(&laneNumbers(in.type, in.descending != 0));
    builder.move(Move::Constant, 1, {.dst = kScratch, .immediate = numbers});
    builder.add({arithmeticHandler(Opcode::VAdd, in.type), builder.result(in.dst), kScratch,
                 scalar(in.base, in.type)},
                Spread::lanes(laneBytes(in.type)));
  }

  /// The instructions whose handlers read the mask themselves.
  void underMask(const isa::Command &command) {
    auto in = command.as<op::VSqueeze>();
    int width = laneBytes(in.type);
    Handler handler = command.opcode == Opcode::VSqueeze
                          ? moveHandler(Move::Squeeze, width)
                          : extremeHandler(command.opcode == Opcode::VReduceMax, in.type);
    Spread spread = command.opcode == Opcode::VSqueeze
                        ? Spread::moving(Move::Squeeze, width)
                        : Spread::of(Spread::Rule::Extreme, width, 2 * width);
    RegisterId a = vector(in.a);
    builder.add({handler, builder.result(in.dst), a, builder.input(mask(in.mask))}, spread);
  }

  void sum(const op::VReduceAdd &in) {
    int width = laneBytes(in.type);
    bool widens = width == 2 && !isa::isFloat(in.type);
    RegisterId a = maskedInput(in.a, width, in.mask);
    builder.add({arithmeticHandler(Opcode::VReduceAdd, in.type), builder.result(in.dst), a},
                Spread::of(Spread::Rule::Sum, width, widens ? 4 : width));
  }

  void pair(Move move, const op::VInterleave &in) {
    RegisterId a = vector(in.a), b = vector(in.b);
    builder.move(move, laneBytes(in.type),
                 {.dst = builder.result(in.first), .a = a, .b = b, .c = builder.result(in.second)});
  }

  void select(const op::VSelect &in) {
    RegisterId a = vector(in.a), b = vector(in.b), lanes = builder.input(mask(in.mask));
    builder.move(Move::Select, laneBytes(in.type),
                 {.dst = builder.result(in.dst), .a = a, .b = b, .c = lanes});
  }

  void cast(const op::VCast &in) {
    Conversion conversion{in.to, in.from, in.rounding, in.saturate != 0,
                          static_cast<uint32_t>(in.slot)};
    Handler fast = fastCastHandler(conversion);
    Step step = fast != nullptr ? Step{.run = fast, .immediate = std::bit_cast<int64_t>(conversion)}
                                : maskedCastStep(conversion);
    step.a = fast != nullptr ? maskedInput(in.a, laneBytes(in.from), in.mask) : vector(in.a);
    step.b = builder.input(mask(in.mask));
    step.dst = builder.result(in.dst);
    builder.add(step, Spread::cast(conversion));
  }

  void compare(const isa::Command &command) {
    using enum isa::Comparison;
    auto in = command.as<op::VCmp>();
    RegisterId a = vector(in.a);
    RegisterId b = command.opcode == Opcode::VCmpS ? scalar(in.b, in.type) : vector(in.b);
    if (in.test == gt || in.test == ge) {
      std::swap(a, b);
      in.test = in.test == gt ? lt : le;
    }
    addMasked({compareHandler(in.test, in.type), mask(in.dst), a, b},
              Spread::lanes(laneBytes(in.type)), laneBytes(in.type), in.mask);
  }

  void setMask(const isa::Command &command) {
    auto tail = command.as<op::PTail>();
    int width = laneBytes(tail.type);
    builder.set(mask(tail.dst), command.opcode == Opcode::PTail
                                    ? LaneMask::first(tail.count, width)
                                    : patternMask(command.as<op::PSet>().pattern, width));
  }

  template <class F> void maskLogic(Opcode onLanes, F onWords, const op::PAnd &in) {
    const LaneMask *a = builder.known(mask(in.a)), *b = builder.known(mask(in.b));
    const LaneMask *lanes = builder.known(mask(in.mask));
    if (a != nullptr && b != nullptr && lanes != nullptr)
      return builder.set(mask(in.dst), a->combine(*b, onWords).combine(*lanes, std::bit_and()));
    addMasked({integerHandler(onLanes, DType::u8), mask(in.dst), builder.input(mask(in.a)),
               builder.input(mask(in.b))},
              arithmeticSpread(onLanes, 1, 1), 1, in.mask);
  }

  void invert(const op::PNot &in) {
    isa::Command flip{Opcode::PXor, {in.dst, in.a, isa::kAllLanes, in.mask}};
    maskLogic(Opcode::VXor, std::bit_xor(), flip.as<op::PAnd>());
  }

  StepBuilder &builder;
  std::optional<int64_t> argument;
};

} // namespace

std::optional<size_t> laneScalarPosition(Opcode opcode) {
  if (opcode == Opcode::VDup || opcode == Opcode::VArange)
    return 2;
  if (opcode == Opcode::VCmpS)
    return 4;
  return registerForm(opcode) && !isShiftByScalar(opcode) ? std::optional<size_t>(3) : std::nullopt;
}

void translateLanes(StepBuilder &builder, const isa::Command &command,
                    std::optional<int64_t> argument) {
  LaneTranslator(builder, argument).translate(command);
}

} // namespace tlasim::sim
