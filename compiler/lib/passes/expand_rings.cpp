// Turns each ring into allocations and cross-core flags of mode 2, which both chips have.
//
// Each side counts its turns, and so knows its slot. A push waits for `free` and later sets
// `full`; a pop does the opposite. The consumer frees every slot at the start, and the producer
// takes those signals back at the end. Each pair of a producer's and a consumer's pipe has its own
// two flags, since a flag orders one pipe on each side.

#include "dialect/tla.h"
#include "passes/passes.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSet.h>

#include <set>

namespace tlasim::compiler {

using namespace mlir;
using isa::FunctionKind;
using isa::Pipe;

namespace {

constexpr int64_t kCubeAndBothVectors = 2;

/// A push or a pop, which holds its slot up to and including `last`, in its own block.
struct SlotTurn {
  Operation *op, *last;
};

/// The pushes or the pops of a ring.
struct RingSide {
  SmallVector<SlotTurn> turns;
  std::set<Pipe> pipes;
  FunctionKind core{};
};

Pipe pipeOfAccess(Operation *op) {
  return op->getParentOfType<tla::VecFuncOp>() ? Pipe::V : tla::workPipe(op).value_or(Pipe::S);
}

/// Finds what reads or writes the slot, through any view, pointer, branch or inner loop.
LogicalResult findAccesses(SlotTurn &turn, std::set<Pipe> &pipes) {
  Block *home = turn.op->getBlock();
  // With whether the value has left the block.
  llvm::SetVector<std::pair<Value, int>> views;
  views.insert({turn.op->getResult(0), false});
  for (size_t next = 0; next < views.size(); ++next) {
    auto [view, hasLeft] = views[next];
    for (OpOperand &use : view.getUses()) {
      Operation *user = use.getOwner();
      if (isa_and_present<flow::FlowDialect>(user->getDialect())) {
        bool yields = mlir::isa<flow::YieldOp>(user);
        Operation *carrier = yields ? user->getParentOp() : user;
        unsigned bounds = user->getNumOperands() - carrier->getNumResults();
        flow::Carried carried{carrier, use.getOperandNumber() - bounds};
        for (Value value : {carried.result(), Value(carried.argument())})
          if (value)
            views.insert({value, hasLeft != 0 || (yields && user->getBlock() == home)});
      } else if (isMemoryEffectFree(user)) {
        if (mlir::isa<tla::TensorType, tla::PointerType>(user->getResult(0).getType()) &&
            (use.getOperandNumber() == 0 || mlir::isa<tla::WhereOp>(user)))
          views.insert({user->getResult(0), hasLeft});
      } else if (hasLeft != 0) {
        InFlightDiagnostic error = tla::fail(
            turn.op, "a slot goes back at the end of the branch or round that took it, at the "
                     "latest, so its tile cannot be used after that");
        error.attachNote(user->getLoc()) << "it is used here";
        return error;
      } else {
        pipes.insert(pipeOfAccess(user));
        Operation *holder = home->findAncestorOpInBlock(*user);
        turn.last = turn.last->isBeforeInBlock(holder) ? holder : turn.last;
      }
    }
  }
  return success();
}

/// Flags count, so slots must go back in the order in which they were taken.
LogicalResult keepInOrder(MutableArrayRef<SlotTurn> turns, int64_t slots) {
  SmallVector<SlotTurn> held;
  for (SlotTurn &turn : turns) {
    llvm::erase_if(held, [&](SlotTurn earlier) {
      Operation *here = earlier.op->getBlock()->findAncestorOpInBlock(*turn.op);
      return !here || earlier.last->isBeforeInBlock(here);
    });
    if (!held.empty()) {
      bool isNested = held.back().op->getBlock() != turn.op->getBlock();
      if (isNested || std::ssize(held) >= slots) {
        InFlightDiagnostic error =
            isNested
                ? tla::fail(turn.op, "slots go back in order, so this cannot stand in a branch "
                                     "or loop while an earlier tile is still in use")
                : tla::fail(turn.op, "all {} slots are still in use; raise slot_num", slots);
        error.attachNote(held.front().last->getLoc()) << "an earlier tile is used until here";
        return error;
      }
      turn.last = turn.last->isBeforeInBlock(held.back().last) ? held.back().last : turn.last;
    }
    held.push_back(turn);
  }
  return success();
}

class RingExpansion {
public:
  explicit RingExpansion(tla::RingOp ring)
      : ring(ring), kernel(ring->getParentOfType<tla::KernelOp>()), builder(ring),
        location(ring.getLoc()) {}

  LogicalResult run() {
    kernel.walk([&](Operation *op) {
      if (mlir::isa<tla::RingPushOp, tla::RingPopOp>(op) && op->getOperand(0) == ring)
        (mlir::isa<tla::RingPushOp>(op) ? producer : consumer).turns.push_back({op, op});
    });
    if (producer.turns.size() + consumer.turns.size() != llvm::range_size(ring->getUses()))
      return tla::fail(ring, "a ring cannot be chosen at run time");
    if (!ring->use_empty()) {
      if (failed(study(producer)) || failed(study(consumer)))
        return failure();
      expand();
    }
    ring.erase();
    return success();
  }

private:
  LogicalResult study(RingSide &side) {
    if (producer.turns.empty() || consumer.turns.empty())
      return tla::fail(ring, "'{}' is {}", ring.getName().str(),
                       producer.turns.empty() ? "popped but never pushed"
                                              : "pushed but never popped");
    bool cubeProduces = tla::enclosingKind(producer.turns.front().op) == FunctionKind::cube;
    side.core = cubeProduces == (&side == &producer) ? FunctionKind::cube : FunctionKind::vector;
    for (SlotTurn &turn : side.turns) {
      if (tla::enclosingKind(turn.op) != side.core)
        return tla::fail(turn.op, "a ring has one direction, and '{}' goes from {}",
                         ring.getName().str(), cubeProduces ? "cube to vector" : "vector to cube");
      if (failed(findAccesses(turn, side.pipes)))
        return failure();
    }
    if (side.pipes.empty())
      side.pipes = {side.core == FunctionKind::cube ? Pipe::MTE1 : Pipe::V};
    return keepInOrder(side.turns, ring.getSlotNum());
  }

