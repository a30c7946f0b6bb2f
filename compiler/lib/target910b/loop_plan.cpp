#include "target910b/loop_plan.h"

#include "isa/chips.h"
#include "target910b/ub_lanes.h"

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::Comparison;
using isa::kBlockBytes;
using isa::kVectorBytes;

namespace {

/// More than any UB holds.
constexpr int64_t kWholeUb = int64_t{1} << 24;

bool isWideInteger(InstructionOp op, std::string_view name) {
  return llvm::is_contained({DType::i32, DType::i64}, enumOf<DType>(op, name));
}

int64_t bytesLoadedBy(InstructionOp load) {
  using enum isa::LoadDist;
  int64_t width = isa::bytesOf(enumOf<DType>(load, "type"));
  // clang-format off
  switch (enumOf<isa::LoadDist>(load, "dist")) {
  case broadcast: return width;
  case upsample: case unpack: return kVectorBytes / 2;
  case element_to_block: return kVectorBytes / kBlockBytes * width;
  case block: return kBlockBytes;
  default: return kVectorBytes;
  }
  // clang-format on
}

int64_t bytesStoredBy(InstructionOp store) {
  using enum isa::StoreDist;
  auto dist = enumOf<isa::StoreDist>(store, "dist");
  if (dist == first_element)
    return isa::bytesOf(enumOf<DType>(store, "type"));
  int64_t bytes = kVectorBytes;
  if (InstructionOp tail = definedBy(inputOf(store, "mask"), Opcode::PTail))
    if (std::optional<int64_t> count = ascend::constantOf(inputOf(tail, "count")))
      bytes = std::min(bytes, roundUp(isa::bytesOf(enumOf<DType>(tail, "type"),
                                                   std::clamp<int64_t>(*count, 1, kVectorBytes)),
                                      8));
  return dist == pack_b16 || dist == pack_b32 ? bytes / 2 : bytes;
}

class LoopPlanner {
public:
  LoopPlanner(flow::ForOp loop, Rewriter &out, function_ref<Index(Value)> valueOf,
              function_ref<bool(Value, DType)> isFull)
      : loop(loop), body(*loop.getBody()), out(out), valueOf(valueOf), isFull(isFull) {}

  std::optional<LoopPlan> run() && {
    int64_t step = valueOf(loop.getStep()).constant().value_or(0);
    if (step == 0 || std::abs(step) > kWholeUb)
      return std::nullopt;
    Index start = valueOf(loop.getStart()), span = valueOf(loop.getStop()) - start;
    plan.turns = ceilDiv(most(step > 0 ? span : Index(0) - span, 0), std::abs(step));
    plan.coversAll = true;
    plan.scalars[body.getArgument(0)] = {start, step};
    bool fits = plan.turns.constant().value_or(2) > 1 && guessCarriedScalars() &&
                llvm::all_of(body.without_terminator(), [&](Operation &op) { return visit(op); }) &&
                checkCarried() && checkAccesses();
    return fits ? std::optional(std::move(plan)) : std::nullopt;
  }

private:
  struct Access {
    InstructionOp op;
    UbReach reach;
    Affine address;
  };

  bool isInside(Value value) const { return value.getParentBlock() == &body; }
  Affine affineOf(Value value) const {
    return isInside(value) ? plan.scalars.lookup(value) : Affine{valueOf(value)};
  }

  void limit(const Index &turns) {
    if (turns.constant() == INT64_MAX ||
        (turns.constant() && plan.turns.constant() && *turns.constant() >= *plan.turns.constant()))
      return;
    plan.turns = least(plan.turns, turns);
    plan.coversAll = false;
  }
  void require(const Index &condition) { limit(out.choose(condition, INT64_MAX, 0)); }
  Index isAtMost(const Index &a, const Index &b) { return out.test(a, Comparison::le, b); }
  Index isEqual(const Index &a, const Index &b) { return out.test(a, Comparison::eq, b); }

  /// Leaves only the turns in which the value is not negative.
  void keepPositive(const Affine &value) {
    require(isAtMost(0, value.start));
    Index fall = most(Index(0) - value.slope, 0);
    limit(out.choose(fall, most(value.start, 0) / most(fall, 1) + 1, INT64_MAX));
  }

