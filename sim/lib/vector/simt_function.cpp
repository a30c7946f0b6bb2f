#include "vector/simt_function.h"

#include "budget/loop_watch.h"
#include "defined/core_shadow.h"
#include "vector/scalar_instructions.h"
#include "vector/simt_races.h"
#include "vector/vector_timing.h"
#include "watch/probes.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace tlasim::sim {
namespace {

constexpr uint32_t kTurnsPerPoll = 4096;
constexpr uint32_t kPassesPerWaitCheck = 256;
constexpr int64_t kThreadsOfFullPatience = 256;

class ThreadBlock {
public:
  ThreadBlock(const CallContext &context, const DecodedFunction &code, const CoreMemory &memory,
              VectorCall &call)
      : context(context), code(code), memory(memory), call(call),
        log(code.function, context.checkBounds, context.chip.capacity(isa::Memory::ub)) {
    if (context.checked != nullptr) {
      races.emplace(context, code.function, memory, call);
      log.noteChanges();
      log.listener = [this](const Access &access) { noteAccess(access); };
    }
  }

  void run(const isa::op::CallSimt &shape, std::span<const int64_t> arguments,
           const OperandMarks &marks) {
    int64_t count = shape.x * shape.y * shape.z;
    threads.reserve(count);
    watches.assign(count, {budget, context.poll});
    for (int64_t i = 0; i < count; ++i)
      threads.emplace_back(
          code,
          ExecutionContext{.thread = {i % shape.x, i / shape.x % shape.y, i / shape.x / shape.y}},
          arguments, &watches[i]);
    for (size_t i = 0; memory.shadow != nullptr && i < threads.size(); ++i)
      threads[i].marks.setParameters(marks, arguments.size(), memory.shadow->escapes);
    for (size_t i = 0; context.listener != nullptr && i < threads.size(); ++i)
      context.listener->starts(threads[i]);
    work.resize(count);
    running.resize(count);
    std::iota(running.begin(), running.end(), 0);

    while (!running.empty()) {
      giveEachOneTurn();
      if (running.empty())
        releaseBarrier();
      if (++passes % kPassesPerWaitCheck == 0)
        checkWait();
    }
    timeSimt(context.chip, work, call);
    log.finish(call);
  }

private:
  struct Waiter {
    size_t thread;
    const isa::Instruction *barrier;
  };

  void giveEachOneTurn() {
    size_t kept = 0;
    for (size_t thread : running)
      if (takeTurn(thread))
        running[kept++] = thread;
    running.resize(kept);
  }

  /// Threads at a barrier cannot go on before those that run do.
  void checkWait() const {
    auto waitOf = [&](size_t thread) { return watches[thread].wait(threads[thread]); };
    // Many threads that agree are as telling as one that has waited for long.
    int64_t patience = budget.patience() / (std::ssize(running) / kThreadsOfFullPatience + 1);
    if (!running.empty() && std::ranges::all_of(running, [&](size_t thread) {
          return waitOf(thread).rounds >= patience;
        }))
      throw budget.waitedInVain(waitOf(running.front()),
                                "every thread waits, while no other core runs");
  }

  /// False once the thread waits or has finished.
  bool takeTurn(size_t thread) {
    if (++turns % kTurnsPerPoll == 0 && context.poll)
      context.poll();
    Interpreter &interpreter = threads[thread];
    const isa::Instruction *instruction = interpreter.next();
    watches[thread].charge(interpreter);
    if (instruction == nullptr) {
      call.executed += interpreter.executed();
      work[thread].instructions = interpreter.executed();
      return false;
    }
    if (instruction->opcode == isa::Opcode::SyncThreads) {
      waiting.push_back({thread, instruction});
      return false;
    }
    log.enter(*instruction);
    current = thread;
    atInstruction(*instruction, [&] { execute(interpreter, work[thread]); });
    return true;
  }

  void execute(Interpreter &interpreter, ThreadWork &done) {
    isa::Command command = interpreter.command();
    if (isProbe(command))
      return takeProbe(interpreter, memory, current);
    if (command.opcode == isa::Opcode::Print)
      return recordPrint(interpreter, call);
    accessElement(command, interpreter, log, memory);
    isa::Memory where = command.opcode == isa::Opcode::Load ? command.as<isa::op::Load>().memory
                                                            : command.as<isa::op::Store>().memory;
    ++(where == isa::Memory::gm ? done.gmAccesses : done.ubAccesses);
  }

  void noteAccess(const Access &access) {
    bool writes = access.kind == AccessKind::Write;
    int64_t value = writes ? threads[current].command().as<isa::op::Store>().value : 0;
    races->add(access.box, writes ? &value : nullptr, current, log.instruction());
  }

  /// Threads that have finished count as arrived.
  void releaseBarrier() {
    std::ranges::sort(waiting, {}, &Waiter::thread);
    for (const Waiter &waiter : waiting) {
      if (waiter.barrier != waiting.front().barrier)
        throw deadlock(waiting.front(), waiter);
      running.push_back(waiter.thread);
    }
    if (races && !call.missedBarrier && !waiting.empty() && waiting.size() < threads.size())
      call.missedBarrier = waiting.front().barrier->location;
    waiting.clear();
    if (races)
      races->forget();
  }

  Fault deadlock(const Waiter &here, const Waiter &other) const {
    isa::LocationId location = other.barrier->location;
    std::string line = location == isa::kNoLocation
                           ? ""
                           : fmt::format(", on line {}", context.kernel.locations[location].line);
    return {traces::FindingKind::deadlock,
            fmt::format("thread {} waits at this sync_threads, but thread {} waits at another{}",
                        here.thread, other.thread, line),
            here.barrier->location};
  }

  const CallContext &context;
  const DecodedFunction &code;
  const CoreMemory &memory;
  VectorCall &call;
  AccessLog log;
  std::optional<SimtRaces> races;
  size_t current = 0;
  Budget budget = context.budgetOfCall();
  std::vector<LoopWatch> watches;
  std::vector<Interpreter> threads;
  std::vector<ThreadWork> work;
  std::vector<size_t> running;
  std::vector<Waiter> waiting;
  uint32_t turns = 0, passes = 0;
};

} // namespace

void runSimt(const CallContext &context, const DecodedFunction &code,
             const isa::op::CallSimt &shape, std::span<const int64_t> arguments,
             const OperandMarks &marks, const CoreMemory &memory, VectorCall &call) {
  ThreadBlock(context, code, memory, call).run(shape, arguments, marks);
}

} // namespace tlasim::sim
