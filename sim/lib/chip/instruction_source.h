#pragma once

#include "budget/loop_watch.h"
#include "chip/operation.h"

namespace tlasim::sim {

/// Where a scalar unit gets the instructions of one block.
class InstructionSource {
public:
  virtual ~InstructionSource() = default;

  /// Fills in the command, its REST operands and its location. False at the end. Throws Fault.
  virtual bool next(Operation &operation) = 0;
  /// Takes the result of the `load` or `prefetch` that next() has just given.
  virtual void deliver(const isa::Command &load, int64_t value) = 0;
  /// Scalar instructions so far, those handed out included.
  virtual int64_t executed() const = 0;
  virtual std::span<const Interpreter::ActiveLoop> loops() const = 0;
  /// Null if the source cannot follow undefined values through its scalars.
  virtual ScalarMarks *marks() { return nullptr; }
  /// As Interpreter::takeBusyLoop.
  virtual std::optional<isa::LocationId> takeBusyLoop() { return std::nullopt; }
  virtual Wait wait() const = 0;
};

/// A program of a kernel.bin.
class InterpretedSource final : public InstructionSource {
public:
  InterpretedSource(const DecodedFunction &program, const ExecutionContext &context, Budget &budget,
                    const std::function<void()> &poll)
      : watch(budget, poll), interpreter(program, context, {}, &watch) {}

  void showTo(std::span<Observer *const> observers, CoreId core) {
    for (Observer *observer : observers)
      observer->blockStarts(core, interpreter);
  }

  bool next(Operation &operation) override {
    const isa::Instruction *instruction = interpreter.next();
    if (instruction == nullptr) {
      watch.charge(interpreter);
      return false;
    }
    watch.chargeDispatch(interpreter, instruction->location);
    operation.command = interpreter.command();
    operation.location = instruction->location;
    interpreter.readRest(operation.rest);
    operation.marks = interpreter.marks.operands();
    return true;
  }
  void deliver(const isa::Command &load, int64_t value) override {
    interpreter.setRegister(load.as<isa::op::Load>().dst, value);
  }
  int64_t executed() const override { return interpreter.executed(); }
  std::span<const Interpreter::ActiveLoop> loops() const override { return interpreter.loops(); }
  ScalarMarks *marks() override { return &interpreter.marks; }
  std::optional<isa::LocationId> takeBusyLoop() override { return interpreter.takeBusyLoop(); }
  Wait wait() const override { return watch.wait(interpreter); }

private:
  LoopWatch watch;
  Interpreter interpreter;
};

} // namespace tlasim::sim
