#pragma once

#include "dialect/tensor_algebra.h"
#include "lowering/tables.h"

#include <map>

namespace tlasim::compiler {

using ascend::Index;
using ascend::Indices;

struct Pointer {
  Index address;
  /// Under auto_sync, the mutex of the allocation or argument that it points into.
  Index mutex = 0;
};

/// A tensor, taken apart into scalars.
struct Tensor {
  Pointer pointer;
  isa::DType dtype;
  isa::Memory memory;
  tla::SymbolicLayout layout;

  Index bytes(const Index &elements) const;
  /// The address of the element at `position`, counted from the tensor's coord.
  Index addressAt(const Indices &position) const;
  Index address() const;
  Index validElements() const;
};

/// Builds one core's program, and knows the registers that stand for each tla value.
class Lowering : public ascend::Emitter {
public:
  Lowering(mlir::MLIRContext *context, const Tables &tables, isa::FunctionKind core)
      : Emitter(context), tables(tables), core(core) {}

  /// Of a scalar, register, flag or mutex.
  Index valueOf(mlir::Value value) const { return parts.at(value).front(); }
  Indices valuesOf(mlir::ValueRange values) const;
  /// All lanes for a null value.
  Index maskOf(mlir::Value mask) { return mask ? valueOf(mask) : allLanes(); }
  /// Of a pointer or tensor.
  Pointer pointerOf(mlir::Value value) const;
  Tensor tensorOf(mlir::Value value) const;
  const Indices &partsOf(mlir::Value value) const { return parts.at(value); }

  void define(mlir::Value value, const Index &index) { parts[value] = {index}; }
  void define(mlir::Value value, const Pointer &pointer, const tla::SymbolicLayout &layout = {});
  void defineAll(mlir::ValueRange values, const Indices &indices);
  /// Numbers that a tensor's type states replace the parts that hold them.
  void defineParts(mlir::Value value, Indices indices);

  const Tables &tables;
  const isa::FunctionKind core;
  /// Read once, at the start, as vector functions cannot.
  Index blockIdx, blockNum, subBlockIdx;
  /// Of tla.take_turn, by name. All control flow carries them along.
  std::map<mlir::StringRef, Index> counters;

private:
  llvm::DenseMap<mlir::Value, Indices> parts;
};

// Each lowers the operations of its family, and returns false for any other.
bool lowerScalar(Lowering &lowering, mlir::Operation *op);
bool lowerTensor(Lowering &lowering, mlir::Operation *op);
bool lowerSync(Lowering &lowering, mlir::Operation *op);
bool lowerRegister(Lowering &lowering, mlir::Operation *op);
bool lowerCube(Lowering &lowering, mlir::Operation *op);
bool lowerCopy(Lowering &lowering, mlir::Operation *op);
bool lowerCast(Lowering &lowering, mlir::Operation *op);
bool lowerLaunch(Lowering &lowering, mlir::Operation *op);
bool lowerPrefetch(Lowering &lowering, mlir::Operation *op);
bool lowerProbe(Lowering &lowering, mlir::Operation *op);

/// Moves the launch frame and its arithmetic to the start, where the host can run them, and gives
/// the lowered kernel its attributes.
void bringLaunchForward(tla::KernelOp kernel, ascend::KernelOp lowered);

} // namespace tlasim::compiler
