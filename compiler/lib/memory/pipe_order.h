#pragma once

#include "memory/lifetimes.h"

#include <llvm/ADT/BitVector.h>

#include <map>

namespace tlasim::compiler {

/// An allocation's use that may overtake a use of another one with the same bytes.
struct Overtaking {
  unsigned allocation;
  isa::Pipe earlier, later;
};

/// Follows a core's flags, mutexes and barriers along every path of its program, to learn which
/// uses of allocations each pipe knows to be over. What it cannot follow counts for nothing: ids
/// that are chosen at run time, unit flags, and order that comes by way of another core.
class PipeOrder {
public:
  /// `sharers` has, for each allocation, the others whose bytes overlap its own.
  PipeOrder(const Lifetimes &lifetimes, llvm::ArrayRef<llvm::SmallVector<unsigned>> sharers,
            isa::Arch arch)
      : lifetimes(lifetimes), sharers(sharers), arch(arch) {}

  /// The first that it meets, if there is one.
  std::optional<Overtaking> findOvertaking(ascend::FunctionOp program);

private:
  /// A bit for each allocation and pipe: its uses on that pipe may still be under way.
  using Pending = llvm::BitVector;
  /// A flag as its two pipes and id, or a mutex as the pipe that released it, ALL and its id.
  using Channel = std::tuple<isa::Pipe, isa::Pipe, int64_t>;

  struct State {
    /// As each pipe's next instruction would find it.
    std::array<Pending, isa::kPipeCount> pipes;
    /// As a waiter would learn it. One that is absent tells nothing.
    std::map<Channel, Pending> channels;

    /// Makes this hold for another path too.
    void join(const State &other);
    bool operator==(const State &) const = default;
  };

  size_t bitOf(unsigned allocation, isa::Pipe pipe) const {
    return static_cast<size_t>(pipe) * sharers.size() + allocation;
  }
  /// What is left pending once the pipe has finished its own work.
  Pending drained(const State &state, isa::Pipe pipe) const;

  void follow(mlir::Block &block, State &state, State *atExit = nullptr);
  void followLoop(mlir::Operation *loop, State &state);
  void use(const MemoryStep &step, State &state);
  void synchronise(ascend::InstructionOp op, State &state) const;

  const Lifetimes &lifetimes;
  llvm::ArrayRef<llvm::SmallVector<unsigned>> sharers;
  isa::Arch arch;
  std::optional<Overtaking> found;
  /// Where each loop's rounds last settled, from which its next visit goes on.
  std::map<mlir::Operation *, State> loopHeads;
};

/// Adds flags and barriers until no allocation's use can overtake that of one with the same bytes.
void orderSharedBytes(ascend::KernelOp kernel, const Lifetimes &lifetimes, isa::Arch arch);

} // namespace tlasim::compiler
