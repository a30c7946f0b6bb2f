#pragma once

#include "dialect/index.h"
#include "support/arithmetic.h"

#include <fmt/core.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <algorithm>
#include <functional>
#include <set>

/// Reading and building instructions, and what can be known of their values while compiling.
namespace tlasim::compiler::a2 {

using ascend::Emitter;
using ascend::Index;
using ascend::Indices;
using ascend::InstructionOp;
using isa::DType;
using isa::Opcode;
using isa::Pipe;

/// A run-time operand by its name in the table; null if the instruction has none of that name.
mlir::Value inputOf(InstructionOp op, std::string_view name);
int64_t fixedOf(InstructionOp op, std::string_view name);
template <class E> E enumOf(InstructionOp op, std::string_view name) {
  return static_cast<E>(fixedOf(op, name));
}
/// All operands but the results, as Emitter::emit takes them.
Indices operandsOf(InstructionOp op, llvm::function_ref<Index(mlir::Value)> valueOf);

/// The instruction that gives the value, if it is this one.
InstructionOp definedBy(mlir::Value value, Opcode opcode);
std::vector<InstructionOp> findAll(mlir::Operation *root, std::initializer_list<Opcode> opcodes);
/// Null if the kernel has no such program.
ascend::FunctionOp programOf(ascend::KernelOp kernel, isa::FunctionKind core);

/// The numbers that an id can be; all below `count` if that cannot be told.
std::set<int64_t> possibleIds(mlir::Value id, int64_t count);
/// The allocations that an address can point into; none for a raw address.
std::set<int64_t> allocationsOf(mlir::Value address);
/// The bytes of all allocations that these addresses can point into, in whole fractals.
int64_t bytesBehind(ascend::KernelOp kernel, isa::Memory memory,
                    llvm::ArrayRef<mlir::Value> addresses);
bool mayShareAllocation(mlir::Value a, mlir::Value b);
/// Parts instructions so that those whose addresses may point into one allocation stay together.
std::vector<std::vector<InstructionOp>>
groupByAllocation(llvm::ArrayRef<InstructionOp> ops, isa::Memory memory,
                  llvm::function_ref<mlir::Value(InstructionOp)> addressOf);
/// A number that is sure to divide the value, or an address's offset in its allocation. Zero if
/// that is always zero.
int64_t knownMultipleOf(mlir::Value value);
/// a - b, if it is the same whenever both are computed.
std::optional<int64_t> distanceBetween(mlir::Value a, mlir::Value b);

inline Index operator&(const Index &a, const Index &b) { return Index::apply(Opcode::And, a, b); }
inline Index operator|(const Index &a, const Index &b) { return Index::apply(Opcode::Or, a, b); }
inline Index operator^(const Index &a, const Index &b) { return Index::apply(Opcode::Xor, a, b); }
inline Index operator<<(const Index &a, const Index &b) { return Index::apply(Opcode::Shl, a, b); }
inline Index operator>>(const Index &a, const Index &b) { return Index::apply(Opcode::Shr, a, b); }
inline Index least(const Index &a, const Index &b) { return Index::apply(Opcode::Min, a, b); }
inline Index most(const Index &a, const Index &b) { return Index::apply(Opcode::Max, a, b); }

/// An emitter that can stand in for an instruction, and that has scalar variables.
class Rewriter : public Emitter {
public:
  using Emitter::Emitter;

  void moveBefore(mlir::Operation *op);
  void moveAfter(mlir::Operation *op);
  /// Erases `op`, and leaves in its place what `body` emits, with the notes on the tiles of
  /// `noted`.
  void replace(mlir::Operation *op, mlir::Operation *noted, llvm::function_ref<void()> body);
  Index input(InstructionOp op, std::string_view name) { return {inputOf(op, name), *this}; }

  Index test(const Index &a, isa::Comparison how, const Index &b, DType type = DType::i64) {
    return emit(Opcode::Cmp, {type, how, a, b});
  }
  Index choose(const Index &condition, const Index &a, const Index &b) {
    return emit(Opcode::Select, {condition, a, b});
  }
  void emitIfElse(const Index &condition, llvm::function_ref<void()> then,
                  llvm::function_ref<void()> otherwise);
  void emitWhile(llvm::function_ref<Index()> condition, llvm::function_ref<void()> body);

  /// A variable belongs to its program, and starts at zero.
  Index get(const llvm::Twine &name);
  void set(const llvm::Twine &name, const Index &value);
};

} // namespace tlasim::compiler::a2