  /// Whether a >= b + margin in the first turn. Leaves only the turns in which that stays so.
  Index keepOrder(const Affine &a, const Affine &b, int64_t margin = 0) {
    for (const Affine *side : {&a, &b})
      keepUnwrapped(*side);
    Index start = a.start - b.start - margin, slope = a.slope - b.slope;
    Index holds = isAtMost(0, start);
    Index fall = most(out.choose(holds, Index(0) - slope, slope), 0);
    limit(out.choose(fall, out.choose(holds, start, Index(-1) - start) / most(fall, 1) + 1,
                     INT64_MAX));
    return holds;
  }

  /// Order means nothing once an i32 wraps.
  void keepUnwrapped(const Affine &value) {
    constexpr int64_t kMostStart = int64_t{1} << 30, kMostSlope = int64_t{1} << 14;
    if (!value.varies())
      return;
    auto isSmall = [&](const Index &number, int64_t bound) {
      return out.test(number + bound, Comparison::le, 2 * bound, DType::u64);
    };
    require(isSmall(value.start, kMostStart) & isSmall(value.slope, kMostSlope));
    limit(kMostStart / kMostSlope - 1);
  }

  /// What one turn adds on the way from the carried value to `value`, if no bound cuts in.
  std::optional<Index> stepTo(Value value, Value carried) {
    if (value == carried)
      return Index(0);
    auto op = value.getDefiningOp<InstructionOp>();
    if (!op || !isInside(value))
      return std::nullopt;
    Opcode opcode = op.getOpcode();
    Value a = op.getInputs().front(), b = op.getInputs().back();
    if (opcode == Opcode::Convert || opcode == Opcode::Bitcast)
      return stepTo(a, carried);
    if (!llvm::is_contained({Opcode::Add, Opcode::Sub, Opcode::Min, Opcode::Max}, opcode))
      return std::nullopt;
    if (isInside(b) && opcode != Opcode::Sub)
      std::swap(a, b);
    std::optional<Index> step = isInside(b) ? std::nullopt : stepTo(a, carried);
    if (!step || opcode == Opcode::Min || opcode == Opcode::Max)
      return step;
    return Index::apply(opcode, *step, valueOf(b));
  }

  bool guessCarriedScalars() {
    for (unsigned index = 0; index < loop.getNumResults(); ++index) {
      flow::Carried carried{loop, index};
      if (!mlir::isa<IntegerType>(carried.result().getType()))
        continue;
      std::optional<Index> step = stepTo(carried.sources()[1]->get(), carried.argument());
      if (!step)
        return false;
      plan.scalars[carried.argument()] = {valueOf(carried.sources()[0]->get()), *step};
    }
    return true;
  }

  std::optional<Index> slopeOf(InstructionOp op, ArrayRef<Affine> in) {
    Opcode opcode = op.getOpcode();
    if (llvm::none_of(in, std::mem_fn(&Affine::varies)))
      return Index(0);
    if (opcode == Opcode::Select)
      return in[0].varies() ? std::nullopt
                            : std::optional(out.choose(in[0].start, in[1].slope, in[2].slope));
    if (opcode == Opcode::Convert)
      return isWideInteger(op, "to") && isWideInteger(op, "from") ? std::optional(in[0].slope)
                                                                  : std::nullopt;
    if (op.getFixed().empty() || !isWideInteger(op, "type"))
      return std::nullopt;
    switch (opcode) {
    case Opcode::Bitcast:
      return in[0].slope;
    case Opcode::Neg:
      return Index(0) - in[0].slope;
    case Opcode::Add:
    case Opcode::Sub:
      return Index::apply(opcode, in[0].slope, in[1].slope);
    case Opcode::Mul:
      if (in[0].varies() && in[1].varies())
        return std::nullopt;
      return in[0].slope * in[1].start + in[1].slope * in[0].start;
    case Opcode::Shl:
      return in[1].varies() ? std::nullopt : std::optional(in[0].slope << in[1].start);
    case Opcode::Max:
      return out.choose(keepOrder(in[0], in[1]), in[0].slope, in[1].slope);
    case Opcode::Min:
      return out.choose(keepOrder(in[0], in[1]), in[1].slope, in[0].slope);
    case Opcode::Cmp: {
      auto test = enumOf<Comparison>(op, "test");
      if (test != Comparison::le && test != Comparison::gt)
        keepOrder(in[0], in[1]);
      if (test != Comparison::lt && test != Comparison::ge)
        keepOrder(in[0], in[1], 1);
      return Index(0);
    }
    default:
      return std::nullopt;
    }
  }

