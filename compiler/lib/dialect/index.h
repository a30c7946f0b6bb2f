#pragma once

#include "dialect/ascend.h"

#include <concepts>
#include <initializer_list>

namespace tlasim::ascend {

class Emitter;

/// A register's value while compiling: a constant, an SSA value, or unknown, as a `?` in a type is.
/// Arithmetic is on 64 bits, and emits instructions if it must.
class Index {
public:
  Index() = default;
  Index(int64_t constant) : known(constant) {}
  template <NamedEnum E> Index(E value) : known(static_cast<int64_t>(value)) {}
  Index(mlir::Value value, Emitter &emitter);

  std::optional<int64_t> constant() const { return known; }

  friend Index operator+(const Index &a, const Index &b) { return apply(isa::Opcode::Add, a, b); }
  friend Index operator-(const Index &a, const Index &b) { return apply(isa::Opcode::Sub, a, b); }
  friend Index operator*(const Index &a, const Index &b) { return apply(isa::Opcode::Mul, a, b); }
  friend Index operator/(const Index &a, const Index &b) { return apply(isa::Opcode::Div, a, b); }
  friend Index operator%(const Index &a, const Index &b) { return apply(isa::Opcode::Rem, a, b); }
  friend Index ceilDiv(const Index &a, int64_t unit) { return (a + (unit - 1)) / unit; }
  friend Index roundUp(const Index &a, int64_t unit) { return ceilDiv(a, unit) * unit; }

  static Index apply(isa::Opcode opcode, const Index &a, const Index &b);

private:
  friend class Emitter;

  std::optional<int64_t> known;
  mlir::Value value;
  Emitter *emitter = nullptr;
};

using Indices = std::vector<Index>;

/// Appends instructions, folding what it can.
class Emitter {
public:
  explicit Emitter(mlir::MLIRContext *context)
      : builder(context), location(builder.getUnknownLoc()) {}

  /// `operands` are all but the results, in the table's order.
  Indices emitAll(isa::Opcode opcode, mlir::ArrayRef<Index> operands);
  /// Gives the first result, if there is one.
  Index emit(isa::Opcode opcode, mlir::ArrayRef<Index> operands);
  Index allLanes();

  void emitIf(const Index &condition, llvm::function_ref<void()> body);
  void emitRepeat(const Index &count, llvm::function_ref<void(const Index &)> body);

  mlir::Value materialize(const Index &index);

  mlir::OpBuilder builder;
  mlir::Location location;

private:
  void fill(mlir::Region &region, llvm::function_ref<void()> body);
};

} // namespace tlasim::ascend
