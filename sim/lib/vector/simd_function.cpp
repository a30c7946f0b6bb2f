#include "vector/simd_function.h"

#include "budget/loop_watch.h"
#include "vector/data_flow.h"
#include "vector/lane_instructions.h"
#include "vector/memory_instructions.h"
#include "vector/scalar_instructions.h"
#include "watch/probes.h"

namespace tlasim::sim {
namespace {

/// Several operations on every register that UB can hold are far fewer.
constexpr size_t kMaxPlannedSteps = 1 << 18;

/// The registers hold what the thread's last call left; steps never read that.
Machine machineFor(size_t registerCount, const CoreMemory &memory,
                   std::span<const int64_t> arguments) {
  thread_local std::vector<Register> registers;
  if (registers.size() < registerCount)
    registers.resize(registerCount);
  return {registers.data(), memory.at(isa::Memory::ub, isa::Address()), arguments.data()};
}

} // namespace

void SimdProgram::run(const CoreMemory &memory, std::span<const int64_t> arguments,
                      const Footprint &footprint) const {
  Machine machine = machineFor(registerCount, memory, arguments);
  CoreShadow *shadow = memory.shadow;
  if (shadow == nullptr || shadow->readsOnlyDefined(footprint)) {
    for (const Step &step : steps)
      step.run(step, machine);
    if (shadow != nullptr)
      shadow->fillWrites(footprint);
    return;
  }
  RegisterMarks marks(registerCount, machine, *shadow);
  const Spread *spread = spreads.data();
  for (const Step &step : steps) {
    marks.spread(step, *spread++);
    step.run(step, machine);
  }
}

/// One pass through the function's control flow. Without memory it only plans.
class SimdFunction::Walk {
public:
  Walk(const SimdFunction &owner, std::span<const int64_t> arguments, const CoreMemory *memory,
       const Machine *machine, RegisterMarks *marks, VectorCall &call)
      : builder(owner.code.function, machine, marks), budget(owner.context.budgetOfCall()),
        watch(budget, owner.context.poll), interpreter(owner.code, {}, arguments, &watch),
        owner(owner), memory(memory), machine(machine), call(call),
        log(owner.code.function, owner.context.checkBounds,
            owner.context.chip.capacity(isa::Memory::ub)) {
    if (CallListener *listener = owner.context.listener; listener != nullptr && machine != nullptr)
      listener->starts(interpreter, builder, *machine);
    else if (listener != nullptr)
      listener->starts(interpreter);
    if (SimdRaces *races = owner.races.get()) {
      races->start(call);
      if (memory != nullptr)
        log.noteChanges();
      log.listener = [races](const Access &access) { races->add(access); };
    }
  }

  /// False if the call cannot be planned.
  bool finish() {
    SimdClock clock(owner.context.chip.vector);
    while (const isa::Instruction *instruction = interpreter.next()) {
      log.enter(*instruction);
      builder.scalarMark = interpreter.marks.operands().mark;
      if (owner.races)
        owner.races->enter(*instruction, builder);
      if (!atInstruction(*instruction, [&] { return translate(*instruction); }) ||
          builder.steps.size() > kMaxPlannedSteps)
        return false;
      clock.issue(owner.timing[instruction - owner.code.function.code.data()], interpreter);
    }
    watch.charge(interpreter);
    call.executed = interpreter.executed();
    clock.finish(call);
    log.finish(call);
    if (owner.races)
      owner.races->finish();
    return true;
  }

  StepBuilder builder;
  Budget budget;
  LoopWatch watch;
  Interpreter interpreter;

private:
  bool translate(const isa::Instruction &instruction) {
    isa::Command command = interpreter.command();
    isa::Unit unit = isa::infoOf(command.opcode).unit;
    if (unit == isa::Unit::LANES) {
      translateLanes(builder, command, laneArgument(instruction));
    } else if (isProbe(command)) {
      if (memory == nullptr)
        return false;
      takeProbe(interpreter, *memory);
    } else if (command.opcode == isa::Opcode::Print) {
      recordPrint(interpreter, call);
    } else if (unit == isa::Unit::LOADSTORE ||
               (command.opcode == isa::Opcode::Store &&
                command.as<isa::op::Store>().memory == isa::Memory::ub)) {
      return translateAccess(builder, log, command, machine);
    } else if (memory != nullptr) {
      accessElement(command, interpreter, log, *memory);
      if (Wait wait = watch.wait(interpreter); wait.rounds >= budget.patience())
        throw budget.waitedInVain(wait, "nothing else runs during a vector function");
    } else {
      return false;
    }
    return true;
  }

  std::optional<int64_t> laneArgument(const isa::Instruction &instruction) const {
    if (std::optional<size_t> position = laneScalarPosition(instruction.opcode)) {
      const isa::Operand &operand = instruction.operands[*position];
      if (operand.isRegister && owner.isLaneParameter(operand.value))
        return operand.value;
    }
    return std::nullopt;
  }

  const SimdFunction &owner;
  const CoreMemory *memory;
  const Machine *machine;
  VectorCall &call;
  AccessLog log;
};

SimdFunction::SimdFunction(const CallContext &context, const isa::Function &function)
    : context(context), code(context.kernel, function),
      laneParameters(findLaneParameters(function)),
      timing(SimdClock::describe(context.chip, function)) {
  if (context.checked != nullptr)
    races = std::make_unique<SimdRaces>(context, function);
}

std::optional<SimdProgram> SimdFunction::plan(std::span<const int64_t> arguments,
                                              VectorCall &call) const {
  Walk walk(*this, arguments, nullptr, nullptr, nullptr, call);
  if (!walk.finish())
    return std::nullopt;
  walk.builder.steps.shrink_to_fit();
  if (context.checked == nullptr)
    walk.builder.spreads.clear();
  walk.builder.spreads.shrink_to_fit();
  return SimdProgram{std::move(walk.builder.steps), std::move(walk.builder.spreads),
                     StepBuilder::registerCount(code.function)};
}

void SimdFunction::run(std::span<const int64_t> arguments, const OperandMarks &marks,
                       const CoreMemory &memory, VectorCall &call) const {
  size_t registerCount = StepBuilder::registerCount(code.function);
  Machine machine = machineFor(registerCount, memory, arguments);
  std::optional<RegisterMarks> registerMarks;
  if (memory.shadow != nullptr)
    registerMarks.emplace(registerCount, machine, *memory.shadow);
  Walk walk(*this, arguments, &memory, &machine, registerMarks ? &*registerMarks : nullptr, call);
  if (memory.shadow != nullptr)
    walk.interpreter.marks.setParameters(marks, arguments.size(), memory.shadow->escapes);
  walk.finish();
}

} // namespace tlasim::sim
