// Arithmetic, comparisons, casts and reductions. Each gives the bits that the 950 gives, except
// that division, exp, log and sqrt keep subnormals.

#include "isa/chips.h"
#include "isa/number.h"
#include "isa/scalar.h"
#include "isa/type_rules.h"
#include "target910b/ub_lanes.h"

namespace tlasim::compiler::a2 {

using isa::Comparison;
using isa::kVectorBytes;
using isa::Rounding;

namespace {

/// A register instruction's counterpart from UB to UB, which may not take every type.
std::optional<Opcode> ubFormOf(Opcode opcode) {
  return isa::findOpcode(fmt::format("ub_{}", isa::infoOf(opcode).mnemonic.substr(1)));
}

/// Its counterpart on the scalar unit.
Opcode scalarFormOf(Opcode opcode) {
  std::string_view name = isa::infoOf(opcode).mnemonic.substr(1);
  if (opcode >= Opcode::VAddS && opcode <= Opcode::VShrS)
    name.remove_suffix(1);
  return *isa::findOpcode(name);
}

bool isBitwise(Opcode opcode) {
  return (opcode >= Opcode::VAnd && opcode <= Opcode::VXor) || opcode == Opcode::VNot;
}
bool isUnary(Opcode opcode) { return opcode >= Opcode::VNeg; }

bool isNative(Opcode opcode, DType type) {
  std::optional<Opcode> form = ubFormOf(opcode);
  return form && isa::supportsType(*form, type);
}

DType signedOf(int64_t width) { return *parseEnum<DType>(fmt::format("i{}", 8 * width)); }
int64_t lowestOfWidth(int64_t width) { return INT64_MIN >> (64 - 8 * width); }

int64_t bitsOfNumber(DType type, double value) {
  return isa::isFloat(type) ? static_cast<int64_t>(isa::encodeFloat(type, value))
                            : static_cast<int64_t>(value);
}

/// What a search for the greatest or the least gives if it has no lanes.
int64_t worstOf(DType type, bool greatest) {
  if (isa::isFloat(type))
    return bitsOfNumber(type, greatest ? -HUGE_VAL : HUGE_VAL);
  int64_t lowest = isa::isSigned(type) ? lowestOfWidth(isa::bytesOf(type)) : 0;
  return isa::toRegister(type, greatest ? lowest : ~lowest);
}

} // namespace

// Saturation as the chip has it by default; no value here needs it.
Place UbLanes::convert(DType to, DType from, const Place &src, const Words &mask) {
  return apply(Opcode::UbCast, to, src, {from, Rounding::rint, !isa::isFloat(to)}, mask);
}

Place UbLanes::shift(Opcode opcode, DType type, const Place &src, int64_t count) {
  return apply(opcode, type, src, {count});
}

Place UbLanes::placeOf(const LaneOperand &operand, DType type) {
  return operand.place ? *operand.place : fill(type, operand.scalar);
}

Place UbLanes::compute(Opcode opcode, DType type, const Place &a, const LaneOperand &b,
                       const Enabled &mask, bool unread) {
  if (mask.isAll() || mask.bits || !isNative(opcode, type)) {
    Place all = compute(opcode, type, a, b);
    return unread ? all : keep(all, mask);
  }
  UbOp op{.opcode = *ubFormOf(opcode), .type = type, .sources = {a}, .mask = mask.words};
  if (b.place)
    op.sources.push_back(*b.place);
  else if (!isUnary(opcode))
    op.scalars = {b.scalar};
  bool varies = llvm::any_of(op.sources, std::mem_fn(&Place::varies));
  Place dst = op.dst = unread ? temporary(varies) : zeros(varies);
  issue(std::move(op));
  return dst;
}

Place UbLanes::compute(Opcode opcode, DType type, const Place &a, const LaneOperand &b) {
  int64_t width = isa::bytesOf(type);
  if (isBitwise(opcode))
    return computeBitwise(opcode, a, b);
  if (isNative(opcode, type)) {
    if (b.place)
      return apply(*ubFormOf(opcode), type, {a, *b.place});
    return apply(*ubFormOf(opcode), type, a, isUnary(opcode) ? Indices() : Indices{b.scalar});
  }
  if (type == DType::bf16)
    return computeWidened(opcode, type, a, b);
  if (width == 8 || opcode == Opcode::VDiv || opcode == Opcode::VShl || opcode == Opcode::VShr) {
    Place own = forScalarUnit(a);
    return computeByScalar(opcode, type, own, b.place ? LaneOperand{forScalarUnit(*b.place)} : b);
  }
  if (width == 1)
    return computeWidened(opcode, type, a, b);
  if (opcode == Opcode::VAbs && !isa::isSigned(type))
    return copyOf(a);
  if (opcode == Opcode::VAbs)
    return compute(Opcode::VMax, type, a, {compute(Opcode::VNeg, type, a)});
  if (opcode == Opcode::VNeg)
    return compute(Opcode::VMulS, isa::isFloat(type) ? type : signedOf(width), a,
                   {{}, bitsOfNumber(type, -1)});

  // Unsigned lanes wrap as signed ones do, and have their order once the top bit is turned over.
  DType twin = signedOf(width);
  bool orders = scalarFormOf(opcode) == Opcode::Min || scalarFormOf(opcode) == Opcode::Max;
  int64_t top = orders ? lowestOfWidth(width) : 0;
  auto turn = [&](const Place &place) {
    return orders ? apply(Opcode::UbAddS, twin, place, {top}) : place;
  };
  LaneOperand other = b.place ? LaneOperand{turn(*b.place)}
                              : LaneOperand{{}, emit(Opcode::Add, {twin, b.scalar, top})};
  return turn(compute(opcode, twin, turn(a), other));
}

Place UbLanes::computeBitwise(Opcode opcode, const Place &a, const LaneOperand &b,
                              const Words &mask) {
  if (opcode == Opcode::VNot)
    return apply(Opcode::UbNot, DType::u16, a, {}, mask);
  if (opcode != Opcode::VXor)
    return apply(*ubFormOf(opcode), DType::u16, {a, *b.place}, {}, mask);
  Place either = computeBitwise(Opcode::VOr, a, b, mask);
  Place notBoth = computeBitwise(Opcode::VNot, computeBitwise(Opcode::VAnd, a, b, mask), {}, mask);
  return computeBitwise(Opcode::VAnd, either, {notBoth}, mask);
}

/// bf16 goes through f32, and bytes through 16 bits.
Place UbLanes::computeWidened(Opcode opcode, DType type, const Place &a, const LaneOperand &b) {
  bool isFloat = isa::isFloat(type);
  DType wide = isFloat ? DType::f32 : DType::i16;
  auto widen = [&](const Place &half) {
    return isFloat ? convert(wide, type, half) : widenInteger(wide, type, half);
  };
  return byHalves(a.varies() || (b.place && b.place->varies()), [&](int64_t half) {
    LaneOperand other{{}, isFloat ? emit(Opcode::Convert, {wide, type, b.scalar}) : b.scalar};
    if (b.place)
      other.place = widen(b.place->half(half));
    Place result = compute(opcode, wide, widen(a.half(half)), other);
    return isFloat ? convert(type, wide, result) : compact(result, 1, 2, 0);
  });
}

Place UbLanes::computeByScalar(Opcode opcode, DType type, const Place &a, const LaneOperand &b) {
  return byLane(type, {a, b.place.value_or(a)}, [&](const Index &lane) {
    Index x = loadElement(a, type, lane);
    if (isUnary(opcode))
      return emit(scalarFormOf(opcode), {type, x});
    Index y = b.place ? loadElement(*b.place, type, lane) : b.scalar;
    if (opcode != Opcode::VDiv)
      return emit(scalarFormOf(opcode), {type, x, y});
    return choose(y, emit(Opcode::Div, {type, x, choose(y, y, 1)}), -1);
  });
}

bool UbLanes::canAccumulate(Opcode opcode, DType type) {
  return llvm::is_contained({Opcode::VAdd, Opcode::VMul, Opcode::VMin, Opcode::VMax}, opcode) &&
         llvm::is_contained({DType::f16, DType::f32, DType::i32}, type);
}

// For these types, a repeat may take the result of the one before as its second source.
void UbLanes::accumulate(Opcode opcode, DType type, const Place &total, const Place &lanes) {
  issue({.opcode = *ubFormOf(opcode),
         .type = type,
         .dst = total,
         .sources = {lanes, total},
         .repeats = strip()});
}

Enabled UbLanes::compareNatively(Comparison test, DType type, const Place &a,
                                 const LaneOperand &b) {
  // Repeats would pack their bits where no select can start.
  UbOp op{.opcode = Opcode::UbCmpS,
          .type = type,
          .sources = {forWholeRead(a)},
          .scalars = {b.scalar, test},
          .oneByOne = true};
  if (b.place) {
    op.opcode = Opcode::UbCmp;
    op.sources.push_back(forWholeRead(*b.place));
    op.scalars = {test};
  }
  Place bits = op.dst =
      temporary(llvm::any_of(op.sources, std::mem_fn(&Place::varies)), isa::kBlockBytes);
  issue(std::move(op));
  return {isa::bytesOf(type), {}, bits};
}

Enabled UbLanes::compare(Comparison test, DType type, const Place &a, const LaneOperand &b) {
  using enum Comparison;
  int64_t width = isa::bytesOf(type);
  if (type == DType::f16 || type == DType::f32)
    return compareNatively(test, type, a, b);
  Place other = placeOf(b, type);
  if (width == 8) {
    Place own = forScalarUnit(a);
    return compareByScalar(test, type, own, forScalarUnit(other));
  }
  if (width == 1 || type == DType::bf16)
    return compareWidened(test, type, a, other);

  // Integers have only a test for equality, and a <= b if a is the lesser of the two.
  Place left = test == lt || test == ge ? other : a;
  Place right = test == eq || test == ne ? other : compute(Opcode::VMin, type, a, {other});
  bool negates = test == ne || test == lt || test == gt;
  if (width == 2) {
    Place difference = apply(Opcode::UbSub, DType::i16, {left, right});
    return compareNatively(negates ? ne : eq, DType::f16,
                           convert(DType::f16, DType::i16, difference), {});
  }
  Enabled equal = compareNatively(eq, DType::i32, left, {right});
  if (negates)
    equal.bits =
        computeBitwise(Opcode::VNot, *equal.bits, {}, firstLanes(lanesOfWidth(width) / 16, 2));
  return equal;
}

/// Two repeats over both halves leave their bits in a row.
Enabled UbLanes::compareWidened(Comparison test, DType type, const Place &a, const Place &b) {
  refuseFolding();
  DType wide = type == DType::bf16 ? DType::f32 : DType::f16;
  auto widen = [&](const Place &src) {
    Place both = temporary(false, 2 * kVectorBytes);
    for (int64_t half : {0, 1})
      move(both.half(2 * half), convert(wide, type, src.half(half)), 1, kVectorBytes);
    both.repeatStride = kVectorBytes;
    return both;
  };
  Place bits = temporary(false);
  issue({.opcode = Opcode::UbCmp,
         .type = wide,
         .dst = bits,
         .sources = {widen(a), widen(b)},
         .scalars = {test},
         .repeats = 2});
  return {isa::bytesOf(type), {}, bits};
}

Enabled UbLanes::compareByScalar(Comparison how, DType type, const Place &a, const Place &b) {
  Place truths = byLane(DType::i32, {a, b}, [&](const Index &lane) {
    Index wide = lane % isa::lanesOf(type);
    return test(loadElement(a, type, wide), how, loadElement(b, type, wide), type);
  });
  Enabled holds = compareNatively(Comparison::eq, DType::i32, truths, {{}, 1});
  holds.width = isa::bytesOf(type);
  return holds;
}

Enabled UbLanes::maskLogic(Opcode opcode, const Enabled &a, const Enabled &b) {
  Opcode onWords = scalarFormOf(opcode);
  if (!a.bits && !b.bits)
    return {a.width, combine(onWords, a.words, b.words)};
  Words lanes = firstLanes(lanesOfWidth(a.width) / 16, 2);
  if (opcode == Opcode::PXor && b.isAll())
    return {a.width, {}, computeBitwise(Opcode::VNot, *a.bits, {}, lanes)};
  Opcode onLanes = *isa::findOpcode(fmt::format("v{}", isa::infoOf(onWords).mnemonic));
  Place left = bitsOf(a);
  return {a.width, {}, computeBitwise(onLanes, left, {bitsOf(b)}, lanes)};
}

/// Through a float, which holds every such value exactly.
Place UbLanes::widenInteger(DType to, DType from, const Place &src) {
  DType wide = signedOf(isa::bytesOf(to));
  Place result;
  if (isa::bytesOf(from) == 1) {
    Words lanes = wide == DType::i16 ? Words() : firstLanes(isa::lanesOf(wide), 2);
    result = convert(wide, DType::f16, convert(DType::f16, from, src, lanes));
  } else {
    result = convert(wide, DType::f32, convert(DType::f32, DType::i16, src));
  }
  if (from == DType::u16)
    return shift(Opcode::UbShrS, DType::u32, shift(Opcode::UbShlS, DType::u32, result, 16), 16);
  return isa::isSigned(from) && !isa::isSigned(to) ? apply(Opcode::UbMaxS, wide, result, {0})
                                                   : result;
}

Place UbLanes::narrowInteger(DType to, DType from, Place src, bool saturate) {
  if (saturate)
    src = compute(Opcode::VMinS, from, src, {{}, worstOf(to, false)});
  if (saturate && isa::isSigned(from))
    src = compute(Opcode::VMaxS, from, src, {{}, worstOf(to, true)});
  return compact(src, isa::bytesOf(to), isa::bytesOf(from), 0);
}

Place UbLanes::cast(DType to, DType from, const Place &src, Rounding rounding, bool saturate,
                    const Words &mask) {
  if (isa::isUbCast(to, from)) {
    Place dst = mask.empty() ? temporary(src.varies()) : zeros(src.varies());
    issue({Opcode::UbCast, to, dst, {src}, {from, rounding, saturate}, {}, mask});
    return dst;
  }
  if (isa::isFloat(to))
    return byHalves(src.varies(), [&](int64_t half) {
      return cast(to, DType::f32, convert(DType::f32, from, src.half(half)), rounding, saturate);
    });
  return isa::bitsOf(to) > isa::bitsOf(from) ? widenInteger(to, from, src)
                                             : narrowInteger(to, from, src, saturate);
}

Place UbLanes::arange(DType type, const Index &base, bool descending) {
  int64_t width = isa::bytesOf(type), last = isa::lanesOf(type) - 1;
  if (width == 1 || width == 8)
    return byLane(type, {},
                  [&](const Index &lane) { return base + (descending ? last - lane : lane); });
  auto numbersFrom = [&](int64_t first) {
    Place numbers = laneNumbers;
    if (descending)
      numbers = apply(Opcode::UbMulS, DType::i32, numbers, {-1});
    if (descending || first != 0)
      numbers = apply(Opcode::UbAddS, DType::i32, numbers, {descending ? last - first : first});
    if (!isa::isFloat(type))
      return width == 4 ? numbers : convert(DType::i16, DType::i32, numbers);
    numbers = convert(DType::f32, DType::i32, numbers);
    return width == 4 ? numbers : convert(type, DType::f32, numbers);
  };
  Place numbers = width == 4 ? numbersFrom(0) : byHalves(false, [&](int64_t half) {
    return numbersFrom(half * isa::lanesOf(DType::i32));
  });
  return compute(Opcode::VAddS, type, numbers, {{}, base});
}

Place UbLanes::reduce(Opcode opcode, DType type, const Place &src, const Enabled &mask,
                      bool onlyFirst) {
  bool sums = opcode == Opcode::VReduceAdd;
  if (sums && mask.bits)
    return reduce(opcode, type, keep(src, mask), Enabled::all(mask.width), onlyFirst);
  Words words = wordsOf(mask);
  if (!isNative(opcode, type))
    return sums ? sumByScalar(type, forScalarUnit(keep(src, mask)))
                : extremeByScalar(opcode, type, forScalarUnit(src), words);

  bool mayBeEmpty =
      llvm::all_of(words, [](const Index &word) { return word.constant().value_or(0) == 0; });
  // A broadcast can repeat over results that lie 8 elements apart, or less.
  int64_t pitch = onlyFirst && !mayBeEmpty ? 2 * mask.width : kVectorBytes;
  Place dst = pitch == kVectorBytes ? zeros(src.varies())
              : src.varies()        ? temporary(pitch, kVectorBytes, pitch)
                                    : temporary(false);
  if (mayBeEmpty && !sums)
    issue({Opcode::UbDup,
           type,
           dst,
           {},
           {worstOf(type, opcode == Opcode::VReduceMax)},
           {},
           firstLanes(1, mask.width)});
  issue({*ubFormOf(opcode), type, dst, {src}, {}, {}, words});
  return dst;
}

/// The sums of pairs follow the lanes, so that the last is the root of the 950's tree.
Place UbLanes::sumByScalar(DType type, const Place &src) {
  bool widens = isa::bytesOf(type) == 2 && !isa::isFloat(type);
  DType sum = widens ? DType::i32 : type;
  int64_t pairs = isa::lanesOf(type) / 2;
  Place tree = temporary(false, 2 * kVectorBytes), dst = zeros(false);
  onScalarUnit({src, tree, dst}, [&] {
    auto add = [&](const Place &from, DType stored, const Index &pair) {
      return emit(Opcode::Add, {sum, loadElement(from, stored, pair * 2),
                                loadElement(from, stored, pair * 2 + 1)});
    };
    emitRepeat(pairs,
               [&](const Index &pair) { storeElement(tree, sum, pair, add(src, type, pair)); });
    emitRepeat(pairs - 1, [&](const Index &pair) {
      storeElement(tree, sum, pair + pairs, add(tree, sum, pair));
    });
    storeElement(dst, sum, 0, loadElement(tree, sum, 2 * pairs - 2));
  });
  return dst;
}

Place UbLanes::extremeByScalar(Opcode opcode, DType type, const Place &src, const Words &mask) {
  bool greatest = opcode == Opcode::VReduceMax;
  int64_t last = isa::lanesOf(type) - 1;
  Place dst = zeros(false);
  onScalarUnit({src, dst}, [&] {
    set("best", worstOf(type, greatest));
    set("best lane", 0);
    // From the top down, so that of equal lanes the first wins.
    emitRepeat(last + 1, [&](const Index &turn) {
      Index lane = last - turn;
      emitIf(bitOf(*this, mask, lane), [&] {
        Index value = loadElement(src, type, lane);
        Index best = emit(greatest ? Opcode::Max : Opcode::Min, {type, get("best"), value});
        Index isNumber = test(value, Comparison::eq, value, type);
        set("best", best);
        set("best lane",
            choose(isNumber & test(best, Comparison::ne, value), get("best lane"), lane));
      });
    });
    storeElement(dst, type, 0, get("best"));
    storeElement(dst, unsignedOf(isa::bytesOf(type)), 1, get("best lane"));
  });
  return dst;
}

} // namespace tlasim::compiler::a2
