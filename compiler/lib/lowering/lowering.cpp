#include "lowering/lowering.h"

namespace tlasim::compiler {

namespace {

/// A tensor's parts are these two, and then the numbers of its layout.
constexpr size_t kPointerParts = 2;

} // namespace

Index Tensor::bytes(const Index &elements) const {
  return isa::bitsOf(dtype) == 4 ? ceilDiv(elements, 2) : elements * isa::bytesOf(dtype);
}

Index Tensor::addressAt(const Indices &position) const {
  Indices absolute = layout.coord;
  for (auto [start, offset] : llvm::zip(absolute, position))
    start = start + offset;
  return pointer.address + bytes(isa::elementOffset(layout, dtype, absolute));
}

Index Tensor::address() const { return addressAt({}); }

Index Tensor::validElements() const {
  if (layout.rank() == 1)
    return layout.origin[0];
  // A tile outside its tensor has negative extents, and two of those must not cancel.
  Index product = 1;
  for (const Index &extent : layout.origin)
    product = product * Index::apply(isa::Opcode::Max, extent, 0);
  return product;
}

Indices Lowering::valuesOf(mlir::ValueRange values) const {
  Indices indices;
  for (mlir::Value value : values)
    indices.push_back(valueOf(value));
  return indices;
}

Pointer Lowering::pointerOf(mlir::Value value) const {
  return {parts.at(value)[0], parts.at(value)[1]};
}

Tensor Lowering::tensorOf(mlir::Value value) const {
  auto type = mlir::cast<tla::TensorType>(value.getType());
  Tensor tensor{pointerOf(value), type.getDtype(), type.getMemory(), tla::layoutOfType(type)};
  const Index *part = &parts.at(value)[kPointerParts];
  for (auto field : isa::kLayoutFields<Index>)
    for (Index &number : tensor.layout.*field)
      number = *part++;
  return tensor;
}

void Lowering::define(mlir::Value value, const Pointer &pointer,
                      const tla::SymbolicLayout &layout) {
  Indices all{pointer.address, pointer.mutex};
  for (auto field : isa::kLayoutFields<Index>)
    llvm::append_range(all, layout.*field);
  parts[value] = std::move(all);
}

void Lowering::defineAll(mlir::ValueRange values, const Indices &indices) {
  for (auto [value, index] : llvm::zip(values, indices))
    define(value, index);
}

void Lowering::defineParts(mlir::Value value, Indices indices) {
  if (auto type = mlir::dyn_cast<tla::TensorType>(value.getType())) {
    tla::SymbolicLayout stated = tla::layoutOfType(type);
    size_t part = kPointerParts;
    for (auto field : isa::kLayoutFields<Index>)
      for (const Index &number : stated.*field) {
        if (number.constant())
          indices[part] = number;
        ++part;
      }
  }
  parts[value] = std::move(indices);
}

} // namespace tlasim::compiler
