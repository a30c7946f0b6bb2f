#include "isa/scalar.h"
#include "native/vector_calls.h"
#include "vector/access_log.h"
#include "vector/simt_races.h"
#include "vector/vector_timing.h"

#include <fmt/core.h>

#include <cstring>

namespace tlasim::sim {

using isa::Opcode;

namespace {

constexpr size_t kThreadStackBytes = size_t{256} << 10;
constexpr size_t kMaxAccessSites = 4096;

struct DoneCall final : VectorCall {
  void run(const CoreMemory &) const override {}
};

class NativeThreads final : public Listener {
public:
  NativeThreads(Bridge &bridge, CoreId core, Closure &closure, VectorCall &call)
      : bridge(bridge), core(core), closure(closure), call(call),
        memory(bridge.run.memories.of(core)),
        context{bridge.run.kernel, bridge.run.chip,
                [&bridge](const Access &access) { bridge.run.addresses.checkBounds(access); },
                bridge.run.poll, &bridge.run.allocationEnds},
        log(sites, context.checkBounds, context.chip.capacity(isa::Memory::ub)) {
    if (bridge.run.options.check) {
      races.emplace(context, sites, memory, call);
      log.noteChanges();
      log.listener = [this](const Access &access) {
        races->add(access.box, access.kind == AccessKind::Write ? &storedValue : nullptr, current,
                   log.instruction());
      };
    }
  }

  isa::FunctionKind kind() const override { return isa::FunctionKind::simt; }

  void run(std::vector<std::unique_ptr<Fiber>> &idle) {
    auto [x, y, z] = closure.place.threads;
    std::vector<std::unique_ptr<Fiber>> waiting(size_t{x} * y * z);
    work.resize(waiting.size());
    for (bool isFirstRound = true; isFirstRound || barrier; isFirstRound = false) {
      barrier.reset();
      for (current = 0; current < waiting.size(); ++current) {
        std::unique_ptr<Fiber> &fiber = waiting[current];
        if (isFirstRound)
          fiber = startThread(idle);
        if (!fiber)
          continue;
        auto index = static_cast<uint32_t>(current);
        closure.place.thread = {index % x, index / x % y, index / x / y};
        bridge.resume(*fiber, core, closure.place, *this);
        if (fiber->isDone())
          idle.push_back(std::move(fiber));
      }
      context.poll();
      if (races)
        races->forget();
    }
    bridge.commitRawStores(core);
    timeSimt(context.chip, work, call);
    log.finish(call);
    call.steeredByData = true;
  }

  int64_t take(const isa::Command &command, isa::LocationId location) override {
    ++work[current].instructions;
    call.executed += kInstructionsPerCppCall;
    if (call.executed > bridge.run.budget.left())
      throw bridge.run.budget.exhausted(location);
    if (command.opcode == Opcode::Load || command.opcode == Opcode::Store)
      return access(command, location);
    if (command.opcode == Opcode::Print && call.prints.size() <= kMaxPrints)
      call.prints.push_back({command.operands[0]});
    else if (command.opcode == Opcode::SyncThreads)
      meet(location);
    return 0;
  }

private:
  std::unique_ptr<Fiber> startThread(std::vector<std::unique_ptr<Fiber>> &idle) {
    if (idle.empty())
      idle.push_back(std::make_unique<Fiber>(kThreadStackBytes));
    std::unique_ptr<Fiber> fiber = std::move(idle.back());
    idle.pop_back();
    fiber->start([this] { closure.run(); });
    return fiber;
  }

  void meet(isa::LocationId location) {
    if (barrier && barrier != location)
      throw Fault(traces::FindingKind::deadlock,
                  fmt::format("thread {} waits at this sync_threads, but others wait on line {}",
                              current, context.kernel.locations[*barrier].line));
    barrier = location;
    Fiber::suspend();
  }

  int64_t access(const isa::Command &command, isa::LocationId location) {
    auto load = command.as<isa::op::Load>();
    auto store = command.as<isa::op::Store>();
    bool stores = command.opcode == Opcode::Store;
    isa::DType type = stores ? store.type : load.type;
    Box element{stores ? store.memory : load.memory, stores ? store.dst : load.src,
                isa::bytesOf(type)};
    ++(element.memory == isa::Memory::gm ? work[current].gmAccesses : work[current].ubAccesses);
    if (bridge.windows.hasOpenPages())
      bridge.commitRawStores(core);
    log.enter(siteOf(command, location, type, element.memory));
    log.requireAligned(element.start, element.bytes);
    if (stores) {
      storedValue = store.value;
      log.addStore(element, &storedValue, memory);
      std::memcpy(memory.at(element.memory, element.start), &storedValue, element.bytes);
      if (memory.shadow != nullptr)
        memory.shadow->store(store, location, kDefined);
      return 0;
    }
    log.add(element, AccessKind::Read);
    uint64_t bits = 0;
    std::memcpy(&bits, memory.at(element.memory, element.start), element.bytes);
    return isa::toRegister(type, bits);
  }

  const isa::Instruction &siteOf(const isa::Command &command, isa::LocationId location,
                                 isa::DType type, isa::Memory where) {
    auto [entry, isNew] =
        siteNumbers.try_emplace({location, command.opcode, type, where}, siteNumbers.size());
    if (entry->second == kMaxAccessSites)
      throw Fault(traces::FindingKind::operand, "the function has too many different accesses");
    isa::Instruction &site = sites.code[entry->second];
    if (isNew) {
      site = {command.opcode, {}, location};
      for (size_t i = 0; i < isa::infoOf(command.opcode).operands.size(); ++i)
        site.operands.push_back(isa::Operand::immediate(command.operands[i]));
    }
    return site;
  }

  Bridge &bridge;
  CoreId core;
  Closure &closure;
  VectorCall &call;
  const CoreMemory &memory;
  CallContext context;
  /// The checks tell accesses apart by their instruction, so each line of the C++ gets one.
  isa::Function sites{.kind = isa::FunctionKind::simt,
                      .code = std::vector<isa::Instruction>(kMaxAccessSites)};
  std::map<std::tuple<isa::LocationId, Opcode, isa::DType, isa::Memory>, size_t> siteNumbers;
  AccessLog log;
  std::optional<SimtRaces> races;
  std::vector<ThreadWork> work;
  size_t current = 0;
  int64_t storedValue = 0;
  /// Where threads wait in this round.
  std::optional<isa::LocationId> barrier;
};

} // namespace

std::shared_ptr<const VectorCall> runSimtCall(Bridge &bridge, CoreId core, Closure &closure,
                                              std::vector<std::unique_ptr<Fiber>> &idle) {
  auto call = std::make_shared<DoneCall>();
  NativeThreads(bridge, core, closure, *call).run(idle);
  return call;
}

} // namespace tlasim::sim
