// Each repeat is copied into registers, goes through the 950's lane kernels, and is copied back.

#include "ub/ub_instruction.h"
#include "vector/handlers.h"

#include <bit>
#include <vector>

namespace tlasim::sim {

using isa::Memory;
using isa::Opcode;
namespace op = isa::op;

namespace {

/// The 950's instruction that computes the same lanes. Those that keep subnormals stay as they are.
Opcode laneOpcode(Opcode opcode) {
  using enum Opcode;
  // clang-format off
  switch (opcode) {
  case UbAdd: case UbAddS: return VAdd;
  case UbSub: return VSub;
  case UbMul: case UbMulS: return VMul;
  case UbMin: case UbMinS: return VMin;
  case UbMax: case UbMaxS: return VMax;
  case UbAnd: return VAnd;
  case UbOr: return VOr;
  case UbShlS: return VShl;
  case UbShrS: return VShr;
  case UbAbs: return VAbs;
  case UbNot: return VNot;
  case UbReduceAdd: return VReduceAdd;
  default: return opcode;
  }
  // clang-format on
}

/// Copies `count` elements of `width` bytes from one pitch to another.
void repitch(std::byte *dst, int64_t dstPitch, const std::byte *src, int64_t srcPitch,
             int64_t width, int64_t count) {
  forWidth(static_cast<int>(width), [=]<class T>(T) {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(dst + i * dstPitch, src + i * srcPitch, sizeof(T));
    return Handler();
  });
}

class UbExecutor {
public:
  UbExecutor(const isa::Command &command, const CoreMemory &memory)
      : in(command), memory(memory), width(static_cast<int>(in.dst.width)) {}

  void run() {
    if (in.scalar) {
      bool shifts = in.opcode == Opcode::UbShlS || in.opcode == Opcode::UbShrS;
      // A count outside the width must stay outside it in a narrow lane.
      int64_t value = shifts && static_cast<uint64_t>(*in.scalar) > 64 ? 64 : *in.scalar;
      moveHandler(Move::Splat, width)({.dst = B, .immediate = value}, machine);
    }
    using enum Opcode;
    // clang-format off
    switch (in.opcode) {
    case UbDup: return eachRepeat([&] { store(B); });
    case UbCopy: return eachRepeat([&] { store(A); });
    case UbCast: return cast();
    case UbCmp: case UbCmpS: return compare();
    case UbSelect: return select();
    case UbReduceMax: case UbReduceMin: return findExtremes();
    case UbBroadcast: return broadcast();
    case UbGather: return gather();
    case UbCompress: return compress();
    default: return compute();
    }
    // clang-format on
  }

private:
  enum : RegisterId { A, B, Result, Mask, Sparse, Count };

  std::byte *at(isa::Address address) const { return memory.at(Memory::ub, address); }

  static void copyPiece(std::byte *to, const std::byte *from, int64_t bytes) {
    if (bytes == isa::kVectorBytes)
      std::memcpy(to, from, kRegisterBytes);
    else
      std::memcpy(to, from, bytes);
  }

  void load(const UbSide &side, RegisterId id) {
    in.forEachPiece(side, repeat, [&](isa::Address start, int64_t byte, int64_t bytes) {
      copyPiece(machine[id] + byte, at(start), bytes);
    });
  }

  void store(RegisterId id) {
    if (in.resultBytes != 0)
      return copyPiece(at(in.dst.at(repeat, 0)), machine[id], in.resultBytes);
    in.forEachPiece(in.dst, repeat, [&](isa::Address start, int64_t byte, int64_t bytes) {
      copyPiece(at(start), machine[id] + byte, bytes);
    });
  }

  /// Lanes outside the mask stay zero in A and B.
  template <class F> void eachRepeat(F work) {
    for (repeat = 0; repeat < in.repeats; ++repeat) {
      load(in.a, A);
      load(in.b, B);
      work();
    }
  }

  void apply(const Step &step) {
    eachRepeat([&] {
      step.run(step, machine);
      store(Result);
    });
  }

