#pragma once

#include "compiler/builder.h"
#include "dialect/tla.h"
#include "driver/session.h"

namespace tlasim::compiler {

struct KernelBuilder::State {
  State(const std::string &name, bool autoSync, const std::vector<Frame> &frames);

  [[noreturn]] void fail(const std::string &message);

  StagedValue wrap(mlir::Value value);
  StagedValues wrapAll(mlir::ValueRange range);
  /// Fails unless the value can be used at the end of the open block.
  mlir::Value unwrap(const StagedOperand &operand);
  template <class Range> mlir::SmallVector<mlir::Value> unwrapAll(const Range &operands) {
    return llvm::map_to_vector(operands, [&](const auto &operand) { return unwrap(operand); });
  }
  mlir::Value unwrapCondition(const StagedValue &condition);
  mlir::Value constant(isa::DType dtype, int64_t bits);

  /// Appends a tla operation, after giving it the result types that its rules imply.
  mlir::Operation *append(mlir::StringRef name, mlir::ValueRange operands,
                          const StagedAttributes &attributes);
  mlir::OpBuilder appender() { return mlir::OpBuilder::atBlockEnd(open); }

  /// Makes it the open block. Fails if it lies too deep.
  void enter(mlir::Block &block);
  /// Gives the block's arguments.
  StagedValues openLoop(mlir::Operation *loop, mlir::TypeRange arguments);

  /// The operation whose region is open, which must be one of these.
  template <class... Ops> mlir::Operation *innermost() {
    if (!mlir::isa<Ops...>(open->getParentOp()))
      fail("the regions of the kernel are not nested properly");
    return open->getParentOp();
  }
  /// A copy of the finished kernel.
  mlir::OwningOpRef<mlir::ModuleOp> finish();

  Session session;
  const uint64_t id;
  mlir::Location location;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  tla::KernelOp kernel;
  mlir::Block *open;
  size_t appended = 0;
  std::vector<mlir::Value> values;
  std::vector<mlir::Attribute> arguments;
  llvm::DenseMap<mlir::Type, std::shared_ptr<TypeInfo>> types;
  std::map<std::pair<isa::DType, int64_t>, mlir::Value> constants;
};

} // namespace tlasim::compiler