  void expand() {
    auto tile = cast<tla::TensorType>(producer.turns.front().op->getResult(0).getType());
    int64_t elements = 1;
    for (int64_t extent : tile.getShape())
      elements *= extent;
    auto pointer = tla::PointerType::get(ring.getContext(), tile.getDtype(), tile.getMemory());
    int64_t alignment = tile.getMemory() == isa::Memory::l1 ? isa::kFractalBytes : isa::kBlockBytes;
    for (int64_t slot = 0; slot < ring.getSlotNum(); ++slot)
      slots.push_back(builder.create<tla::AllocateOp>(
          location, pointer, fmt::format("{}[{}]", ring.getName().str(), slot), tile.getDtype(),
          tile.getMemory(), elements, alignment, false));

    builder.setInsertionPointToStart(kernel.getBody());
    onceForEachSlot(consumer, [&] { signal<tla::CrossSetOp>(consumer, "free"); });
    builder.setInsertionPointToEnd(kernel.getBody());
    onceForEachSlot(producer, [&] { signal<tla::CrossWaitOp>(producer, "free"); });
    expandTurns(producer, "free", "full");
    expandTurns(consumer, "full", "free");
  }

  void onceForEachSlot(const RingSide &side, function_ref<void()> emit) {
    Operation *region = side.core == FunctionKind::cube
                            ? builder.create<tla::CubeOp>(location).getOperation()
                            : builder.create<tla::VectorOp>(location).getOperation();
    builder.createBlock(&region->getRegion(0));
    for (size_t slot = 0; slot < slots.size(); ++slot)
      emit();
  }

  void expandTurns(const RingSide &side, StringRef awaited, StringRef sent) {
    for (SlotTurn turn : side.turns) {
      location = turn.op->getLoc();
      builder.setInsertionPointAfter(turn.last);
      signal<tla::CrossSetOp>(side, sent);
    }
    for (SlotTurn turn : side.turns) {
      location = turn.op->getLoc();
      builder.setInsertionPoint(turn.op);
      signal<tla::CrossWaitOp>(side, awaited);
      turn.op->getResult(0).replaceAllUsesWith(
          nextSlot(cast<tla::TensorType>(turn.op->getResult(0).getType())));
      turn.op->erase();
    }
  }

  template <class Use> void signal(const RingSide &side, StringRef state) {
    for (Pipe filler : producer.pipes)
      for (Pipe user : consumer.pipes) {
        std::string name = fmt::format("{}.{}", ring.getName().str(), state.str());
        if (producer.pipes.size() * consumer.pipes.size() > 1)
          name += fmt::format(".{}.{}", nameOf(filler), nameOf(user));
        Value flag = builder.create<tla::CrossFlagOp>(
            ring.getLoc(), tla::CrossFlagType::get(ring.getContext(), kCubeAndBothVectors), name,
            kCubeAndBothVectors);
        builder.create<Use>(location, flag, &side == &producer ? filler : user, nullptr);
      }
  }

  Value constant(int64_t number) {
    return builder.create<tla::ConstantOp>(location, builder.getI32Type(), isa::DType::i32, number);
  }

  Value nextSlot(tla::TensorType type) {
    Value turn = builder.create<tla::TakeTurnOp>(location, builder.getI32Type(), ring.getName(),
                                                 ring.getSlotNum());
    Value pointer = slots.front();
    for (int64_t slot = 1; slot < std::ssize(slots); ++slot) {
      Value isThis = builder.create<tla::CmpOp>(location, builder.getI1Type(), turn, constant(slot),
                                                nullptr, isa::Comparison::eq);
      pointer =
          builder.create<tla::WhereOp>(location, pointer.getType(), isThis, slots[slot], pointer);
    }
    isa::Layout layout = type.getLayout();
    SmallVector<Value> numbers;
    for (auto field : isa::kLayoutFields<int64_t>)
      for (int64_t number : layout.*field)
        numbers.push_back(constant(number));
    return builder.create<tla::MakeTensorOp>(location, type, pointer, numbers, layout.tag);
  }

  tla::RingOp ring;
  tla::KernelOp kernel;
  OpBuilder builder;
  Location location;
  RingSide producer, consumer;
  SmallVector<Value> slots;
};

} // namespace

LogicalResult expandRings(ModuleOp module, const Options &) {
  for (auto kernel : module.getOps<tla::KernelOp>()) {
    SmallVector<tla::RingOp> rings;
    kernel.walk([&](tla::RingOp ring) { rings.push_back(ring); });
    llvm::StringSet<> names;
    for (tla::RingOp ring : rings) {
      if (!names.insert(ring.getName()).second)
        return tla::fail(ring, "there is already a ring named '{}'", ring.getName().str());
      if (failed(RingExpansion(ring).run()))
        return failure();
    }
  }
  return success();
}

} // namespace tlasim::compiler
