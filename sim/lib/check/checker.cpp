#include "check/checker.h"

#include "check/allocation_bounds.h"
#include "check/cache_rules.h"
#include "check/drain_bounds.h"
#include "check/flag_rules.h"
#include "check/hand_over_rules.h"
#include "check/operand_rules.h"
#include "chip/pipe_buffer.h"
#include "chip/run.h"

#include <algorithm>
#include <bit>

namespace tlasim::sim {

using isa::Memory;

namespace {

Lane laneOfAccess(isa::Pipe pipe, const Access &access) {
  if (pipe == isa::Pipe::S && access.kind != AccessKind::Read)
    return Lane::ScalarStores;
  return pipe == isa::Pipe::FIX && access.box.memory == Memory::l0c ? Lane::FixpipeReads
                                                                    : laneOf(pipe);
}

class RunChecker final : public Checker {
public:
  explicit RunChecker(Run &run)
      : run(run), order(run.kernel, {run.chip, run.crossWiring, run.placement.clusters},
                        run.options.unusedSync),
        races(run.kernel, run.findings), context{run.chip.arch, run.placement.seats, order, races},
        flags(run.kernel, run.chip, run.placement.clusters, order, run.findings),
        cache(run.kernel, run.memories.allTensors(), run.placement.clusters, global, context,
              run.findings),
        operands(run.kernel, run.placement.clusters, run.findings),
        handOvers(run.kernel, run.memories, run.placement.clusters, run.findings),
        onChip(static_cast<size_t>(run.placement.clusters) * kCoresPerCluster),
        blocks(onChip.size(), -1), scalarSince(onChip.size()) {}

  void dispatched(CoreId core, const Operation &operation, double, const ExecutionContext &block,
                  std::span<const Interpreter::ActiveLoop>) override {
    if (std::exchange(blocks[core.number()], block.block) != block.block) {
      order.startBlock(run.placement.coresOf(static_cast<int>(block.block % run.placement.seats)));
      cache.startBlock(core);
    }
    if (operation.command.opcode != isa::Opcode::Load &&
        operation.command.opcode != isa::Opcode::Store)
      scalarSince[core.number()] = operation.occasion.sequence + 1;
    order.dispatch(core, operation);
    flags.dispatched(core, operation);
    handOvers.dispatched(operation);
  }

  void started(CoreId core, const Operation &operation, const Timing &timing,
               const Footprint &footprint) override {
    order.start(core, operation);
    flags.started(core, operation);
    if (footprint.empty())
      return;
    operands.started(operation);
    checkDrainBounds(operation, run);
    handOvers.started(operation, footprint, order.actual());
    for (const Access &access : footprint) {
      checkAllocationBounds(access, operation, run.allocationEnds, run.kernel, run.findings);
      if (const Box::Axis &rows = access.box.axes[0];
          access.kind == AccessKind::Write && rows.count > 1 && rows.stride < access.box.bytes &&
          operation.pipe != isa::Pipe::V)
        races.addOverlap(access.box, operation);
      if (!access.overReads)
        forEachRow(access.box, [&](const Box &row) { add(row, access, operation); });
      else if (timing.call == nullptr)
        addWithinAllocation(access, operation);
    }
    if (timing.call != nullptr)
      for (const Access &access : timing.call->usedLoads)
        forEachRow(access.box, [&](const Box &row) { add(row, access, operation); });
    if (std::vector<WriteWatch> watches = races.takeWatches(); !watches.empty())
      watch(core, std::move(watches), timing.call);
  }

  void report(bool hasEnded) override {
    races.report();
    if (run.definedness)
      forgetEscapesOfRaces();
    if (!hasEnded)
      return;
    flags.finish();
    order.reportUnused(run.findings);
  }

private:
  /// Whether a read overtakes the write that it races with is a matter of timing, so it says
  /// nothing of what the kernel never writes.
  void forgetEscapesOfRaces() {
    for (int cluster = 0; cluster < run.placement.clusters; ++cluster)
      for (int slot = 0; slot < kCoresPerCluster; ++slot) {
        CoreId core{cluster, slot};
        CoreShadow &shadow = run.definedness->of(core);
        for (Escapes *escapes : {&shadow.escapes, &run.definedness->scalarEscapesOf(core)})
          std::erase_if(escapes->list, [&](const Escape &escape) {
            const Origin *origin = shadow.origins.find(escape.mark);
            return origin != nullptr && !origin->isPastEnd &&
                   races.hasRacingRead(origin->location, origin->memory, origin->buffer);
          });
      }
  }

