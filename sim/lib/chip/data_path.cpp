#include "chip/data_path.h"

#include <sched.h>

namespace tlasim::sim {

namespace {

/// A batch's load counts its tasks, the records that its index looks at, and one for each cycle of
/// a vector function, whose plan it keeps alive.
constexpr int64_t kTaskLoad = 256;
constexpr int64_t kRecordLoad = 16;
constexpr int64_t kFullLoad = 16384 * kTaskLoad;
/// The helpers have nothing to do until the first batch is full, so that one is small.
constexpr int64_t kFirstLoad = kFullLoad / 8;
/// Less work than this is done before a new thread would be of help.
constexpr int64_t kCyclesWorthThreads = 30000;

int hostCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return CPU_COUNT(&allowed);
  return static_cast<int>(std::thread::hardware_concurrency());
}

} // namespace

DataPath::DataPath(const Memories &memories, int clusters, int threads, bool computesValues,
                   Poller &poll)
    : memories(memories), helpers((threads > 0 ? threads : hostCores()) - 1),
      computesValues(computesValues), filling(std::make_unique<Batch>(clusters, poll)),
      running(std::make_unique<Batch>(clusters, poll)), load(kFullLoad - kFirstLoad) {}

bool DataPath::isOrdered(const Box &box) const {
  return box.memory == isa::Memory::gm && memories.mayChange(box.start.owner());
}

void DataPath::submit(CoreId core, Task task, const Footprint &footprint) {
  if (!computesValues)
    return;
  if (load >= kFullLoad)
    handOver();
  task.memory = &memories.of(core);
  TaskId id = filling->nextId(core.cluster);
  found.clear();
  for (const Access &access : footprint)
    if (isOrdered(access.box))
      load += kRecordLoad * filling->accesses.add({access.box, *task.memory},
                                                  access.kind != AccessKind::Read, id, found);
  load += kTaskLoad + (task.call ? task.cycles : 0);
  filling->add(core.cluster, std::move(task), found);
}

void DataPath::watchLast(CoreId core, std::vector<WriteWatch> watches) {
  requireValues();
  load += kRecordLoad * std::ssize(watches);
  filling->lastOf(core.cluster).watches = std::move(watches);
}

void DataPath::settle(CoreId core, const Box &toRead) {
  if (toRead.memory != isa::Memory::gm)
    return settleCluster(core.cluster);
  if (!isOrdered(toRead))
    return;
  requireValues();
  HostRuns runs(toRead, memories.of(core));
  found.clear();
  running->accesses.findWriters(runs, found);
  if (!found.empty())
    running->finish();
  found.clear();
  filling->accesses.findWriters(runs, found);
  if (!found.empty())
    catchUp(found);
}

void DataPath::settleCluster(int cluster) {
  requireValues();
  running->finish();
  if (TaskId last = filling->nextId(cluster); last.index-- > 0)
    catchUp({&last, 1});
}

void DataPath::settleAll() {
  requireValues();
  finish();
}

void DataPath::finish() {
  handOver();
  running->finish();
}

void DataPath::requireValues() const {
  if (!computesValues)
    throw ValuesNeeded();
}

void DataPath::catchUp(std::span<const TaskId> tasks) {
  // Clusters tend to run in step, so the others will soon need their results too.
  if (helpers > 0 && filling->pendingCycles() >= kCyclesWorthThreads)
    return finish();
  running->finish();
  for (TaskId task : tasks)
    filling->runThrough(task);
}

void DataPath::handOver() {
  running->finish();
  std::swap(filling, running);
  load = 0;
  if (running->pendingCycles() >= kCyclesWorthThreads)
    running->start(helpers);
}

} // namespace tlasim::sim