  bool visitScalar(InstructionOp op) {
    SmallVector<Affine, 3> inputs;
    for (Value input : op.getInputs())
      inputs.push_back(affineOf(input));
    std::optional<Index> slope = isPure(op) ? slopeOf(op, inputs) : std::nullopt;
    if (!slope)
      return false;
    Indices operands = operandsOf(op, [&](Value value) { return affineOf(value).start; });
    plan.scalars[op.getResult(0)] = {out.emit(op.getOpcode(), operands), *slope};
    return true;
  }

  bool visit(Operation &operation) {
    if (auto constant = dyn_cast<ascend::ConstantOp>(operation))
      plan.scalars[constant] = {*ascend::constantOf(constant)};
    auto op = dyn_cast<InstructionOp>(operation);
    if (!op || op.getInfo().unit == isa::Unit::S)
      return mlir::isa<ascend::ConstantOp, ascend::AllLanesOp>(operation);
    if (op.getInfo().unit == isa::Unit::PURE)
      return visitScalar(op);
    if (op.getOpcode() == Opcode::PTail) {
      Affine count = affineOf(inputOf(op, "count"));
      keepUnwrapped(count);
      if (count.varies())
        keepPositive({count.start - isa::lanesOf(enumOf<DType>(op, "type")), count.slope});
      return true;
    }
    std::optional<UbReach> reach = reachOf(op);
    if (reach)
      accesses.push_back({op, *reach, affineOf(reach->address)});
    return llvm::none_of(op->getOpOperands(), [&](OpOperand &operand) {
      bool isAddress = reach && operand.getOperandNumber() == 0;
      return !isAddress && mlir::isa<IntegerType>(operand.get().getType()) &&
             affineOf(operand.get()).varies();
    });
  }

  /// A full mask, or a tail that the plan keeps full.
  bool enablesEveryLane(Value mask, DType type) {
    if (!isInside(mask))
      return isFull(mask, type);
    InstructionOp tail = definedBy(mask, Opcode::PTail);
    return tail && affineOf(inputOf(tail, "count")).varies() &&
           isa::bitsOf(enumOf<DType>(tail, "type")) <= isa::bitsOf(type);
  }

  bool checkCarried() {
    for (unsigned index = 0; index < loop.getNumResults(); ++index) {
      flow::Carried carried{loop, index};
      Value argument = carried.argument(), next = carried.sources()[1]->get();
      if (mlir::isa<IntegerType>(argument.getType())) {
        Affine guess = affineOf(argument), found = affineOf(next);
        require(isEqual(found.start, guess.at(1)) & isEqual(found.slope, guess.slope));
        keepUnwrapped(guess);
        continue;
      }
      auto op = next.getDefiningOp<InstructionOp>();
      if (!op || !argument.hasOneUse() || *argument.user_begin() != op || !next.hasOneUse() ||
          op.getOpcode() < Opcode::VAdd || op.getOpcode() > Opcode::VMax ||
          !UbLanes::canAccumulate(op.getOpcode(), enumOf<DType>(op, "type")) ||
          !enablesEveryLane(inputOf(op, "mask"), enumOf<DType>(op, "type")) ||
          !plan.accumulations.insert(op).second)
        return false;
    }
    return true;
  }

  void checkStride(const Access &access) {
    const Index &slope = access.address.slope;
    int64_t widest = isa::maxUbStride(Opcode::UbAdd);
    // A broadcast repeats over elements that lie close together.
    InstructionOp op = access.op;
    bool broadcasts =
        op.getOpcode() == Opcode::VLoad &&
        llvm::is_contained({isa::LoadDist::broadcast, isa::LoadDist::element_to_block},
                           enumOf<isa::LoadDist>(op, "dist"));
    if (std::optional<int64_t> step = slope.constant(); broadcasts && step && *step >= 0) {
      int64_t width = isa::bytesOf(enumOf<DType>(op, "type"));
      if (*step % width == 0 && *step <= kVectorBytes / kBlockBytes * width)
        return;
    }
    require(out.test(slope, Comparison::le, widest, DType::u64) &
            isEqual(slope & (kBlockBytes - 1), 0));
  }

