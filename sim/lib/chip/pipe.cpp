#include "chip/pipe.h"

#include "check/inner_races.h"
#include "chip/core.h"
#include "models/cost.h"
#include "native/native_run.h"
#include "ub/ub_instruction.h"

#include <boost/container_hash/hash.hpp>

#include <algorithm>

namespace tlasim::sim {

namespace {

/// After so many instructions a pipe lets time catch up, or an endless loop would starve all
/// others.
constexpr int kRunAhead = 64;

/// Mostly nothing, and now and then longer than any instruction takes.
Cycle randomDelay(uint64_t seed, const Operation &operation) {
  size_t bits = seed;
  boost::hash_combine(bits, operation.occasion.core.number());
  boost::hash_combine(bits, operation.sequence);
  bits = bits * 0x9E3779B97F4A7C15U >> 24;
  return bits % 4 == 0 ? static_cast<Cycle>((bits >> 8) % (uint64_t{2} << (bits >> 2) % 16)) : 0;
}

} // namespace

Pipe::Pipe(const sc_core::sc_module_name &name, Core &core, isa::Pipe kind)
    : Process(name, core.shared.session,
              core.id.number() * isa::kPipeCount + static_cast<int>(kind)),
      core(core), kind(kind),
      depth(kind == isa::Pipe::S ? 1 : core.run.chip.queueDepth[static_cast<size_t>(kind)]) {}

void Pipe::push(const Operation &operation) {
  places.resize(depth);
  Place &place = places[wrap(head + count++)];
  place.operation = operation;
  if (uint64_t seed = core.run.options.jitter; seed != 0)
    place.delay = randomDelay(seed, operation);
  if (count == 1 && !isActive)
    wakeAt(readyAt());
}

bool Pipe::holds(const std::function<bool(const Operation &)> &test) const {
  for (size_t i = 0; i < count; ++i)
    if (test(places[wrap(head + i)].operation))
      return true;
  return false;
}

void Pipe::activate() {
  isActive = true;
  for (int started = 0; count > 0; ++started) {
    const Operation &operation = *front();
    Cycle ready = readyAt();
    if (started == kRunAhead || (!operation.isSync && ready > now())) {
      wakeAt(ready);
      break;
    }
    std::optional<Timing> timing;
    try {
      timing = operation.isSync ? synchronise(operation, ready) : work(operation, ready);
    } catch (const Fault &fault) {
      core.report(fault, operation.location, operation.occasion);
      core.run.skip(operation, fault);
      skipsFront = true;
      continue;
    }
    if (!timing)
      break;
    retire(*timing);
  }
  isActive = false;
}

std::optional<Timing> Pipe::synchronise(const Operation &operation, Cycle ready) {
  std::optional<Cycle> passed = core.sync.pass(operation, *this, std::max(ready, now()));
  if (!passed)
    return std::nullopt;
  return Timing{ready, *passed, *passed, *passed};
}

std::optional<Timing> Pipe::work(const Operation &operation, Cycle ready) {
  if (skipsFront)
    return skip(operation, ready);
  if (kind == isa::Pipe::V && !isa::isUbToUb(operation.command.opcode))
    return timeFunction(operation, ready);
  if (kind != isa::Pipe::S)
    return copyOrMultiply(operation, ready);
  if (PrefetchQueue::serves(operation.command.opcode)) {
    Timing timing{ready, now(), now(), now()};
    core.prefetches.run(operation.command, timing);
    return timing;
  }
  Cycle end = now() + core.scalar.access(operation, footprint);
  return Timing{ready, now(), end, end};
}

// It still takes part in the unit flag, lest the other side wait for ever.
std::optional<Timing> Pipe::skip(const Operation &operation, Cycle ready) {
  footprint.clear();
  call.reset();
  Timing timing{ready, now(), now(), now()};
  if (unitFlagOf(operation.command) != UnitFlag::Off) {
    if (!core.unitFlags.await(operation.command, *this))
      return std::nullopt;
    core.unitFlags.start(operation.command, timing);
  }
  skipsFront = false;
  return timing;
}

Timing Pipe::timeFunction(const Operation &operation, Cycle ready) {
  Cycle end = now() + callFunction(operation);
  Timing timing{.ready = ready, .start = now(), .released = end, .end = end, .call = call.get()};
  if (operation.command.opcode == isa::Opcode::CallSimt)
    core.shared.globalMemory.serveFunction(call->footprint, timing);
  else
    timing.released -= core.run.chip.vector.exitCycles;
  return timing;
}

std::optional<Timing> Pipe::copyOrMultiply(const Operation &operation, Cycle ready) {
  const isa::Command &command = operation.command;
  Run &run = core.run;
  if (footprint.empty()) {
    footprint = footprintOf(command);
    if (footprint.empty())
      return Timing{ready, now(), now(), now()};
    for (const Access &access : footprint)
      run.addresses.checkBounds(access);
    run.addresses.checkAlignment(command);
    if (command.opcode == isa::Opcode::UbGather)
      addGatheredElements(command);
  }
  bool usesUnitFlag = unitFlagOf(command) != UnitFlag::Off;
  if (usesUnitFlag && !core.unitFlags.await(command, *this))
    return std::nullopt;

  models::Cost cost = models::costOf(run.chip, command);
  Timing timing{ready, now(), now() + cost.holdCycles};
  timing.end = timing.released + cost.latencyCycles;
  if (cost.bytes > 0 && models::isGlobal(cost.route))
    core.shared.globalMemory.copy(core.id, command, cost, footprint, inFlight, timing);
  if (usesUnitFlag)
    core.unitFlags.start(command, timing);
  run.data.submit(core.id, Task::of(operation, cost.holdCycles), footprint);
  return timing;
}

void Pipe::addGatheredElements(const isa::Command &gather) {
  struct Elements final : VectorCall {
    void run(const CoreMemory &) const override {}
  };
  Run &run = core.run;
  std::shared_ptr<const VectorCall> elements = run.tape.call([&] {
    run.data.settleCluster(core.id.cluster);
    auto found = std::make_shared<Elements>();
    found->footprint = gatheredElements(gather, run.memories.of(core.id));
    return found;
  });
  for (const Access &access : elements->footprint)
    run.addresses.checkBounds(access);
  footprint.insert(footprint.begin(), elements->footprint.begin(), elements->footprint.end());
}

Cycle Pipe::callFunction(const Operation &operation) {
  Run &run = core.run;
  if (run.native && run.native->owns(operation.command, isa::Opcode::CallSimd))
    run.native->resolveSimd(core.id, places[head].operation);
  if (run.wraps)
    run.wraps->enter(operation);
  call = run.vectorUnit.plan(operation.command, operation.rest);
  if (!call && run.hasSkipped()) // data that was not written could lead it astray
    throw Halt();
  if (!call)
    call = run.tape.call([&] { return runNow(operation); });
  else if (operation.marks.rest != 0) // a plan's values hold for defined arguments only
    call = runNow(operation);
  else
    run.data.submit(core.id, Task::of(operation, call->cycles, call), call->footprint);
  run.budget.spend(call->executed);
  for (const InnerRace &race : call->races)
    reportInnerRace(race, operation, run.kernel, run.findings);
  if (call->missedBarrier)
    reportMissedBarrier(*call->missedBarrier, operation, run.findings);
  if (call->steeredByData)
    run.noteSteering(nullptr);
  for (const std::vector<int64_t> &print : call->prints)
    core.printText(print[0], std::span(print).subspan(1));
  return call->cycles;
}

std::shared_ptr<const VectorCall> Pipe::runNow(const Operation &operation) {
  Run &run = core.run;
  if (run.vectorUnit.reachesGlobalMemory(operation.command))
    run.data.settleAll();
  else
    run.data.settleCluster(core.id.cluster);
  if (run.definedness)
    run.definedness->of(core.id).escapes.occasion = operation.occasion;
  if (run.native && run.native->owns(operation.command, isa::Opcode::CallSimt))
    return run.native->runSimt(core.id, operation);
  return run.vectorUnit.runNow(operation.command, operation.rest, run.memories.of(core.id),
                               operation.marks);
}

void Pipe::retire(const Timing &timing) {
  for (Observer *observer : core.run.observers)
    observer->started(core.id, *front(), timing, call ? call->footprint : footprint);
  footprint.clear();
  call.reset();

  freeAt = timing.released;
  finished = std::max(finished, timing.end);
  places[head].leftAt = timing.start;
  head = wrap(head + 1);
  if (--count == 0)
    drainWaiters.wakeAt(finished);
  core.scalar.resume(*this);
}

} // namespace tlasim::sim
