#pragma once

#include "dialect/flow.h"
#include "isa/layout.h"
#include "isa/opcode.h"

#include <fmt/core.h>
#include <llvm/ADT/SetVector.h>

namespace tlasim::tla {

using Types = llvm::SmallVectorImpl<mlir::Type>;

/// Where an operation may stand. Kernel is outside any core's region; Core, Cube and Vector are
/// outside vector functions.
enum class Scope { Anywhere, Kernel, Core, Cube, Vector, CoreOrFunction, Simd, Simt };

std::optional<isa::DType> scalarDType(mlir::Type type);
/// Null for a type that only tensors can hold.
mlir::Type scalarType(mlir::MLIRContext *context, isa::DType dtype);
/// A type in the words of a kernel's author, such as "an f32 register".
std::string describe(mlir::Type type);
/// As a register holds it, if a tla.constant gives the value.
std::optional<int64_t> constantOf(mlir::Value value);

/// The kind of the innermost cube, vector or vec_func region around the operation.
std::optional<isa::FunctionKind> enclosingKind(mlir::Operation *op);

/// Reports a fault of the kernel under the name of the user's call.
template <class... Args>
mlir::InFlightDiagnostic fail(mlir::Operation *op, fmt::format_string<Args...> format,
                              Args &&...args) {
  return mlir::emitError(op->getLoc())
         << op->getName() << ": " << fmt::format(format, std::forward<Args>(args)...);
}

// What the generated code calls.

/// An unused result of type `none`, which the builder makes, takes the type that the rules imply.
mlir::LogicalResult verifyChecked(mlir::Operation *op);
mlir::LogicalResult checkElementwise(mlir::Operation *op, Types &results);
mlir::LogicalResult checkPair(mlir::Operation *op, Types &results);
mlir::LogicalResult checkFlagUse(mlir::Operation *op);
mlir::LogicalResult checkMutexUse(mlir::Operation *op, isa::Pipe pipe);
mlir::LogicalResult checkCrossFlagUse(mlir::Operation *op, isa::Pipe pipe,
                                      std::optional<int64_t> aivId);

template <class E> bool namesEnum(mlir::Attribute attribute) {
  auto text = mlir::dyn_cast<mlir::StringAttr>(attribute);
  return text && parseEnum<E>(text.getValue());
}

} // namespace tlasim::tla

#include "tla.dialect-decls.inc"
#define GET_TYPEDEF_CLASSES
#include "tla.typedef-decls.inc"

#include "tla.op-interface-decls.inc"
#define GET_OP_CLASSES
#include "tla.op-decls.inc"

namespace tlasim::tla {

/// The instruction of an elementwise operation, given the types of its operands.
struct ElementwiseForm {
  isa::Opcode opcode;
  /// Empty for masks.
  std::optional<isa::DType> dtype;
  mlir::Type result;
};
std::optional<ElementwiseForm> findForm(Elementwise op);

/// Fails unless the mask, if there is one, has a bit for each lane of the type.
mlir::LogicalResult checkMask(mlir::Operation *op, mlir::Value mask, isa::DType dtype);

/// The pipe that runs a copy, fill, mmad or vector function; empty for all else.
std::optional<isa::Pipe> workPipe(mlir::Operation *op);

/// The format as the `print` instruction takes it, with a type in each field.
std::string typedFormat(PrintOp op);

/// The launch, and all that its extents are computed by.
llvm::SetVector<mlir::Operation *> operationsBehind(LaunchOp launch);

/// The type that holds every tensor of two types, if they differ only in their numbers.
TensorType joinTensorTypes(TensorType a, TensorType b);

} // namespace tlasim::tla