  void add(const Box &row, const Access &access, const Operation &operation) {
    CoreId core = operation.occasion.core;
    bool isGlobal = row.memory == Memory::gm;
    if (isGlobal && !run.memories.mayChange(row.start.owner()))
      return;
    // Scattered elements come as chance pairs, whose extent would meet many records in vain.
    if (Box::Axis runs = row.axes[0];
        runs.count > 1 && runs.count < 4 && row.bytes <= isa::kBlockBytes) {
      for (int64_t i = 0; i < runs.count; ++i)
        add({row.memory, row.start + i * runs.stride, row.bytes, {}, row.subBlock}, access,
            operation);
      return;
    }
    // There the scalar unit flushes each line, and waits for each store.
    bool isCoherent = isGlobal && isInPipeBuffer(run.kernel, row.start);
    AccessRecord record{{row, run.memories.of(core)},
                        row.start,
                        row.memory,
                        access.kind,
                        isCoherent ? laneOf(operation.pipe) : laneOfAccess(operation.pipe, access),
                        access.location != isa::kNoLocation ? access.location : operation.location,
                        operation.location,
                        operation.occasion};
    if (isGlobal && !isCoherent && operation.command.opcode != isa::Opcode::PrintTensor)
      cache.add(record);
    CoreId owner{core.cluster, row.memory != Memory::ub ? 0
                               : core.isCube()          ? 1 + row.subBlock
                                                        : core.slot};
    (isGlobal ? global : onChip[owner.number()][static_cast<size_t>(row.memory)])
        .add(record, scalarSince[core.number()], context);
  }

  /// What a load of whole fractals reads past its allocation is no access.
  void addWithinAllocation(const Access &access, const Operation &operation) {
    forEachRow(access.box, [&](Box row) {
      int64_t room = run.allocationEnds.roomAfter(row.memory, row.start);
      if (row.extent() <= room)
        return add(row, access, operation);
      Box::Axis runs = std::exchange(row.axes[0], {});
      for (int64_t at = 0; runs.count-- > 0 && at < room; at += runs.stride)
        add({row.memory, row.start + at, std::min(row.bytes, room - at)}, access, operation);
    });
  }

  void watch(CoreId core, std::vector<WriteWatch> watches, const VectorCall *call) {
    if (call == nullptr || !call->changes) {
      run.data.watchLast(core, std::move(watches));
      // Once two lines are known to write different values, they need no further watch.
      if (std::has_single_bit(++watchedTasks))
        run.data.finish();
      return;
    }
    std::vector<HostRun> changed;
    for (const Access &access : *call->changes)
      forEachRun(access.box, [&](isa::Address start) {
        int64_t begin = hostAddressOf({access.box.memory, start}, run.memories.of(core));
        changed.push_back({begin, begin + access.box.bytes});
      });
    std::ranges::sort(changed, {}, &HostRun::begin);
    for (size_t i = 1; i < changed.size(); ++i)
      changed[i].end = std::max(changed[i].end, changed[i - 1].end);
    for (const WriteWatch &one : watches)
      forEachShared(one.earlier, one.later, [&](HostRun shared) {
        auto next = std::ranges::upper_bound(changed, shared.begin, {}, &HostRun::end);
        if (next != changed.end() && next->begin < shared.end)
          *one.changes = true;
      });
  }

  Run &run;
  HappensBefore order;
  RaceLog races;
  AccessHistory::Context context;
  FlagRules flags;
  AccessHistory global;
  CacheRules cache;
  OperandRules operands;
  HandOverRules handOvers;
  /// By the core that owns the memory.
  std::vector<std::array<AccessHistory, isa::kMemoryCount>> onChip;
  /// By core: the one that it runs.
  std::vector<int64_t> blocks;
  /// By core, as AccessHistory::add takes it.
  std::vector<uint32_t> scalarSince;
  uint64_t watchedTasks = 0;
};

} // namespace

std::unique_ptr<Checker> makeChecker(Run &run) { return std::make_unique<RunChecker>(run); }

} // namespace tlasim::sim
