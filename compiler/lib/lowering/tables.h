#pragma once

#include "dialect/tla.h"

#include <llvm/ADT/StringMap.h>

namespace tlasim::compiler {

/// What the cube and the vector program of a kernel share: its arguments, allocations, hardware
/// ids and texts, each with an entry in the ascend.kernel.
class Tables {
public:
  Tables(tla::KernelOp source, mlir::Block &entries) : source(source), entries(entries) {}

  mlir::LogicalResult build();

  /// The index of an allocation or a print's text, the call number of a tensor print, or the id of
  /// a flag, cross flag or mutex.
  int64_t numberOf(mlir::Operation *op) const { return numbers.lookup(op); }

  /// Gives a hardware id a name in findings.
  void nameId(mlir::Location location, mlir::StringRef name, mlir::Type type, int64_t id);

  llvm::DenseSet<mlir::Value> writtenRoots;

private:
  mlir::OpBuilder appender() { return mlir::OpBuilder::atBlockEnd(&entries); }
  void addArguments();
  mlir::LogicalResult add(mlir::Operation *op);
  mlir::LogicalResult addNamed(mlir::Operation *op, mlir::StringRef name, int64_t idCount);

  struct NamedId {
    mlir::Type type;
    int64_t id;
  };

  tla::KernelOp source;
  mlir::Block &entries;
  llvm::DenseMap<mlir::Operation *, int64_t> numbers;
  llvm::StringMap<NamedId> namedIds;
  /// A bit for each id in use, by the type of the flag or mutex.
  llvm::DenseMap<mlir::Type, uint32_t> usedIds;
  int64_t allocations = 0, texts = 0, tensorPrints = 0;
};

/// The name that the kernel's `arguments` give, or one made from the position.
std::string argumentName(tla::KernelOp kernel, unsigned index);

} // namespace tlasim::compiler
