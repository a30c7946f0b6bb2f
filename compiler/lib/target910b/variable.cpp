#include "dialect/variable.h"

#include "variable.dialect-defs.inc"
#define GET_OP_CLASSES
#include "variable.op-defs.inc"

namespace tlasim::variable {

void VariableDialect::initialize() { addOperations<GetOp, SetOp>(); }

} // namespace tlasim::variable
