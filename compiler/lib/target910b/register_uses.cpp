#include "target910b/register_uses.h"

#include "target910b/loop_plan.h"
#include "target910b/ub_program.h"

#include <llvm/ADT/SetVector.h>

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

bool hasDist(InstructionOp op, isa::StoreDist dist) {
  return op.getOpcode() == Opcode::VStore && enumOf<isa::StoreDist>(op, "dist") == dist;
}

} // namespace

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
      if (op && op.getOpcode() >= Opcode::PAnd && op.getOpcode() <= Opcode::PMov) {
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
