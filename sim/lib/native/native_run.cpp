#include "native/native_run.h"

#include "isa/ascendc.h"
#include "isa/scalar.h"
#include "native/vector_calls.h"

#include <boost/container_hash/hash.hpp>

#include <deque>
#include <utility>

namespace tlasim::sim {

using isa::Opcode;

namespace {

constexpr size_t kProgramStackBytes = size_t{8} << 20;
/// The C++ runs ahead by so many instructions, unless one is the scalar unit's own.
constexpr size_t kIssuedAhead = 256;

using Entry = void (*)(const uint64_t *values);

/// Through the tape: as it is when recording, and as it was when playing.
int64_t taped(Run &run, int64_t word) {
  return run.tape.load([=] { return word; });
}

/// A replay takes its findings from the first run, but the kind decides how it goes on.
void throwThroughTape(Run &run, const std::optional<Fault> &failure) {
  if (int64_t kind = taped(run, failure ? static_cast<int64_t>(failure->kind) : -1); kind >= 0)
    throw failure.value_or(Fault(static_cast<traces::FindingKind>(kind), ""));
}

void passThroughTape(Run &run, Operation &operation) {
  isa::Command &command = operation.command;
  command.opcode = static_cast<Opcode>(taped(run, static_cast<int64_t>(command.opcode)));
  operation.location = static_cast<isa::LocationId>(taped(run, operation.location));
  for (size_t i = 0; i < isa::infoOf(command.opcode).requiredOperands(); ++i)
    command.operands[i] = taped(run, command.operands[i]);
  operation.rest.resize(taped(run, std::ssize(operation.rest)));
  for (int64_t &word : operation.rest)
    word = taped(run, word);
}

} // namespace

struct NativeRun::State {
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  State(Run &run, NativeKernel &native)
      : bridge(run, native), workspaceLines(isa::ascendCEntry(run.kernel).workspaceBytesPerBlock /
                                            static_cast<int64_t>(sizeof(Line))),
        workspace(new Line[workspaceLines * run.launch.blockCount]),
        values(entryValues(
            run.kernel, run.launch,
            [&](size_t i) {
              return bridge.windows.pointerTo(isa::Memory::gm,
                                              isa::Address::of(static_cast<int64_t>(i), 0));
            },
            workspace.get())) {}

  Closure takeClosure(const Operation &call) {
    return std::move(closures.extract(call.rest.front()).mapped());
  }

  Bridge bridge;
  int64_t workspaceLines;
  std::unique_ptr<Line[]> workspace;
  std::vector<uint64_t> values;
  /// By core.
  std::map<int, Fiber> programs;
  Fiber simdFiber{kProgramStackBytes};
  std::vector<std::unique_ptr<Fiber>> simtFibers;
  /// By the number that their call has as its one argument.
  std::map<int64_t, Closure> closures;
  int64_t nextClosure = 0;
  /// By the function that was called, and StraightLine::shape.
  std::map<int64_t, std::map<std::vector<int64_t>, int64_t>> recorded;
};

class NativeRun::Source final : public InstructionSource, Listener {
public:
  Source(NativeRun &owner, CoreId core, const ExecutionContext &block,
         std::unique_ptr<InstructionSource> program)
      : owner(owner), run(owner.run), core(core), program(std::move(program)),
        place{block.block, block.blockCount, block.subBlock,
              !core.isCube() && run.placement.usesCube ? kVectorCoresPerCluster : 1} {
    if (run.kernel.arch == isa::Arch::dav2201)
      place.modes.ctrl = uint64_t{1} << tlasim_host::kKeepsInfBit;
  }

  bool next(Operation &operation) override {
    if (owner.native.holdsPrograms) {
      if (!std::exchange(isInside, true) && !run.tape.plays())
        enter("tla_enter", owner.awake().values);
      return nextOfCpp(operation);
    }
    while (!isInside || !nextOfCpp(operation)) {
      isInside = false;
      if (!program->next(operation))
        return false;
      const isa::NativeCode *callee =
          operation.command.opcode == Opcode::CallExtern
              ? run.kernel.nativeFunction(run.kernel.texts[operation.command.operands[0]])
              : nullptr;
      if (callee == nullptr)
        return true;
      isInside = true;
      if (!run.tape.plays())
        enter("tla_call_" + callee->symbol, valuesFor(*callee, operation.rest));
    }
    return true;
  }

  void deliver(const isa::Command &command, int64_t value) override {
    if (!isInside)
      return program->deliver(command, value);
    delivered = value;
    boost::hash_combine(sinceLoad, value);
    polling.rounds = sinceLoad == beforeLoad ? polling.rounds + 1 : 0;
    beforeLoad = std::exchange(sinceLoad, 0);
  }
  Wait wait() const override { return isInside ? polling : program->wait(); }
  int64_t executed() const override { return program->executed() + issued; }
  std::span<const Interpreter::ActiveLoop> loops() const override { return program->loops(); }
  ScalarMarks *marks() override { return isInside ? nullptr : program->marks(); }
  std::optional<isa::LocationId> takeBusyLoop() override { return program->takeBusyLoop(); }

private:
  std::vector<uint64_t> valuesFor(const isa::NativeCode &callee, std::span<const int64_t> given) {
    std::vector<uint64_t> values(given.begin(), given.end());
    for (size_t i = 0; i < values.size(); ++i)
      if (auto memory = parseEnum<isa::Memory>(callee.parameters[i]))
        values[i] = reinterpret_cast<uintptr_t>(
            owner.awake().bridge.windows.pointerTo(*memory, isa::Address(given[i])));
    return values;
  }

