// The rules of flags, barriers and mutexes.

#include "dialect/tla.h"
#include "isa/type_rules.h"

namespace tlasim::tla {

using namespace mlir;
using isa::Pipe;

namespace {

LogicalResult checkPipe(Operation *op, Pipe pipe) {
  isa::FunctionKind core = *enclosingKind(op);
  if (pipe == Pipe::ALL)
    return fail(op, "expected one pipe, got ALL");
  if (!isa::hasPipe(core, pipe))
    return fail(op, "a {} core has no pipe {}", nameOf(core), nameOf(pipe));
  return success();
}

} // namespace

LogicalResult FlagOp::check(Types &results) {
  if (getFrom() == getTo() || getFrom() == Pipe::ALL || getTo() == Pipe::ALL)
    return fail(*this,
                "expected two different pipes, got {} and {}; tla.pipe_barrier orders one pipe",
                nameOf(getFrom()), nameOf(getTo()));
  results.push_back(FlagType::get(getContext(), getFrom(), getTo()));
  return success();
}

LogicalResult CrossFlagOp::check(Types &results) {
  if (!isa::isCrossFlagMode(getMode()))
    return fail(*this, "the mode must be 0, 1, 2 or 4, got {}", getMode());
  results.push_back(CrossFlagType::get(getContext(), getMode()));
  return success();
}

LogicalResult MutexOp::check(Types &results) {
  if (getId() < -1 || getId() >= isa::kMutexIds)
    return fail(*this, "the id must be -1 or from 0 to {}, got {}", isa::kMutexIds - 1, getId());
  results.push_back(MutexType::get(getContext()));
  return success();
}

LogicalResult checkFlagUse(Operation *op) {
  auto flag = cast<FlagType>(op->getOperand(0).getType());
  return failure(failed(checkPipe(op, flag.getFrom())) || failed(checkPipe(op, flag.getTo())));
}

LogicalResult checkMutexUse(Operation *op, Pipe pipe) { return checkPipe(op, pipe); }

LogicalResult checkCrossFlagUse(Operation *op, Pipe pipe, std::optional<int64_t> aivId) {
  int64_t mode = cast<CrossFlagType>(op->getOperand(0).getType()).getMode();
  if (mode == 4 && aivId != 0 && aivId != 1)
    return fail(op, "a flag of mode 4 needs aiv_id 0 or 1");
  if (mode != 4 && aivId)
    return fail(op, "only a flag of mode 4 takes aiv_id");
  if (mode == 1 && enclosingKind(op) == isa::FunctionKind::cube)
    return fail(op, "a flag of mode 1 joins two vector cores, so it must be inside tla.vector()");
  if (mode < 2 && pipe == Pipe::S)
    return fail(op, "a flag of mode {} cannot use the scalar pipe", mode);
  return checkPipe(op, pipe);
}

LogicalResult PipeBarrierOp::check(Types &) {
  std::optional<isa::FunctionKind> kind = enclosingKind(*this);
  if (kind == isa::FunctionKind::simd || kind == isa::FunctionKind::simt)
    return fail(*this, "cannot be used inside tla.vec.func()");
  if (!kind && getPipe() != Pipe::ALL)
    return fail(*this, "must be inside tla.cube() or tla.vector()");
  if (getPipe() == Pipe::S)
    return fail(*this, "the scalar pipe runs in order, and takes no barrier");
  return getPipe() == Pipe::ALL ? success() : checkPipe(*this, getPipe());
}

LogicalResult LocalMemBarOp::check(Types &) {
  if (isa::isMemoryBarrier(getEarlier(), getLater()))
    return success();
  return fail(*this, "the chip has no barrier from {} to {}", nameOf(getEarlier()),
              nameOf(getLater()));
}

} // namespace tlasim::tla
