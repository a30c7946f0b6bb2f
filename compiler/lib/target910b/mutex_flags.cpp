// Mutexes become flags. A variable for each mutex says which pipe held it last, and which pipe
// that one has signalled. A signal goes out early where the next taker can be foreseen, which lets
// double buffers overlap. A `lock` makes up for a signal that is missing or went elsewhere, so the
// guess decides only the time.

#include "dialect/tla.h"
#include "target910b/flag_pool.h"
#include "target910b/passes.h"

namespace tlasim::compiler::a2 {

using namespace mlir;

namespace {

class MutexRewriter : Rewriter {
public:
  explicit MutexRewriter(ascend::FunctionOp program)
      : Rewriter(program.getContext()), program(program), flags(program) {}

  void run() {
    std::vector<InstructionOp> locks = findAll(program, {Opcode::Lock});
    std::vector<InstructionOp> unlocks = findAll(program, {Opcode::Unlock});
    for (InstructionOp lock : locks)
      for (int64_t id : idsOf(lock))
        noteLock(lock, id);
    std::vector<Signal> signals;
    for (InstructionOp unlock : unlocks)
      for (int64_t id : idsOf(unlock))
        if (std::optional<Signal> signal = foresee(unlock, id);
            signal && ownFlag(id, signal->from, signal->to) &&
            !llvm::is_contained(signals, *signal))
          signals.push_back(*signal);
    for (const Signal &signal : signals)
      send(signal);
    for (InstructionOp lock : locks)
      rewriteLock(lock);
    for (InstructionOp op : llvm::concat<InstructionOp>(locks, unlocks))
      op.erase();
    drain();
    flags.finish();
  }

private:
  using Pair = std::pair<Pipe, Pipe>;

  struct Mutex {
    std::set<Pipe> pipes;
    /// The pipe of the first `lock` in each operation that is or holds one.
    DenseMap<Operation *, Pipe> firstLocks;
    std::map<Pair, std::optional<int64_t>> flagIds;
    std::set<Pair> signalled;
  };

  struct Signal {
    Operation *after;
    int64_t id;
    Pipe from, to;

    bool operator==(const Signal &) const = default;
  };

  static std::set<int64_t> idsOf(InstructionOp op) {
    return possibleIds(inputOf(op, "id"), isa::kMutexIds);
  }
  static std::string variableOf(int64_t id) { return fmt::format("mutex{}", id); }
  /// Zero stands for a mutex that was never held, and `to == from` for no signal.
  static int64_t stateOf(Pipe from, Pipe to) {
    return 1 + static_cast<int>(from) * isa::kPipeCount + static_cast<int>(to);
  }

  void noteLock(InstructionOp lock, int64_t id) {
    auto pipe = enumOf<Pipe>(lock, "pipe");
    mutexes[id].pipes.insert(pipe);
    for (Operation *op = lock; op != program; op = op->getParentOp())
      mutexes[id].firstLocks.try_emplace(op, pipe);
  }

  /// Takes loops to repeat and branches with a `lock` to be taken. While the same pipe is next, the
  /// signal waits for the end of that loop.
  std::optional<Signal> foresee(InstructionOp unlock, int64_t id) {
    const Mutex &mutex = mutexes[id];
    Signal signal{unlock, id, enumOf<Pipe>(unlock, "pipe")};
    for (Operation *at = unlock; at != program; at = at->getParentOp()) {
      for (Operation *next = at->getNextNode(); next != nullptr; next = next->getNextNode())
        if (mutex.firstLocks.contains(next)) {
          signal.to = mutex.firstLocks.lookup(next);
          return signal.to != signal.from ? std::optional(signal) : std::nullopt;
        }
      Operation *parent = at->getParentOp();
      if (!mlir::isa<flow::ForOp, flow::LoopOp>(parent) || !mutex.firstLocks.contains(parent))
        continue;
      signal.to = mutex.firstLocks.lookup(parent);
      if (signal.to != signal.from)
        return signal;
      signal.after = parent;
    }
    return std::nullopt;
  }