  void keepTurnsApart(const Access &store) {
    const Index &slope = store.address.slope;
    Index apart = isAtMost(store.reach.bytes, slope);
    InstructionOp op = store.op;
    if (op.getOpcode() != Opcode::VStoreBlocks)
      return require(apart);
    // Or the turns fill the gaps between the blocks of the first.
    require(isAtMost(kBlockBytes, slope));
    limit(out.choose(apart, INT64_MAX, affineOf(inputOf(op, "stride")).start / most(slope, 1)));
  }

  /// Returns whether that took arithmetic at run time.
  bool keepApart(const Access &store, const Access &other) {
    constexpr int64_t kOffsetMask = (int64_t{1} << 48) - 1;
    std::optional<int64_t> known = distanceBetween(other.reach.address, store.reach.address);
    Index distance =
        known ? Index(*known)
              : (other.address.start & kOffsetMask) - (store.address.start & kOffsetMask);
    Index both = most(distance + other.reach.bytes, Index(store.reach.bytes) - distance);
    Index inStep =
        isEqual(store.address.slope, other.address.slope) & isAtMost(both, store.address.slope);
    if (inStep.constant() == 1)
      return false;
    // Otherwise the one that starts lower must stay below the other.
    Index isAbove = isAtMost(0, distance);
    Index gap =
        out.choose(isAbove, distance - store.reach.bytes, Index(-other.reach.bytes) - distance);
    Index slope = out.choose(isAbove, store.address.slope, other.address.slope);
    Index below =
        out.choose(isAtMost(0, gap), out.choose(slope, gap / most(slope, 1) + 1, INT64_MAX), 0);
    Index turns = out.choose(inStep, INT64_MAX, below);
    limit(turns);
    return !turns.constant();
  }

  bool checkAccesses() {
    constexpr int kMostChecks = 32;
    int checks = 0;
    for (const Access &access : accesses) {
      checkStride(access);
      if (!access.reach.writes)
        continue;
      keepTurnsApart(access);
      for (const Access &other : accesses)
        if ((!other.reach.writes || &other < &access) &&
            mayShareAllocation(access.reach.address, other.reach.address) &&
            keepApart(access, other) && ++checks > kMostChecks)
          return false;
      if (access.address.slope.constant().value_or(kBlockBytes) < kBlockBytes)
        return false;
    }
    return plan.turns.constant().value_or(2) > 1;
  }

  flow::ForOp loop;
  Block &body;
  Rewriter &out;
  function_ref<Index(Value)> valueOf;
  function_ref<bool(Value, DType)> isFull;
  LoopPlan plan;
  std::vector<Access> accesses;
};

} // namespace

std::optional<LoopPlan> planLoop(flow::ForOp loop, Rewriter &out,
                                 function_ref<Index(Value)> valueOf,
                                 function_ref<bool(Value, DType)> isFull) {
  return LoopPlanner(loop, out, valueOf, isFull).run();
}

std::optional<UbReach> reachOf(Operation *operation) {
  auto op = dyn_cast<InstructionOp>(operation);
  if (!op || op.getInputs().empty())
    return std::nullopt;
  Value address = op.getInputs().front();
  switch (op.getOpcode()) {
  case Opcode::VLoad:
    return UbReach{address, bytesLoadedBy(op), false};
  case Opcode::VLoadPair:
    return UbReach{address, 2 * kVectorBytes, false};
  case Opcode::VGather:
    return UbReach{address, kWholeUb, false};
  case Opcode::VLoadBlocks:
  case Opcode::VStoreBlocks: {
    int64_t stride = ascend::constantOf(inputOf(op, "stride")).value_or(kWholeUb);
    int64_t last = (kVectorBytes / kBlockBytes - 1) * std::clamp<int64_t>(stride, 0, kWholeUb);
    return UbReach{address, last + kBlockBytes, op.getOpcode() == Opcode::VStoreBlocks};
  }
  case Opcode::VStore:
    return UbReach{address, bytesStoredBy(op), true};
  case Opcode::PLoad:
  case Opcode::PStore:
    return UbReach{address, kVectorBytes / 8, op.getOpcode() == Opcode::PStore};
  case Opcode::Store:
    if (enumOf<isa::Memory>(op, "memory") == isa::Memory::ub)
      return UbReach{address, isa::bytesOf(enumOf<DType>(op, "type")), true};
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

} // namespace tlasim::compiler::a2
