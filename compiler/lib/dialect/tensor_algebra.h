#pragma once

#include "dialect/index.h"
#include "dialect/tla.h"

namespace tlasim::tla {

using SymbolicLayout = isa::BasicLayout<ascend::Index>;

/// The numbers that the type knows; the others are unknown.
SymbolicLayout layoutOfType(TensorType type);

/// Where deriveLayout learns about an operation's operands.
struct OperandSource {
  llvm::function_ref<ascend::Index(mlir::Value)> number;
  llvm::function_ref<SymbolicLayout(mlir::Value)> layout;
};

/// The layout of the tensor that a valid make_tensor, make_layout_with_tag, make_tensor_like,
/// tile_view, get_tile or relax gives. Type inference and lowering both ask here.
SymbolicLayout deriveLayout(mlir::Operation *op, const OperandSource &operands);

/// The tag given, or the default for the pointer's memory if it has one.
std::optional<isa::LayoutTag> resultTag(MakeTensorLikeOp op);

} // namespace tlasim::tla