  /// Such a flag needs no answer: the mutex must come back before it is set again.
  std::optional<int64_t> ownFlag(int64_t id, Pipe from, Pipe to) {
    constexpr int kKeptForSharing = 2;
    auto [entry, isNew] = mutexes[id].flagIds.try_emplace({from, to});
    if (isNew)
      entry->second = flags.take(from, to, nameOfMutex(id), kKeptForSharing);
    return entry->second;
  }

  std::string nameOfMutex(int64_t id) {
    for (auto name : program->getBlock()->getOps<ascend::SyncNameOp>())
      if (mlir::isa<tla::MutexType>(name.getType()) && static_cast<int64_t>(name.getId()) == id)
        return name.getName().str();
    return variableOf(id);
  }

  /// Runs `body` where the instruction's id is this one.
  void forId(InstructionOp op, int64_t id, function_ref<void()> body) {
    emitIf(test(input(op, "id"), isa::Comparison::eq, id), body);
  }

  void send(const Signal &signal) {
    mutexes[signal.id].signalled.insert({signal.from, signal.to});
    moveAfter(signal.after);
    auto body = [&] {
      Index state = get(variableOf(signal.id));
      emitIf(test(state, isa::Comparison::eq, stateOf(signal.from, signal.from)), [&] {
        emit(Opcode::SetFlag,
             {signal.from, signal.to, *ownFlag(signal.id, signal.from, signal.to)});
        set(variableOf(signal.id), stateOf(signal.from, signal.to));
      });
    };
    if (auto unlock = dyn_cast<InstructionOp>(signal.after))
      forId(unlock, signal.id, body);
    else
      body();
  }

  void handOver(int64_t id, Pipe from, Pipe to) {
    std::optional<int64_t> flag = ownFlag(id, from, to);
    if (!flag)
      return flags.order(*this, from, to);
    emit(Opcode::SetFlag, {from, to, *flag});
    emit(Opcode::WaitFlag, {to, from, *flag});
  }

  void acquire(int64_t id, Pipe pipe, const Index &state, ArrayRef<Pair> cases) {
    if (cases.empty())
      return;
    Pipe from = cases.front().first, to = cases.front().second;
    emitIfElse(
        test(state, isa::Comparison::eq, stateOf(from, to)),
        [&] {
          if (from != to)
            emit(Opcode::WaitFlag, {to, from, *ownFlag(id, from, to)});
          if (to != pipe)
            handOver(id, to, pipe);
        },
        [&] { acquire(id, pipe, state, cases.drop_front()); });
  }

  void rewriteLock(InstructionOp lock) {
    auto pipe = enumOf<Pipe>(lock, "pipe");
    moveBefore(lock);
    for (int64_t id : idsOf(lock)) {
      const Mutex &mutex = mutexes[id];
      if (mutex.pipes.size() < 2)
        continue;
      std::vector<Pair> cases(mutex.signalled.begin(), mutex.signalled.end());
      std::ranges::partition(cases, [&](Pair signal) { return signal.second == pipe; });
      for (Pipe other : mutex.pipes)
        if (other != pipe)
          cases.emplace_back(other, other);
      forId(lock, id, [&] {
        acquire(id, pipe, get(variableOf(id)), cases);
        set(variableOf(id), stateOf(pipe, pipe));
      });
    }
  }

  /// A kernel must leave no flag set.
  void drain() {
    flags.moveToEnd(*this);
    for (const auto &entry : mutexes)
      for (const Pair &signal : entry.second.signalled)
        emitIf(test(get(variableOf(entry.first)), isa::Comparison::eq,
                    stateOf(signal.first, signal.second)),
               [&] {
                 emit(Opcode::WaitFlag, {signal.second, signal.first,
                                         *ownFlag(entry.first, signal.first, signal.second)});
               });
  }

  ascend::FunctionOp program;
  FlagPool flags;
  std::map<int64_t, Mutex> mutexes;
};

} // namespace

LogicalResult rewriteMutexes(ModuleOp module, const Options &) {
  for (auto kernel : module.getOps<ascend::KernelOp>())
    for (isa::FunctionKind core : {isa::FunctionKind::cube, isa::FunctionKind::vector})
      if (ascend::FunctionOp program = programOf(kernel, core))
        MutexRewriter(program).run();
  return success();
}

} // namespace tlasim::compiler::a2
