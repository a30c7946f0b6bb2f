#pragma once

#include "chip/instruction_source.h"

#include <memory>

namespace tlasim::sim {

struct Run;
struct NativeKernel;

/// The hand-written C++ of one run. All that it issues goes on the run's tape, so a replay needs
/// neither its libraries nor memory.
class NativeRun {
public:
  NativeRun(Run &run, NativeKernel &native);
  ~NativeRun();

  /// The instructions of a block: those of the C++, or those of `program` with its calls of C++.
  std::unique_ptr<InstructionSource> sourceFor(CoreId core, const ExecutionContext &block,
                                               std::unique_ptr<InstructionSource> program);

  /// Whether this is such a call, and of a hand-written function.
  bool owns(const isa::Command &command, isa::Opcode call) const;
  /// Runs the C++ of such a `call_simd`, and makes it a call of the instructions that it issued.
  void resolveSimd(CoreId core, Operation &call);
  std::shared_ptr<const VectorCall> runSimt(CoreId core, const Operation &call);

private:
  struct State;
  class Source;

  /// Made on first use. Brings memory up to date.
  State &awake();

  Run &run;
  NativeKernel &native;
  std::unique_ptr<State> state;
};

} // namespace tlasim::sim
