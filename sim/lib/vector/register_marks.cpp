#include "vector/register_marks.h"

#include <bit>
#include <utility>

namespace tlasim::sim {

using isa::kBlockBytes;
using isa::kVectorBytes;
using Rule = Spread::Rule;

namespace {

constexpr int64_t kMaskBytes = kVectorBytes / 8;

Register *threadRegisters(size_t count) {
  thread_local std::vector<Register> registers;
  if (registers.size() < count)
    registers.resize(count);
  return registers.data();
}

/// One of the lane's marks, in each of its bytes.
template <class T> T smear(T marks) {
  for (size_t bits = sizeof(T) * 4; bits >= 8; bits /= 2) {
    T low = marks & ((T{1} << bits) - 1);
    marks = low != 0 ? low : marks >> bits;
  }
  return marks * (static_cast<T>(~T{0}) / 0xFF);
}

template <class F> void withWidth(int bytes, F work) {
  forWidth(bytes, [&](auto lane) {
    work(lane);
    return Handler();
  });
}

void spreadByLane(std::byte *dst, const std::byte *a, const std::byte *b, int width) {
  Register both;
  fillLanes<Mark>(both.bytes.data(),
                  [=](size_t i) { return std::max(lane<Mark>(a, i), lane<Mark>(b, i)); });
  withWidth(width, [&]<class T>(T) {
    fillLanes<T>(dst, [&](size_t i) { return smear(lane<T>(both.bytes.data(), i)); });
  });
}

int64_t bytesLoaded(Move move, int64_t width) {
  using enum Move;
  // clang-format off
  switch (move) {
  case LoadBroadcast: return width;
  case LoadUpsample: case LoadUnpack: return kVectorBytes / 2;
  case LoadElementToBlock: return kVectorBytes / kBlockBytes * width;
  case LoadMask: return kMaskBytes;
  default: return kVectorBytes;
  }
  // clang-format on
}

} // namespace

Spread Spread::cast(const Conversion &conversion) {
  // 4-bit elements move in pairs, and so does what they pair with.
  int pair = std::min(bitsOf(conversion.from), bitsOf(conversion.to)) == 4 ? 2 : 1;
  auto from = static_cast<int>(bytesOf(conversion.from, pair));
  auto to = static_cast<int>(bytesOf(conversion.to, pair));
  Spread spread = of(Rule::Cast, laneBytes(conversion.from), to);
  spread.sourceWidth = from;
  spread.group = std::max(from, to);
  spread.slotByte = from == to ? 0 : conversion.slot * std::min(from, to);
  return spread;
}

RegisterMarks::RegisterMarks(size_t registerCount, const Machine &values, CoreShadow &shadow)
    : shadow(shadow), values(values), ub(shadow.of(isa::Memory::ub)), spare(registerCount),
      marks{threadRegisters(registerCount + 1)} {}

RegisterMarks::Registers RegisterMarks::registersOf(const Step &step, const Spread &spread) {
  using enum Move;
  uint64_t dst = bitOf(step.dst), a = bitOf(step.a), b = bitOf(step.b), c = bitOf(step.c);
  if (spread.rule != Rule::Move)
    return {spread.rule == Rule::Sum ? a : a | b, dst};
  // clang-format off
  switch (spread.move) {
  case Splat: case SplatArgument: case MaskQuarter: case Constant:
    return {spread.scalar != kDefined ? kMemory : 0, dst};
  case Copy: case Broadcast: case Pack: return {a, dst};
  case Keep: case Squeeze: return {a | b, dst};
  case Select: return {a | b | c, dst};
  case Interleave: case Deinterleave: return {a | b, dst | c};
  case Store: case StorePart: case StoreBlocks: case StoreMask: return {a | kMemory, 0};
  default: return {kMemory, dst};
  }
  // clang-format on
}

uint64_t RegisterMarks::concernsOf(const Step &step, const Spread &spread) {
  Registers registers = registersOf(step, spread);
  return registers.inputs | registers.results;
}

void RegisterMarks::clear(uint64_t bits) {
  for (bits &= undefined & ~kMemory; bits != 0; bits &= bits - 1) {
    auto id = static_cast<RegisterId>(std::countr_zero(bits));
    std::fill_n(marks.registers + id, id == kFirstShared ? spare - id : 1, Register{});
    undefined &= ~bitOf(id);
  }
}

void RegisterMarks::update(RegisterId id) {
  uint64_t any = 0;
  for (size_t i = 0; i < kLanes<uint64_t>; ++i)
    any |= lane<uint64_t>(marks[id], i);
  if (any != 0)
    undefined |= bitOf(id);
  else if (id < kFirstShared)
    undefined &= ~bitOf(id);
}

void RegisterMarks::follow(const Step &step, const Spread &how) {
  Registers registers = registersOf(step, how);
  if ((registers.inputs & undefined) == 0 && (registers.results & bitOf(kFirstShared)) == 0)
    return clear(registers.results);
  // clang-format off
  switch (how.rule) {
  case Rule::Move: move(step, how); break;
  case Rule::Lanes: spreadByLane(marks[step.dst], marks[step.a], marks[step.b], how.width); break;
  case Rule::Bitwise: bitwise(step, how.decisive); break;
  case Rule::Sum: case Rule::Extreme: reduce(step, how); break;
  case Rule::Cast: cast(step, how); break;
  }
  // clang-format on
  if (registers.results != 0)
    update(step.dst);
  if (how.rule == Rule::Move && (how.move == Move::Interleave || how.move == Move::Deinterleave))
    update(step.c);
}

void RegisterMarks::move(const Step &step, const Spread &how) {
  using enum Move;
  // clang-format off
  switch (how.move) {
  case Splat: case SplatArgument: case MaskQuarter: case Constant:
    std::memset(marks[step.dst], how.scalar, kRegisterBytes);
    return;
  case Copy: case Broadcast: case Pack: case Interleave: case Deinterleave:
    return step.run(step, marks);
  case Keep: case Squeeze: case Select: return choose(how.move, how.width, step);
  case Store: case StorePart: case StoreBlocks: case StoreMask: return store(step, how);
  default: return load(step, how);
  }
  // clang-format on
}

void RegisterMarks::load(const Step &step, const Spread &how) {
  Mark *dst = (*this)[step.dst];
  if (how.move == Move::LoadBlocks) {
    for (int64_t at = 0; at < kVectorBytes; at += kBlockBytes)
      shadow.read(readingOf(step, how, at * step.b), kBlockBytes, dst + at);
    return;
  }
  int64_t bytes = bytesLoaded(how.move, how.width);
  if (shadow.isDefined(readingOf(step, how), bytes)) {
    marks.registers[step.dst] = {};
    return;
  }
  Register loaded;
  shadow.read(readingOf(step, how), bytes, reinterpret_cast<Mark *>(loaded.bytes.data()));
  if (how.move == Move::LoadMask)
    fillLanes<Mark>(marks[step.dst], [&](size_t i) { return loaded.bytes[i / 8]; });
  else
    step.run({.dst = step.dst}, {marks.registers, loaded.bytes.data()});
}

void RegisterMarks::store(const Step &step, const Spread &how) {
  const Mark *value = (*this)[step.a];
  auto write = [&](int64_t skipped, int64_t bytes, const Mark *from) {
    if (isDefined(step.a))
      ub.fill(step.immediate + skipped, bytes, kDefined);
    else
      ub.write(step.immediate + skipped, bytes, from);
  };
  if (how.move == Move::StoreBlocks) {
    for (int64_t at = 0; at < step.c * kBlockBytes; at += kBlockBytes)
      write(at * step.b, kBlockBytes, value + at);
  } else if (how.move == Move::StoreMask) {
    std::array<Mark, kMaskBytes> packed;
    for (size_t i = 0; i < packed.size(); ++i)
      packed[i] = greatestOf(value + 8 * i, 8);
    write(0, kMaskBytes, packed.data());
  } else {
    write(0, step.c, value + step.b);
  }
}

void RegisterMarks::gather(const isa::op::VGather &in, isa::LocationId location, RegisterId mask) {
  int64_t width = laneBytes(in.type);
  Register gathered{};
  Mark ofIndices = kDefined;
  for (int64_t i = 0; i < std::min(isa::lanesOf(in.type), isa::lanesOf(isa::DType::i32)); ++i) {
    Mark mark = (*this)[mask][i * width];
    if (enabled<uint8_t>(values[mask], i * width)) {
      isa::Address element = in.src + lane<int32_t>(values[in.indices], i) * width;
      Mark ofIndex = greatestOf((*this)[in.indices] + i * sizeof(int32_t), sizeof(int32_t));
      ofIndices = std::max(ofIndices, ofIndex);
      if (mark == kDefined && ofIndex == kDefined)
        mark = shadow.read({location, isa::Memory::ub, element}, width);
    }
    std::memset(&gathered.bytes[i * width], mark, width);
  }
  if (ofIndices != kDefined)
    shadow.escapes.add({isa::Opcode::VGather, location, ofIndices, "indices"});
  marks.registers[in.dst] = gathered;
  update(in.dst);
}

void RegisterMarks::choose(Move move, int width, Step step) {
  RegisterId &mask = move == Move::Select ? step.c : step.b;
  const RegisterId given = std::exchange(mask, spare);
  bool isDecided = isDefined(given);
  Register undecided;
  if (!isDecided)
    withWidth(width, [&]<class T>(T) {
      fillLanes<T>(undecided.bytes.data(),
                   [&](size_t i) { return smear<T>(lane<T>(marks[given], i) & 0xFF); });
    });
  marks.registers[spare] = values.registers[given];
  (step.run != nullptr ? step.run : moveHandler(move, width))(step, marks);
  marks.registers[spare] = {};
  if (isDecided)
    return;
  if (move != Move::Squeeze)
    return spreadByLane(marks[step.dst], marks[step.dst], undecided.bytes.data(), 1);
  // Nothing is sure from the place that the first undecided lane might take.
  for (int64_t at = 0, kept = 0; at < kVectorBytes; at += width) {
    if (Mark mark = lane<Mark>(undecided.bytes.data(), at); mark != kDefined) {
      std::memset(marks[step.dst] + kept, mark, kVectorBytes - kept);
      return;
    }
    kept += enabled<uint8_t>(values[given], at) ? width : 0;
  }
}

void RegisterMarks::bitwise(const Step &step, uint8_t decisive) {
  const std::byte *a = marks[step.a], *b = marks[step.b], *x = values[step.a], *y = values[step.b];
  fillLanes<Mark>(marks[step.dst], [=](size_t i) {
    Mark ofA = lane<Mark>(a, i), ofB = lane<Mark>(b, i);
    int decided = (int{ofA == kDefined} & int{lane<uint8_t>(x, i) == decisive}) |
                  (int{ofB == kDefined} & int{lane<uint8_t>(y, i) == decisive});
    return decided != 0 ? kDefined : std::max(ofA, ofB);
  });
}

void RegisterMarks::reduce(const Step &step, const Spread &how) {
  if (how.rule == Rule::Extreme)
    choose(Move::Keep, how.width, {.dst = step.dst, .a = step.a, .b = step.b});
  Mark mark = greatestOf((*this)[how.rule == Rule::Extreme ? step.dst : step.a], kRegisterBytes);
  marks.registers[step.dst] = {};
  std::memset(marks[step.dst], mark, how.resultWidth);
}

void RegisterMarks::cast(const Step &step, const Spread &how) {
  choose(Move::Keep, how.width, {.dst = step.dst, .a = step.a, .b = step.b});
  withWidth(how.group, [&]<class T>(T) {
    auto bytesOf = [&](int width) {
      T low = static_cast<T>(~T{0}) >> 8 * (how.group - width);
      return static_cast<T>(width == how.group ? low : low << 8 * how.slotByte);
    };
    T from = bytesOf(how.sourceWidth), to = bytesOf(how.resultWidth);
    std::byte *lanes = marks[step.dst];
    fillLanes<T>(lanes, [=](size_t i) { return smear<T>(lane<T>(lanes, i) & from) & to; });
  });
}

} // namespace tlasim::sim
