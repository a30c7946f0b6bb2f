#pragma once

#include "isa/command.h"
#include "isa/kernel.h"
#include "sim/marks.h"

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace tlasim::sim {

struct ArgumentValue;
class Interpreter;
class LoopWatch;
class WrapLog;

/// What `arg`, `block_idx` and their kin read.
struct ExecutionContext {
  const ArgumentValue *arguments = nullptr;
  int64_t block = 0;
  int64_t blockCount = 1;
  int64_t subBlock = 0;
  std::array<int64_t, 3> thread{};
};

/// A function with its nesting resolved. Build it once, and share it among interpreters.
class DecodedFunction {
public:
  DecodedFunction(const isa::Kernel &kernel, const isa::Function &function);

  const isa::Function &function;

private:
  friend class Interpreter;

  /// Every operand is a slot of the frame: registers first, then constants.
  struct Step {
    isa::Opcode opcode;
    bool isLocal;
    isa::DType type;
    uint8_t operandCount;
    /// Its Int32 result may reach an address.
    bool isIndex;
    /// The instruction that this one's `for`, `loop`, `if` or `else` pairs with.
    uint32_t partner;
    std::array<uint32_t, isa::Command::kMaxOperands> slots;
  };

  std::vector<Step> steps;
  std::vector<int64_t> initialFrame;
};

/// Sees each instruction of one interpreter before it runs.
class Follower {
public:
  virtual ~Follower() = default;
  virtual void before(const isa::Instruction &instruction, const Interpreter &interpreter) = 0;
};

/// Runs the scalar arithmetic and control flow of any function, and hands out all other
/// instructions one by one.
class Interpreter {
public:
  struct ActiveLoop {
    uint32_t header;
    int64_t iteration, index, stop, step;
  };

  Interpreter(const DecodedFunction &code, const ExecutionContext &context,
              std::span<const int64_t> parameters = {}, LoopWatch *watch = nullptr);

  /// The next instruction whose unit is neither PURE nor CONTROL, or null at the end.
  /// Throws Fault for a zero divisor or step, and whatever the watch throws.
  const isa::Instruction *next();

  /// The operands of the instruction that next() returned.
  isa::Command command() const;
  /// Its REST operands.
  void readRest(std::vector<int64_t> &values) const;
  /// Delivers the result of a `load`.
  void setRegister(int64_t number, int64_t value) { frame[number] = value; }

  const isa::Function &function() const { return code->function; }
  const ExecutionContext &place() const { return context; }
  /// The instruction that is running, or that next() returned. Null before the first.
  const isa::Instruction *current() const {
    return position == 0 ? nullptr : &code->function.code[position - 1];
  }
  int64_t valueOf(const isa::Operand &operand) const {
    return operand.isRegister ? frame[operand.value] : operand.value;
  }
  /// Instructions run so far, those handed out included.
  int64_t executed() const { return executedCount; }
  /// How often a `for` or `loop` was reached.
  int64_t loopsStarted() const { return startedLoops; }
  /// Outermost first; `header` indexes the function's code.
  std::span<const ActiveLoop> loops() const { return activeLoops; }
  /// If loops have gone round many times since the last call, the line of one, sampled.
  std::optional<isa::LocationId> takeBusyLoop();

  /// Which registers are undefined.
  ScalarMarks marks;
  std::shared_ptr<Follower> follower;
  /// If set, it gives the follower, once an index wraps.
  WrapLog *wraps = nullptr;

private:
  void runControl(const DecodedFunction::Step &step);
  void closeBlock(const DecodedFunction::Step &step);
  int64_t compute(const DecodedFunction::Step &step);
  void noteWrap();
  [[noreturn]] void fail(const char *message) const;

  const DecodedFunction *code;
  ExecutionContext context;
  LoopWatch *watch;
  std::vector<int64_t> frame;
  std::vector<ActiveLoop> activeLoops;
  /// One past the running instruction.
  uint32_t position = 0;
  uint32_t backEdges = 0, backEdgesTaken = 0, sampledLoop = 0;
  int64_t executedCount = 0, startedLoops = 0;
};

} // namespace tlasim::sim