  void compute() {
    Handler handler =
        (isa::isFloat(in.type) ? floatHandler : integerHandler)(laneOpcode(in.opcode), in.type);
    apply({handler, Result, A, B});
  }

  void findExtremes() {
    in.forEachLane([&](int64_t lane) { machine[Mask][lane * width] = std::byte{1}; });
    apply({extremeHandler(in.opcode == Opcode::UbReduceMax, in.type), Result, A, Mask});
  }

  void select() {
    in.forEachLane(
        [&](int64_t lane) { machine[Mask][lane * width] = std::byte{in.chooses(lane, memory)}; });
    apply({moveHandler(Move::Select, width), Result, A, B, Mask});
  }

  void cast() {
    auto cast = in.command.as<op::UbCast>();
    Conversion conversion{cast.type, cast.from, cast.rounding, cast.saturate != 0, 0};
    Handler fast = fastCastHandler(conversion);
    Step step = fast != nullptr ? Step{.run = fast, .immediate = std::bit_cast<int64_t>(conversion)}
                                : maskedCastStep(conversion);
    int64_t pitch = isa::kVectorBytes / in.lanes;
    step.a = in.a.width < pitch ? Sparse : A;
    step.b = Mask;
    step.dst = width < pitch ? Sparse : Result;
    std::memset(machine[Mask], 1, kRegisterBytes);
    eachRepeat([&] {
      if (step.a == Sparse)
        repitch(machine[Sparse], pitch, machine[A], in.a.width, in.a.width, in.lanes);
      step.run(step, machine);
      if (step.dst == Sparse)
        repitch(machine[Result], width, machine[Sparse], pitch, width, in.lanes);
      store(Result);
    });
  }

  void compare() {
    using enum isa::Comparison;
    isa::Comparison test =
        in.scalar ? in.command.as<op::UbCmpS>().test : in.command.as<op::UbCmp>().test;
    bool swaps = test == gt || test == ge;
    Step step{compareHandler(test == gt ? lt : (test == ge ? le : test), in.type), Mask,
              swaps ? B : A, swaps ? A : B};
    eachRepeat([&] {
      step.run(step, machine);
      repitch(machine[Sparse], 1, machine[Mask], width, 1, in.lanes);
      packMask(machine[Result], machine[Sparse]);
      store(Result);
    });
  }

  void broadcast() {
    Handler fill = moveHandler(Move::LoadElementToBlock, width);
    for (repeat = 0; repeat < in.repeats; ++repeat) {
      fill({.dst = Result}, {registers.data(), at(in.a.at(repeat, 0))});
      store(Result);
    }
  }

  void gather() {
    // Only the offsets as they are now were checked, and a repeat may overwrite later ones.
    std::vector<const std::byte *> elements;
    elements.reserve(in.repeats * in.lanes);
    for (repeat = 0; repeat < in.repeats; ++repeat)
      in.forEachLane(
          [&](int64_t lane) { elements.push_back(at(in.gathered(repeat, lane, memory))); });
    auto next = elements.begin();
    for (repeat = 0; repeat < in.repeats; ++repeat) {
      in.forEachLane(
          [&](int64_t lane) { std::memcpy(machine[Result] + lane * width, *next++, width); });
      store(Result);
    }
  }

  void compress() {
    int64_t kept = 0;
    in.forEachLane([&](int64_t lane) {
      bool keeps = in.chooses(lane, memory);
      machine[Mask][lane * width] = std::byte{keeps};
      kept += keeps ? width : 0;
    });
    Step step{moveHandler(Move::Squeeze, width), Result, A, Mask};
    eachRepeat([&] {
      step.run(step, machine);
      std::memcpy(at(in.dst.start + repeat * kept), machine[Result], kept);
    });
  }

  const UbInstruction in;
  const CoreMemory &memory;
  int width;
  int64_t repeat = 0;
  std::array<Register, Count> registers{};
  Machine machine{registers.data(), nullptr, nullptr};
};

} // namespace

void executeUb(const isa::Command &command, const CoreMemory &memory) {
  UbExecutor(command, memory).run();
}

} // namespace tlasim::sim