  void enter(const std::string &symbol, std::vector<uint64_t> values) {
    State &state = owner.awake();
    auto entry = reinterpret_cast<Entry>(state.bridge.libraryOf(core).symbol(symbol));
    fiber = &state.programs.try_emplace(core.number(), kProgramStackBytes).first->second;
    fiber->start([entry, values = std::move(values)] { entry(values.data()); });
  }

  bool nextOfCpp(Operation &operation) {
    if (!run.tape.plays() && queue.empty() && !fiber->isDone() && !failure)
      advance();
    if (taped(run, queue.empty() ? 1 : 0) != 0) {
      throwThroughTape(run, failure);
      return false;
    }
    operation = {};
    if (!queue.empty()) {
      operation = std::move(queue.front());
      queue.pop_front();
    }
    passThroughTape(run, operation);
    ++issued;
    boost::hash_range(sinceLoad, operation.command.operands.begin(),
                      operation.command.operands.begin() +
                          isa::infoOf(operation.command.opcode).requiredOperands());
    if (operation.command.opcode == Opcode::Load)
      polling.location = operation.location;
    run.budget.spend(kInstructionsPerCppCall);
    if (run.budget.left() < 0)
      throw run.budget.exhausted(operation.location);
    return true;
  }

  /// A fault waits for the instructions before it.
  void advance() {
    Bridge &bridge = (std::exchange(hasWaited, false) ? owner.awake() : *owner.state).bridge;
    try {
      bridge.resume(*fiber, core, place, *this);
      bridge.commitRawStores(core);
    } catch (const Fault &fault) {
      failure = fault;
      bridge.windows.discard();
    }
  }

  isa::FunctionKind kind() const override { return core.kind(); }

  int64_t take(const isa::Command &command, isa::LocationId location) override {
    queue.push_back({.location = location, .command = command});
    hasWaited = command.pipe() == isa::Pipe::S || command.pipe() == isa::Pipe::ALL;
    if (hasWaited || queue.size() >= kIssuedAhead)
      Fiber::suspend();
    return delivered;
  }

  void takeCall(isa::Command command, Closure &&closure, isa::LocationId location) override {
    State &state = *owner.state;
    queue.push_back({.location = location, .rest = {state.nextClosure}, .command = command});
    state.closures.emplace(state.nextClosure++, std::move(closure));
    if (queue.size() >= kIssuedAhead)
      Fiber::suspend();
  }

  NativeRun &owner;
  Run &run;
  CoreId core;
  std::unique_ptr<InstructionSource> program;
  tlasim_host::Place place;
  Fiber *fiber = nullptr;
  std::deque<Operation> queue;
  std::optional<Fault> failure;
  /// Only after the scalar unit has waited may raw accesses see more than before.
  bool hasWaited = false;
  bool isInside = false;
  int64_t issued = 0, delivered = 0;
  /// The loops of C++ cannot be seen, so it waits while all from one load to the next repeats.
  Wait polling;
  size_t sinceLoad = 0, beforeLoad = 0;
};

NativeRun::NativeRun(Run &run, NativeKernel &native) : run(run), native(native) {}

NativeRun::~NativeRun() = default;

NativeRun::State &NativeRun::awake() {
  run.data.settleAll();
  if (!state)
    state = std::make_unique<State>(run, native);
  return *state;
}

std::unique_ptr<InstructionSource>
NativeRun::sourceFor(CoreId core, const ExecutionContext &block,
                     std::unique_ptr<InstructionSource> program) {
  return std::make_unique<Source>(*this, core, block, std::move(program));
}

bool NativeRun::owns(const isa::Command &command, Opcode call) const {
  return command.opcode == call &&
         static_cast<size_t>(command.operands[0]) >= native.givenFunctions;
}

void NativeRun::resolveSimd(CoreId core, Operation &call) {
  std::optional<Fault> failure;
  if (!run.tape.plays()) {
    State &active = awake();
    Closure closure = active.takeClosure(call);
    int64_t &function = call.command.operands[0];
    try {
      StraightLine line = recordSimdCall(active.bridge, active.simdFiber, core, closure);
      auto &known = active.recorded[function];
      auto found = known.find(line.shape());
      if (found == known.end()) {
        int64_t added =
            active.bridge.addFunction(line.toFunction(run.kernel.functions[function].name));
        found = known.emplace(line.shape(), added).first;
      }
      function = found->second;
      call.rest = line.arguments();
    } catch (const Fault &fault) {
      failure = fault;
      active.bridge.windows.discard();
    }
  }
  throwThroughTape(run, failure);
  passThroughTape(run, call);
}

std::shared_ptr<const VectorCall> NativeRun::runSimt(CoreId core, const Operation &call) {
  State &active = awake();
  Closure closure = active.takeClosure(call);
  try {
    return runSimtCall(active.bridge, core, closure, active.simtFibers);
  } catch (const Fault &) {
    active.bridge.windows.discard();
    throw;
  }
}

} // namespace tlasim::sim
