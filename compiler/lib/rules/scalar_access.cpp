// The rules of the scalar unit's loads, stores and prints.

#include "dialect/tla.h"
#include "isa/print_format.h"
#include "support/error.h"

namespace tlasim::tla {

using namespace mlir;
using isa::Memory;

namespace {

LogicalResult checkReach(Operation *op, TensorType tensor) {
  if (tensor.getMemory() == Memory::ub && enclosingKind(op) == isa::FunctionKind::cube)
    return fail(op, "a cube core cannot reach ub; use tla.vector()");
  if (!scalarType(op->getContext(), tensor.getDtype()))
    return fail(op, "there are no scalars of {}", nameOf(tensor.getDtype()));
  return success();
}

LogicalResult checkElement(Operation *op, TensorType tensor, size_t indices) {
  if (tensor.getMemory() != Memory::gm && tensor.getMemory() != Memory::ub)
    return fail(op, "the scalar unit reaches gm and ub, not {}", nameOf(tensor.getMemory()));
  if (indices != tensor.getRank())
    return fail(op, "expected {} indices, got {}", tensor.getRank(), indices);
  return checkReach(op, tensor);
}

} // namespace

LogicalResult ScalarLoadOp::check(Types &results) {
  results.push_back(scalarType(getContext(), getTensor().getType().getDtype()));
  return checkElement(*this, getTensor().getType(), getIndices().size());
}

LogicalResult ScalarStoreOp::check(Types &) {
  TensorType tensor = getTensor().getType();
  if (scalarDType(getValue().getType()) != tensor.getDtype())
    return fail(*this, "expected a scalar of {}, got {}; nothing is promoted, so convert it",
                nameOf(tensor.getDtype()), describe(getValue().getType()));
  return checkElement(*this, tensor, getIndices().size());
}

std::string typedFormat(PrintOp op) {
  std::string typed;
  auto types = op.getValues().getTypes();
  auto next = types.begin();
  for (StringRef rest = op.getFormat(); !rest.empty();) {
    if (rest.consume_front("{}")) {
      isa::DType dtype = next == types.end() ? isa::DType::i32 : *scalarDType(*next++);
      typed += fmt::format("{{{}}}", nameOf(dtype));
      continue;
    }
    size_t length = rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1;
    // A space makes any other field one that the instruction refuses.
    typed += rest.take_front(length).str() + (length == 1 && rest[0] == '{' ? " " : "");
    rest = rest.drop_front(length);
  }
  return typed;
}

LogicalResult PrintOp::check(Types &) {
  try {
    size_t fields = isa::parsePrintFormat(typedFormat(*this)).types.size();
    if (fields == getValues().size())
      return success();
    return fail(*this, "the format has {} fields, but {} values follow", fields,
                getValues().size());
  } catch (const InputError &) {
    return fail(*this, "the format may hold only {{}}, {{{{ and }}}} as braces");
  }
}

LogicalResult PrintTensorOp::check(Types &) {
  TensorType tensor = getTensor().getType();
  Memory memory = tensor.getMemory();
  if (memory == Memory::l0a || memory == Memory::l0b || tensor.getRank() > 2)
    return fail(*this, "expected one or two axes in gm, ub, l1 or l0c, got {}", describe(tensor));
  if ((memory == Memory::l1 || memory == Memory::l0c) &&
      enclosingKind(*this) != isa::FunctionKind::cube)
    return fail(*this, "a tensor in {} must be printed inside tla.cube()", nameOf(memory));
  if (std::optional<int64_t> length = getLength() ? constantOf(getLength()) : std::nullopt) {
    ArrayRef<int64_t> shape = tensor.getShape();
    double elements = 1;
    for (int64_t extent : shape)
      elements *= extent == isa::kDynamic ? HUGE_VAL : static_cast<double>(extent);
    if (*length < 1 || static_cast<double>(*length) > elements)
      return fail(*this, "the length must be from 1 to the tensor's size, got {}", *length);
  }
  return checkReach(*this, tensor);
}

} // namespace tlasim::tla
