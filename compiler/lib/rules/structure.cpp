// Where operations may stand, and the rules of kernels and regions.

#include "dialect/tla.h"
#include "isa/type_rules.h"

namespace tlasim::tla {

using namespace mlir;
using isa::FunctionKind;

namespace {

/// Null if the operation may stand where it does.
const char *misplacement(Scope scope, std::optional<FunctionKind> kind) {
  bool inFunction = kind == FunctionKind::simd || kind == FunctionKind::simt;
  auto unless = [](bool fits, const char *message) { return fits ? nullptr : message; };
  if (inFunction && (scope == Scope::Core || scope == Scope::Vector))
    return "cannot be used inside tla.vec.func()";
  switch (scope) {
  case Scope::Kernel:
    return unless(!kind, "cannot be nested in another tla.cube() or tla.vector()");
  case Scope::Core:
  case Scope::CoreOrFunction:
    return unless(kind.has_value(), "must be inside tla.cube() or tla.vector()");
  case Scope::Cube:
    return unless(kind == FunctionKind::cube, "must be inside tla.cube()");
  case Scope::Vector:
    return unless(kind == FunctionKind::vector, "must be inside tla.vector()");
  case Scope::Simd:
    return unless(kind == FunctionKind::simd, "must be inside tla.vec.func(mode=\"simd\")");
  case Scope::Simt:
    return unless(kind == FunctionKind::simt, "must be inside tla.vec.func(mode=\"simt\")");
  default:
    return nullptr;
  }
}

/// Folding may reveal numbers that a tensor's type does not state.
bool satisfies(Type inferred, Type declared) {
  auto tensor = dyn_cast<TensorType>(inferred);
  return inferred == declared || (tensor && mlir::isa<TensorType>(declared) &&
                                  joinTensorTypes(tensor, cast<TensorType>(declared)) == declared);
}

} // namespace

std::optional<FunctionKind> enclosingKind(Operation *op) {
  while ((op = op->getParentOp())) {
    if (auto function = dyn_cast<VecFuncOp>(op))
      return function.getThreads() ? FunctionKind::simt : FunctionKind::simd;
    if (mlir::isa<CubeOp, VectorOp>(op))
      return mlir::isa<CubeOp>(op) ? FunctionKind::cube : FunctionKind::vector;
  }
  return std::nullopt;
}

LogicalResult verifyChecked(Operation *op) {
  auto checked = cast<Checked>(op);
  if (!op->getParentOfType<KernelOp>())
    return fail(op, "must be inside a kernel");
  if (checked.getScope() != Scope::Anywhere)
    if (const char *problem = misplacement(checked.getScope(), enclosingKind(op)))
      return fail(op, "{}", problem);
  SmallVector<Type, 2> results;
  if (failed(checked.check(results)))
    return failure();
  for (auto [inferred, result] : llvm::zip(results, op->getResults())) {
    if (mlir::isa<NoneType>(result.getType()) && result.use_empty())
      result.setType(inferred);
    else if (!satisfies(inferred, result.getType()))
      return fail(op, "gives ") << inferred << ", not " << result.getType();
  }
  return success();
}

LogicalResult KernelOp::verify() {
  for (Type type : getRegion().getArgumentTypes()) {
    auto tensor = dyn_cast<TensorType>(type);
    if (tensor ? tensor.getMemory() != isa::Memory::gm : !scalarDType(type))
      return fail(*this, "takes tensors in gm and scalars, not {}", describe(type));
    if (tensor && llvm::is_contained(tensor.getCoord(), isa::kDynamic))
      return fail(*this, "the coord of a tensor argument must be known at compile time");
  }
  if (getArguments() && getArguments()->size() != getRegion().getNumArguments())
    return fail(*this, "`arguments` must have one entry for each argument");
  WalkResult walk = getRegion().walk([](Operation *op) -> WalkResult {
    if (mlir::isa<Checked>(op) || isa_and_present<flow::FlowDialect>(op->getDialect()))
      return WalkResult::advance();
    return fail(op, "cannot stand in a kernel");
  });
  return failure(walk.wasInterrupted());
}

LogicalResult VecFuncOp::check(Types &) {
  std::optional<ArrayRef<int64_t>> threads = getThreads();
  if (!threads ||
      (threads->size() == 3 && isa::isThreadBlock({(*threads)[0], (*threads)[1], (*threads)[2]})))
    return success();
  return fail(*this,
              "thread_block_dim must be three positive extents, of at most {} threads in all",
              isa::kMaxSimtThreads);
}

LogicalResult MutexGuardOp::verifyRegions() {
  std::optional<isa::Pipe> pipe;
  WalkResult walk = getRegion().walk([&](Operation *op) -> WalkResult {
    if (mlir::isa<MutexLockOp, MutexUnlockOp>(op))
      return fail(op, "cannot be used inside tla.mutex_guard()");
    std::optional<isa::Pipe> used = workPipe(op);
    if (used && pipe && used != pipe)
      return fail(*this, "its body must use one pipe, but uses {} and {}", nameOf(*pipe),
                  nameOf(*used));
    pipe = used ? used : pipe;
    return WalkResult::advance();
  });
  if (!walk.wasInterrupted() && !pipe)
    return fail(*this, "its body must hold a tla.copy, tla.mmad or tla.vec.func");
  return failure(walk.wasInterrupted());
}

} // namespace tlasim::tla
