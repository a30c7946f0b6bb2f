// Reads what a probe names at the right moment: after the work before it on its pipe, and before
// anything that the program orders after that work.

#include "chip/run.h"
#include "sim/watch.h"
#include "watch/probes.h"
#include "watch/snapshot.h"
#include "watch/watch_log.h"

#include <algorithm>
#include <utility>

namespace tlasim::sim {

namespace {

class Watcher;

/// A simulation stays on the thread that starts it, and only its probes ever ask.
thread_local Watcher *activeWatcher = nullptr;

class Watcher final : public Observer {
public:
  explicit Watcher(WatchLog &log) : log(log), outer(std::exchange(activeWatcher, this)) {}
  Watcher(const Watcher &) = delete;
  ~Watcher() override { activeWatcher = outer; }

  void attach(Run &started) {
    run = &started;
    run->observers.push_back(this);
    cores.resize(static_cast<size_t>(run->placement.clusters) * kCoresPerCluster);
  }

  void dispatched(CoreId core, const Operation &operation, double, const ExecutionContext &block,
                  std::span<const Interpreter::ActiveLoop>) override {
    CoreState &state = cores[core.number()];
    state.block = block;
    PipeState &pipe = state.pipes[static_cast<size_t>(operation.pipe)];
    pipe.last = operation.sequence;
    if (!operation.isSync)
      pipe.lastWork = operation.sequence;
  }

  void started(CoreId core, const Operation &operation, const Timing &,
               const Footprint &) override {
    CoreState &state = cores[core.number()];
    if (operation.command.opcode == isa::Opcode::CopyL0CToGm)
      state.fixpipe = operation.command;
    PipeState &pipe = state.pipes[static_cast<size_t>(operation.pipe)];
    pipe.started = operation.sequence;
    auto [first, end] = pipe.waiting.equal_range(operation.sequence);
    for (auto due = first; due != end; ++due)
      settleAndRead(core, due->second);
    pipe.waiting.erase(first, end);
  }

  void takeFromProgram(CoreId core, const ExecutionContext &block, const Operation &print) {
    CoreState &state = cores[core.number()];
    state.block = block;
    std::optional<Reading> reading = admit(core, print.command, print.rest, {});
    if (!reading)
      return;
    const isa::Probe &probe = reading->entry->site->probe;
    PipeState &pipe = state.pipes[static_cast<size_t>(probe.pipe)];
    int64_t awaited = probe.followsWaits ? pipe.last : pipe.lastWork;
    if (probe.kind == isa::ProbeKind::scalar)
      read(core, *reading);
    else if (awaited <= pipe.started)
      settleAndRead(core, *reading);
    else
      pipe.waiting.emplace(awaited, std::move(*reading));
  }

  void takeFromFunction(const Interpreter &interpreter, const CoreMemory &memory,
                        std::optional<int64_t> thread) {
    while (&run->memories.of(caller) != &memory) {
      int next = (caller.number() + 1) % static_cast<int>(cores.size());
      caller = {next / kCoresPerCluster, next % kCoresPerCluster};
    }
    interpreter.readRest(operands);
    if (std::optional<Reading> reading = admit(caller, interpreter.command(), operands, thread))
      read(caller, *reading);
  }

  WatchLog &log;

private:
  struct Reading {
    WatchLog::Entry *entry;
    Snapshot snapshot;
  };
  /// Instructions go by their sequence.
  struct PipeState {
    int64_t last = -1, lastWork = -1, started = -1;
    std::multimap<int64_t, Reading> waiting;
  };
  struct CoreState {
    ExecutionContext block;
    isa::Command fixpipe;
    std::array<PipeState, isa::kPipeCount> pipes;
  };

  std::optional<Reading> admit(CoreId core, const isa::Command &print,
                               std::span<const int64_t> rest, std::optional<int64_t> thread) {
    const WatchLog::Site &site = *log.siteOf(print.as<isa::op::Print>().format);
    std::span<const int64_t> loops = rest.first(site.probe.loops.size());
    Snapshot snapshot(site.probe, rest.subspan(loops.size()));
    const ExecutionContext &block = cores[core.number()].block;
    WatchLog::Entry *entry = log.admit(site, core,
                                       {.block = block.block,
                                        .subBlock = block.subBlock,
                                        .thread = thread.value_or(traces::WatchedValue::kNoThread),
                                        .loops = {loops.begin(), loops.end()},
                                        .shape = snapshot.shape()});
    return entry != nullptr ? std::optional(Reading{entry, std::move(snapshot)}) : std::nullopt;
  }

  void settleAndRead(CoreId core, const Reading &reading) {
    const isa::Probe &probe = reading.entry->site->probe;
    if (probe.kind == isa::ProbeKind::tile && probe.memory == isa::Memory::gm)
      run->data.settleAll();
    else
      run->data.settleCluster(core.cluster);
    read(core, reading);
  }

  void read(CoreId core, const Reading &reading) {
    reading.entry->bytes = reading.snapshot.read(
        run->memories.of(core), cores[core.number()].fixpipe, reading.entry->outside);
  }

  Watcher *outer;
  Run *run = nullptr;
  std::vector<CoreState> cores;
  /// Of the last vector function.
  CoreId caller;
  std::vector<int64_t> operands;
};

} // namespace

void attachWatcher(Run &run) {
  if (activeWatcher != nullptr)
    activeWatcher->attach(run);
}

bool isTextOfProbe(int64_t text) {
  return activeWatcher != nullptr && activeWatcher->log.siteOf(text) != nullptr;
}

void takeProbe(CoreId core, const ExecutionContext &block, const Operation &print) {
  activeWatcher->takeFromProgram(core, block, print);
}

void takeProbe(const Interpreter &interpreter, const CoreMemory &memory,
               std::optional<int64_t> thread) {
  activeWatcher->takeFromFunction(interpreter, memory, thread);
}

traces::Watched recordProbes(const isa::Kernel &twin, std::span<const isa::WatchedLine> lines,
                             int64_t maxBytes, const std::function<void()> &run) {
  WatchLog log(twin, lines, maxBytes);
  Watcher watcher(log);
  run();
  return log.take();
}

} // namespace tlasim::sim
