#include "target910b/register_uses.h"

#include "isa/mask_pattern.h"
#include "target910b/loop_plan.h"
#include "target910b/ub_program.h"

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

bool hasDist(InstructionOp op, isa::StoreDist dist) {
  return op.getOpcode() == Opcode::VStore && enumOf<isa::StoreDist>(op, "dist") == dist;
}

bool isMaskLogic(InstructionOp op) {
  return op.getOpcode() >= Opcode::PAnd && op.getOpcode() <= Opcode::PMov;
}

/// Whether a lane of the result comes from the same bytes of each operand.
bool worksByLane(InstructionOp op) {
  Opcode opcode = op.getOpcode();
  return (opcode >= Opcode::VAdd && opcode <= Opcode::VSqrt) ||
         (opcode >= Opcode::VSelect && opcode <= Opcode::VCmpS);
}

bool readsOnlyUnderMask(InstructionOp op, Value operand) {
  Opcode opcode = op.getOpcode();
  if (opcode == Opcode::VSelect)
    return operand != inputOf(op, "b");
  return worksByLane(op) || (opcode >= Opcode::VSqueeze && opcode <= Opcode::VReduceMin) ||
         (opcode == Opcode::VStore && !hasDist(op, isa::StoreDist::first_element)) ||
         opcode == Opcode::VStoreBlocks;
}

constexpr int kDeepestMask = 32;

/// Whether the mask or scalar is known before the load, or can be worked out there and now is.
bool bringBefore(Value value, Operation *load, int depth = 0) {
  if (value.getParentBlock() != load->getBlock())
    return value.getParentBlock()->findAncestorOpInBlock(*load) != nullptr;
  Operation *op = value.getDefiningOp();
  if (op == nullptr || op->isBeforeInBlock(load))
    return true;
  if (depth == kDeepestMask || op->getNumRegions() > 0 || !isPure(op) ||
      !llvm::all_of(op->getOperands(),
                    [&](Value operand) { return bringBefore(operand, load, depth + 1); }))
    return false;
  op->moveBefore(load);
  return true;
}

/// A tail or pattern that may leave the last lanes out, and outside which the mask enables none.
Value boundOf(Value mask) {
  SmallVector<Value> candidates{mask};
  for (size_t next = 0; next < std::min<size_t>(candidates.size(), kDeepestMask); ++next) {
    auto op = candidates[next].getDefiningOp<InstructionOp>();
    if (!op)
      continue;
    if (op.getOpcode() == Opcode::PTail || op.getOpcode() == Opcode::PSet) {
      if (knownLanesOf(op).value_or(0) < isa::lanesOf(enumOf<DType>(op, "type")))
        return candidates[next];
    } else if (op.getOpcode() == Opcode::PAnd) {
      llvm::append_range(candidates, op.getInputs());
    } else if (Value own = inputOf(op, "mask")) {
      candidates.push_back(own);
    }
  }
  return {};
}

std::optional<UsedLanes> usedLanesOf(InstructionOp load) {
  constexpr size_t kMostValues = 256;
  UsedLanes used;
  // Registers, with 0, and the masks that come of them, with the width of their lanes.
  SetVector<std::pair<Value, int64_t>> reached;
  reached.insert({load.getResult(0), 0});
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [value, maskWidth] = reached[next];
    for (Operation *operation : value.getUsers()) {
      auto user = dyn_cast<InstructionOp>(operation);
      if (!user || next == kMostValues)
        return std::nullopt;
      if (isMaskLogic(user)) {
        reached.insert({user.getResult(0), maskWidth});
        continue;
      }
      // At another width a mask goes through the scalar unit, all lanes at once.
      if (maskWidth != 0 && maskWidthOf(user) != maskWidth)
        return std::nullopt;
      used.width = std::max(used.width, maskWidthOf(user));
      if (user.getOpcode() == Opcode::VCast)
        used.width = std::max(used.width, isa::bytesOf(enumOf<DType>(user, "to")));
      Value bound = maskWidth == 0 && readsOnlyUnderMask(user, value)
                        ? boundOf(inputOf(user, "mask"))
                        : Value();
      if (bound && bringBefore(bound, load)) {
        used.masks.insert(bound);
      } else if (worksByLane(user)) {
        bool givesMask = mlir::isa<ascend::MaskType>(user.getResult(0).getType());
        reached.insert({user.getResult(0), givesMask ? maskWidthOf(user) : 0});
      } else {
        return std::nullopt;
      }
    }
  }
  return used;
}

} // namespace

