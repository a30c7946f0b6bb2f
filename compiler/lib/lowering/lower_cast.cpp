// Casts, with those that the chip lacks expanded into steps.

#include "isa/number.h"
#include "isa/type_rules.h"
#include "lowering/lowering.h"

namespace tlasim::compiler {

using isa::bitsOf;
using isa::DType;
using isa::Opcode;

namespace {

DType integerType(int bits, bool isSigned) {
  return *parseEnum<DType>(fmt::format("{}{}", isSigned ? 'i' : 'u', bits));
}

/// The type to pass through. A step to it loses nothing wherever the chip has such a step.
DType intermediate(DType to, DType from) {
  using enum DType;
  if (from == f8e8m0 || (to == f8e8m0 && from == f32))
    return bf16;
  if (from == f32)
    return to == u32 ? i64 : i32;
  if (from == u16 || from == u32)
    return from == u16 ? i32 : i64;
  return from == i8 || from == u8 ? f16 : f32;
}

struct Step {
  DType to, from;
  int64_t slot;
};

/// The chip has no saturation flag where the range does not shrink, so inf and NaN pass.
bool canSaturate(const Step &step) {
  return step.to != DType::f32 && (step.to != DType::bf16 || step.from == DType::f32);
}

class CastExpander {
public:
  CastExpander(Lowering &out, DType target, isa::Rounding rounding, bool saturate)
      : out(out), target(target), rounding(rounding), saturate(saturate) {}

  Index cast(const Step &step, const Index &value, const Index &mask) {
    if (isa::isNativeCast(step.to, step.from))
      return native(step, value, mask, saturate);
    if (step.to == step.from)
      return move(step.from, value, mask);
    if (!isa::isFloat(step.to) && !isa::isFloat(step.from))
      return resize(step, clamp(step, value, mask), mask);
    return through(intermediate(step.to, step.from), step, value, mask,
                   [&](auto &&...arguments) { return cast(arguments...); });
  }

private:
  Index native(const Step &step, const Index &value, const Index &mask, bool saturates) {
    return out.emit(Opcode::VCast,
                    {step.to, step.from, value, mask, roundingOf(step),
                     saturates && canSaturate(step) && target != DType::f8e8m0, step.slot});
  }

  isa::Rounding roundingOf(const Step &step) const {
    if (step.to == DType::f8e4m3fn || step.to == DType::f8e5m2)
      return isa::Rounding::rint;
    // Rounding to nearest twice could make a tie of what is none. Truncating first cannot.
    bool roundsAgain = step.to == DType::f32 && target != DType::f32;
    bool keepsExponent = target == DType::f8e8m0;
    return keepsExponent || (roundsAgain && rounding == isa::Rounding::round) ? isa::Rounding::trunc
                                                                              : rounding;
  }

  Index move(DType dtype, const Index &value, const Index &mask) {
    return out.emit(Opcode::VOr, {dtype, value, value, mask});
  }

  /// Limits an integer as isa::castElement does, so that only its width remains to change.
  Index clamp(const Step &step, Index value, const Index &mask) {
    auto magnitudeBits = [](DType type) { return bitsOf(type) - (isa::isSigned(type) ? 1 : 0); };
    bool narrowsRange = magnitudeBits(step.to) < magnitudeBits(step.from);
    auto highest = static_cast<int64_t>(~0ULL >> (64 - magnitudeBits(step.to)));
    if (saturate && narrowsRange)
      value = out.emit(Opcode::VMinS, {step.from, value, highest, mask});
    if (isa::isSigned(step.from) &&
        (isa::isSigned(step.to) ? saturate && narrowsRange
                                : saturate || bitsOf(step.to) > bitsOf(step.from)))
      value = out.emit(Opcode::VMaxS,
                       {step.from, value, isa::isSigned(step.to) ? -highest - 1 : 0, mask});
    return value;
  }

  /// Keeps an integer's low bits, or extends it by its own signedness.
  Index resize(const Step &step, const Index &value, const Index &mask) {
    int to = bitsOf(step.to);
    int from = bitsOf(step.from);
    bool isSigned = isa::isSigned(step.from);
    if (to == from)
      return move(step.from, value, mask);
    if (std::max(to, from) == 64 && std::min(to, from) < 32)
      return through(integerType(32, isSigned), step, value, mask,
                     [&](auto &&...arguments) { return resize(arguments...); });
    if (to < from)
      return native({integerType(to, to == 32), integerType(from, true), step.slot}, value, mask,
                    false);
    if (to < 64)
      return native({integerType(to, isSigned), step.from, step.slot}, value, mask, false);
    Index wide = native({DType::i64, DType::i32, step.slot}, value, mask, false);
    if (isSigned)
      return wide;
    Index lowWord = out.emit(Opcode::VDup, {DType::i64, int64_t{UINT32_MAX}, out.allLanes()});
    return out.emit(Opcode::VAnd, {DType::i64, wide, lowWord, out.allLanes()});
  }

  /// Two steps, with slots chosen so that the lanes end where one step would put them.
  Index through(DType middle, const Step &step, const Index &value, const Index &mask,
                llvm::function_ref<Index(const Step &, const Index &, const Index &)> convert) {
    auto twoSteps = [&](int64_t firstSlot, int64_t secondSlot) {
      Index halfway = convert({middle, step.from, firstSlot}, value, mask);
      return convert({step.to, middle, secondSlot}, halfway, out.allLanes());
    };
    bool narrows = bitsOf(step.to) <= bitsOf(step.from);
    int wider = std::max(bitsOf(step.to), bitsOf(step.from));
    if (bitsOf(middle) <= wider) {
      int inner = isa::castSlots(middle, narrows ? step.to : step.from);
      return narrows ? twoSteps(step.slot / inner, step.slot % inner)
                     : twoSteps(step.slot % inner, step.slot / inner);
    }
    // The middle type has too few lanes, so they go through in turns.
    Index merged;
    for (int turn = 0; turn < bitsOf(middle) / wider; ++turn) {
      int64_t narrowSlot = isa::castSlots(step.to, step.from) * turn + step.slot;
      Index part = narrows ? twoSteps(turn, narrowSlot) : twoSteps(narrowSlot, turn);
      merged = turn == 0 ? part : out.emit(Opcode::VOr, {step.to, merged, part, out.allLanes()});
    }
    return merged;
  }

  Lowering &out;
  DType target;
  isa::Rounding rounding;
  bool saturate;
};

} // namespace

bool lowerCast(Lowering &to, mlir::Operation *operation) {
  auto op = mlir::dyn_cast<tla::CastOp>(operation);
  if (!op)
    return false;
  DType from = op.getValue().getType().getDtype();
  Step step{op.getDtype(), from, op.getSlot() % isa::castSlots(op.getDtype(), from)};
  to.define(op, CastExpander(to, op.getDtype(), op.getRounding(), op.getSaturate())
                    .cast(step, to.valueOf(op.getValue()), to.maskOf(op.getMask())));
  return true;
}

} // namespace tlasim::compiler
