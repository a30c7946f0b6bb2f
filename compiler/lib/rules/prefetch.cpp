// The rules of prefetches.

#include "dialect/tla.h"

namespace tlasim::tla {

using namespace mlir;

LogicalResult PrefetchOp::check(Types &results) {
  TensorType src = getSrc().getType();
  if (src.getMemory() != isa::Memory::gm || src.getRank() > 2 ||
      src.getTag() >= isa::LayoutTag::RowMajorMxScaleA)
    return fail(*this, "expected a vector or a matrix in gm, got {}", describe(src));
  results.push_back(AsyncEventType::get(getContext()));
  return success();
}

LogicalResult PrefetchWaitOp::check(Types &) {
  auto prefetch = getEvent().getDefiningOp<PrefetchOp>();
  auto session = getSession().getDefiningOp<PrefetchSessionOp>();
  auto isMadeHere = [](Value context) { return context.getDefiningOp<PrefetchContextOp>(); };
  if (prefetch && session && isMadeHere(prefetch.getOwner()) && isMadeHere(session.getOwner()) &&
      prefetch.getOwner() != session.getOwner())
    return fail(*this, "the event and the session belong to different contexts");
  return success();
}

} // namespace tlasim::tla
