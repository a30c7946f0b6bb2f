#include "dialect/tla.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tlasim::tla {

using namespace mlir;
using isa::DType;

Type scalarType(MLIRContext *context, DType dtype) {
  Builder builder(context);
  switch (dtype) {
  case DType::i1:
    return builder.getI1Type();
  case DType::f16:
    return builder.getF16Type();
  case DType::bf16:
    return builder.getBF16Type();
  case DType::f32:
    return builder.getF32Type();
  case DType::f8e4m3fn:
    return builder.getFloat8E4M3FNType();
  case DType::f8e5m2:
    return builder.getFloat8E5M2Type();
  default:
    if (isa::isFloat(dtype))
      return {};
    return IntegerType::get(context, isa::bitsOf(dtype),
                            isa::isSigned(dtype) ? IntegerType::Signless : IntegerType::Unsigned);
  }
}

std::optional<DType> scalarDType(Type type) {
  if (type.isSignlessInteger(32))
    return DType::i32;
  if (type.isIntOrFloat())
    for (size_t i = 0; i < enumInfo(DType{}).values.size(); ++i)
      if (scalarType(type.getContext(), static_cast<DType>(i)) == type)
        return static_cast<DType>(i);
  return std::nullopt;
}

std::string describe(Type type) {
  if (std::optional<DType> dtype = scalarDType(type))
    return fmt::format("a scalar of {}", nameOf(*dtype));
  auto list = [](ArrayRef<int64_t> numbers) {
    std::string text;
    for (int64_t number : numbers)
      text += (text.empty() ? "" : ", ") + (number == isa::kDynamic ? "?" : std::to_string(number));
    return text;
  };
  return llvm::TypeSwitch<Type, std::string>(type)
      .Case([](VectorType t) { return fmt::format("a register of {}", nameOf(t.getDtype())); })
      .Case([](MaskType t) { return fmt::format("a mask of {} lanes", t.getLanes()); })
      .Case([](PointerType t) {
        return fmt::format("a pointer to {} in {}", nameOf(t.getDtype()), nameOf(t.getMemory()));
      })
      .Case([&](TensorType t) {
        return fmt::format("a {} tensor of {} in {} (extent [{}], stride [{}], coord [{}])",
                           nameOf(t.getTag()), nameOf(t.getDtype()), nameOf(t.getMemory()),
                           list(t.getOrigin()), list(t.getStride()), list(t.getCoord()));
      })
      .Case([](FlagType t) {
        return fmt::format("a flag from {} to {}", nameOf(t.getFrom()), nameOf(t.getTo()));
      })
      .Case([](CrossFlagType t) { return fmt::format("a cross flag of mode {}", t.getMode()); })
      .Case([](MutexType) { return "a mutex"; })
      .Case([](RingType) { return "a ring"; })
      .Case([](PrefetchContextType) { return "a prefetch context"; })
      .Case([](AsyncEventType) { return "a prefetch's event"; })
      .Case([](AsyncSessionType) { return "a prefetch session"; })
      .Default([](Type) { return "a value of a foreign type"; });
}

TensorType TensorType::of(MLIRContext *context, DType dtype, isa::Memory memory,
                          const isa::Layout &layout) {
  return get(context, dtype, memory, layout.tag, layout.shape, layout.stride, layout.origin,
             layout.coord);
}

isa::Layout TensorType::getLayout() const {
  return {getTag(), getShape(), getStride(), getOrigin(), getCoord()};
}

LogicalResult TensorType::verify(function_ref<InFlightDiagnostic()> emitError, DType, isa::Memory,
                                 isa::LayoutTag tag, ArrayRef<int64_t> shape,
                                 ArrayRef<int64_t> stride, ArrayRef<int64_t> origin,
                                 ArrayRef<int64_t> coord) {
  if (isa::hasConsistentRank({tag, shape, stride, origin, coord}))
    return success();
  return emitError() << "shape, stride, origin and coord do not have the ranks of a "
                     << StringRef(nameOf(tag)) << " layout";
}

TensorType joinTensorTypes(TensorType a, TensorType b) {
  if (a.getDtype() != b.getDtype() || a.getMemory() != b.getMemory() || a.getTag() != b.getTag() ||
      a.getRank() != b.getRank())
    return {};
  isa::Layout joined = a.getLayout();
  isa::Layout other = b.getLayout();
  for (auto field : isa::kLayoutFields<int64_t>)
    for (auto [mine, theirs] : llvm::zip(joined.*field, other.*field))
      mine = mine == theirs ? mine : isa::kDynamic;
  return TensorType::of(a.getContext(), a.getDtype(), a.getMemory(), joined);
}

} // namespace tlasim::tla
