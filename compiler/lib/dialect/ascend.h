#pragma once

#include "dialect/flow.h"
#include "isa/opcode.h"

#include "ascend.dialect-decls.inc"
#define GET_TYPEDEF_CLASSES
#include "ascend.typedef-decls.inc"
#define GET_OP_CLASSES
#include "ascend.op-decls.inc"

namespace tlasim::ascend {

mlir::Type registerType(mlir::MLIRContext *context, isa::RegisterFile file);

std::optional<int64_t> constantOf(mlir::Value value);

} // namespace tlasim::ascend
