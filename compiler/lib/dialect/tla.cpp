#include "dialect/tla.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

namespace tlasim::tla {
namespace {

template <class E> mlir::FailureOr<E> parseIsaEnum(mlir::AsmParser &parser) {
  mlir::StringRef word;
  if (parser.parseKeyword(&word))
    return mlir::failure();
  if (std::optional<E> value = parseEnum<E>(word))
    return *value;
  parser.emitError(parser.getNameLoc(), "expected one of ") << enumInfo(E{}).choices();
  return mlir::failure();
}

mlir::FailureOr<mlir::SmallVector<int64_t>> parseNumbers(mlir::AsmParser &parser) {
  mlir::SmallVector<int64_t> numbers;
  auto parseOne = [&]() -> mlir::ParseResult {
    numbers.push_back(isa::kDynamic);
    return parser.parseOptionalQuestion() ? parser.parseInteger(numbers.back()) : mlir::success();
  };
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square, parseOne))
    return mlir::failure();
  return numbers;
}

void printNumbers(mlir::AsmPrinter &printer, mlir::ArrayRef<int64_t> numbers) {
  printer << '[';
  llvm::interleaveComma(numbers, printer, [&](int64_t number) {
    printer << (number == isa::kDynamic ? "?" : std::to_string(number));
  });
  printer << ']';
}

} // namespace
} // namespace tlasim::tla

#include "tla.dialect-defs.inc"
#include "tla.op-interface-defs.inc"
#define GET_TYPEDEF_CLASSES
#include "tla.typedef-defs.inc"
#define GET_OP_CLASSES
#include "tla.op-defs.inc"

void tlasim::tla::TlaDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tla.typedef-defs.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tla.op-defs.inc"
      >();
}