std::optional<int64_t> knownLanesOf(InstructionOp mask) {
  if (mask.getOpcode() == Opcode::PTail)
    return ascend::constantOf(inputOf(mask, "count"));
  return isa::lanesOfPattern(enumOf<isa::MaskPattern>(mask, "pattern"),
                             isa::lanesOf(enumOf<DType>(mask, "type")))
      .count;
}

UsedLanesByLoad findUsedLanes(Operation *function) {
  UsedLanesByLoad byLoad;
  for (InstructionOp load : findAll(function, {Opcode::VLoad, Opcode::VLoadBlocks}))
    if (std::optional<UsedLanes> used = usedLanesOf(load))
      byLoad[load] = std::move(*used);
  return byLoad;
}

int64_t maskWidthOf(InstructionOp op) {
  if (op.getOpcode() == Opcode::PStore)
    return 1;
  if (hasDist(op, isa::StoreDist::pack_b16))
    return 2;
  if (hasDist(op, isa::StoreDist::pack_b32))
    return 4;
  return isa::bytesOf(enumOf<DType>(op, op.getOpcode() == Opcode::VCast ? "from" : "type"));
}

int64_t narrowestUseOf(Value mask) {
  int64_t width = sizeof(int64_t);
  SetVector<Value> reached;
  reached.insert(mask);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      auto op = dyn_cast<InstructionOp>(user);
      if (op && isMaskLogic(op)) {
        reached.insert(op.getResult(0));
      } else if (op) {
        width = std::min(width, maskWidthOf(op));
      } else {
        Operation *flow = mlir::isa<flow::YieldOp>(user) ? user->getParentOp() : user;
        flow::Carried carried{flow, use.getOperandNumber() + flow->getNumResults() -
                                        user->getNumOperands()};
        reached.insert(carried.result());
        if (carried.argument())
          reached.insert(carried.argument());
      }
    }
  return width;
}

bool isReadUnderItsMask(InstructionOp op) {
  return llvm::all_of(op->getUsers(), [&](Operation *operation) {
    auto user = dyn_cast<InstructionOp>(operation);
    if (!user || inputOf(user, "mask") != inputOf(op, "mask"))
      return false;
    Opcode opcode = user.getOpcode();
    bool byLane = (opcode >= Opcode::VAdd && opcode <= Opcode::VSqrt) ||
                  (opcode >= Opcode::VSqueeze && opcode <= Opcode::VReduceMin) ||
                  (opcode >= Opcode::VCast && opcode <= Opcode::VCmpS) ||
                  (opcode == Opcode::VStore && !hasDist(user, isa::StoreDist::first_element));
    return byLane && maskWidthOf(user) == maskWidthOf(op);
  });
}

bool isOnlyFirstLaneRead(Value value) {
  DType type = enumOf<DType>(value.getDefiningOp<InstructionOp>(), "type");
  return llvm::all_of(value.getUsers(), [&](Operation *operation) {
    auto user = dyn_cast<InstructionOp>(operation);
    return user &&
           (user.getOpcode() == Opcode::VBroadcast ||
            hasDist(user, isa::StoreDist::first_element)) &&
           enumOf<DType>(user, "type") == type;
  });
}

bool staysInMemory(InstructionOp load) {
  Block &block = *load->getBlock();
  Operation *last = load;
  SetVector<Value> views;
  views.insert(load.getResult(0));
  for (size_t next = 0; next < views.size(); ++next)
    for (Operation *user : views[next].getUsers()) {
      if (Operation *here = block.findAncestorOpInBlock(*user); last->isBeforeInBlock(here))
        last = here;
      // Under a full mask, a select is its first operand.
      if (auto op = dyn_cast<InstructionOp>(user); op && op.getOpcode() == Opcode::VSelect)
        views.insert(op.getResult(0));
    }
  UbReach loaded = *reachOf(load);
  for (Operation *op = load; op != last;) {
    op = op->getNextNode();
    WalkResult result = op->walk([&](Operation *inner) {
      std::optional<UbReach> reach = reachOf(inner);
      return reach && reach->writes &&
                     mayOverlap(reach->address, reach->bytes, loaded.address, loaded.bytes)
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    });
    if (result.wasInterrupted())
      return false;
  }
  return true;
}

} // namespace tlasim::compiler::a2
