#pragma once

#include "isa/command.h"
#include "isa/kernel.h"
#include "sim/footprint.h"
#include "sim/interpreter.h"

#include <string>
#include <vector>

namespace tlasim::sim {

using Cycle = int64_t;

struct VectorCall;

constexpr int kVectorCoresPerCluster = 2;
constexpr int kCoresPerCluster = 1 + kVectorCoresPerCluster;
/// Of the scalar unit's data cache.
constexpr int64_t kScalarLineBytes = 64;

struct CoreId {
  int cluster = 0;
  /// 0 for the cube core, then the vector cores.
  int slot = 0;

  /// The inverse of kind() and index().
  static CoreId of(isa::FunctionKind kind, int index) {
    if (kind == isa::FunctionKind::cube)
      return {index, 0};
    return {index / kVectorCoresPerCluster, 1 + index % kVectorCoresPerCluster};
  }

  bool operator==(const CoreId &) const = default;
  bool isCube() const { return slot == 0; }
  isa::FunctionKind kind() const {
    return isCube() ? isa::FunctionKind::cube : isa::FunctionKind::vector;
  }
  /// Among all cores of the chip.
  int number() const { return cluster * kCoresPerCluster + slot; }
  /// Among the cores of its kind.
  int index() const { return isCube() ? cluster : cluster * kVectorCoresPerCluster + slot - 1; }
  std::string name() const { return (isCube() ? "AIC " : "AIV ") + std::to_string(index()); }
};

/// Where and when an instruction ran, as a finding names it.
struct Occasion {
  CoreId core;
  isa::Pipe pipe{};
  int32_t block = 0;
  /// The index of its header in the core's program.
  uint32_t innermostLoop = 0;
  /// The innermost `depth` loops, outermost first. Each counts from 0.
  int32_t depth = 0;
  std::array<uint32_t, 6> iterations{};
  /// The low bits of Operation::sequence.
  uint32_t sequence = 0;
};

/// One run of a line.
struct Happening {
  isa::LocationId location = isa::kNoLocation;
  Occasion occasion;
};

/// One instruction on its way from the scalar unit through a pipe.
struct Operation {
  isa::LocationId location = isa::kNoLocation;
  /// The scalar unit's own pipe, S, also takes a barrier on ALL.
  isa::Pipe pipe{};
  bool isSync = false;
  /// It is the barrier that follows the last instruction of a block.
  bool endsBlock = false;
  /// Its place in the program order of its core.
  int64_t sequence = 0;
  Cycle dispatchedAt = 0;
  /// The scalar work that led to it, and the line of the loop that did most of that, or its own.
  Cycle scalarCycles = 0;
  isa::LocationId scalarLocation = isa::kNoLocation;
  /// The REST operands. For a `lock`, its ticket.
  std::vector<int64_t> rest;
  isa::Command command;
  OperandMarks marks;
  Occasion occasion;
};

/// Among the flags of a core, that of a `set_flag` or `wait_flag`.
inline size_t flagIndexOf(const isa::Command &command) {
  auto flag = command.as<isa::op::SetFlag>();
  if (command.opcode == isa::Opcode::WaitFlag)
    std::swap(flag.pipe, flag.to);
  return (flag.id * isa::kPipeCount + static_cast<int>(flag.pipe)) * isa::kPipeCount +
         static_cast<int>(flag.to);
}

struct Timing {
  /// When its pipe could have started it, had it not waited.
  Cycle ready = 0;
  Cycle start = 0;
  /// When its pipe may start the next instruction.
  Cycle released = 0;
  /// When its effects are visible.
  Cycle end = 0;
  /// Of its global accesses, in whole sectors. Only a read can miss.
  int64_t l2HitBytes = 0;
  int64_t l2MissBytes = 0;
  /// What making room in L2 wrote to HBM.
  int64_t writeBackBytes = 0;
  /// For a vector function; valid only while observers see it.
  const VectorCall *call = nullptr;
};

/// Sees every instruction of a run. Whatever checks, counts or records a run is one of these.
class Observer {
public:
  virtual ~Observer() = default;

  /// The interpreter lives until the block has dispatched its last instruction.
  virtual void blockStarts(CoreId, Interpreter &) {}

  /// In each core's program order. `scalarCycles` went into reaching and dispatching it.
  virtual void dispatched(CoreId core, const Operation &operation, double scalarCycles,
                          const ExecutionContext &block,
                          std::span<const Interpreter::ActiveLoop> loops) = 0;

  /// In each pipe's order, and a wait after the signal that let it pass. Instructions with a
  /// footprint come in the order that decides values, and their footprint is in bounds.
  virtual void started(CoreId core, const Operation &operation, const Timing &timing,
                       const Footprint &footprint) = 0;
};

} // namespace tlasim::sim
