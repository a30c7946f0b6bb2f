#include "isa/probe.h"

#include "dialect/tla.h"

namespace tlasim::tla {

mlir::LogicalResult ProbeOp::check(Types &) {
  if (isa::Probe::parse(getText()))
    return mlir::success();
  return fail(*this, "its text describes no probe; only tla-compile --watch makes these");
}

} // namespace tlasim::tla
