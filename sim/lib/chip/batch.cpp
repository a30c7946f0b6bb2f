#include "chip/batch.h"

#include "defined/core_shadow.h"
#include "sim/execute.h"
#include "support/fork_guard.h"
#include "support/memory.h"

#include <algorithm>
#include <cstring>

namespace tlasim::sim {

namespace {

/// Its stack, and the arena that malloc reserves for it. The C library ends the process if it
/// cannot allocate a thread's own variables.
constexpr size_t kRoomForThread = size_t{160} << 20;

/// A planned call spreads its own marks, and none of them can escape.
void spreadMarks(const Task &task, CoreShadow &shadow) {
  shadow.escapes.occasion = task.occasion;
  if (task.command.opcode == isa::Opcode::Store)
    shadow.store(task.command.as<isa::op::Store>(), task.location, task.value);
  else if (!task.call)
    spread(task.command, task.location, task.value, *task.memory);
}

void doWork(const Task &task) {
  if (CoreShadow *shadow = task.memory->shadow) {
    if (task.standIn == Task::StandIn::BlockStart)
      return shadow->startBlock();
    if (task.standIn == Task::StandIn::Skipped)
      return shadow->defineAll();
    spreadMarks(task, *shadow);
  }
  if (task.call) {
    task.call->run(*task.memory);
  } else if (task.command.opcode == isa::Opcode::Store) {
    auto store = task.command.as<isa::op::Store>();
    std::memcpy(task.memory->at(store.memory, store.dst), &store.value, isa::bytesOf(store.type));
  } else {
    execute(task.command, *task.memory);
  }
}

void run(const Task &task) {
  std::vector<std::vector<std::byte>> before;
  before.reserve(task.watches.size());
  for (const WriteWatch &watch : task.watches)
    before.push_back(watch.read());
  doWork(task);
  for (size_t i = 0; i < before.size(); ++i)
    if (task.watches[i].read() != before[i])
      *task.watches[i].changes = true;
}

} // namespace

Batch::~Batch() {
  abandon(nullptr);
  join();
}

TaskId Batch::nextId(uint32_t queue) const {
  return {queue, static_cast<uint32_t>(queues[queue].entries.size())};
}

void Batch::add(uint32_t queueIndex, Task task, std::span<const TaskId> earlier) {
  Queue &queue = queues[queueIndex];
  auto first = static_cast<uint32_t>(queue.earlier.size());
  for (TaskId other : earlier) {
    if (other.queue == queueIndex || other.index < queues[other.queue].done)
      continue;
    auto same = std::find_if(queue.earlier.begin() + first, queue.earlier.end(),
                             [&](TaskId known) { return known.queue == other.queue; });
    if (same == queue.earlier.end())
      queue.earlier.push_back(other);
    else
      same->index = std::max(same->index, other.index);
  }
  for (TaskId other : std::span(queue.earlier).subspan(first))
    queues[other.queue].entries[other.index].isAwaited = true;
  cyclesLeft += task.cycles;
  isEmpty = false;
  queue.entries.emplace_back(
      Entry{first, static_cast<uint32_t>(queue.earlier.size()) - first, false, std::move(task)});
}

// Tasks only follow older ones, so the recursion enters each queue at most once.
void Batch::runThrough(TaskId last) {
  for (Queue &queue = queues[last.queue]; queue.done <= last.index; ++queue.done) {
    const Entry &entry = queue.entries[queue.done];
    for (TaskId other : queue.earlierOf(entry))
      runThrough(other);
    poll();
    run(entry.task);
    cyclesLeft -= entry.task.cycles;
  }
}

void Batch::start(int threadCount) {
  auto busyQueues = std::ranges::count_if(
      queues, [](const Queue &queue) { return queue.done < queue.entries.size(); });
  try {
    while (std::ssize(threads) < std::min<int64_t>(threadCount, busyQueues) &&
           hasRoomFor(kRoomForThread * (threads.size() + 1)))
      threads.emplace_back([this] {
        try {
          work(false);
        } catch (...) {
          abandon(std::current_exception());
        }
      });
  } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
}

void Batch::finish() {
  if (isEmpty)
    return;
  work(true);
  join();
  if (failure)
    std::rethrow_exception(failure);
  for (Queue &queue : queues) {
    queue.entries.clear();
    queue.earlier.clear();
    queue.done = 0;
  }
  accesses.clear();
  cyclesLeft = 0;
  isEmpty = true;
}

bool Batch::canRunNext(const Queue &queue) const {
  return queue.done < queue.entries.size() &&
         std::ranges::all_of(
             queue.earlierOf(queue.entries[queue.done]),
             [&](TaskId other) { return other.index < queues[other.queue].done; });
}

void Batch::work(bool isCaller) {
  auto isFree = [&](const Queue &queue) { return !queue.isTaken && canRunNext(queue); };
  auto isOver = [](const Queue &queue) { return queue.done == queue.entries.size(); };
  std::unique_lock lock(mutex);
  while (!abandoned && !std::ranges::all_of(queues, isOver)) {
    if (auto queue = std::ranges::find_if(queues, isFree); queue != queues.end()) {
      runQueue(*queue, lock, isCaller);
    } else if (isCaller) {
      progress.wait_for(lock, std::chrono::milliseconds(Poller::kPeriodMs));
      lock.unlock();
      poll();
      lock.lock();
    } else {
      progress.wait(lock);
    }
  }
}

void Batch::runQueue(Queue &queue, std::unique_lock<std::mutex> &lock, bool isCaller) {
  queue.isTaken = true;
  while (!abandoned && canRunNext(queue)) {
    uint32_t next = queue.done;
    lock.unlock();
    // The lock is needed again only where this queue meets another.
    {
      ForkGuard guard;
      do {
        if (isCaller)
          poll();
        run(queue.entries[next++].task);
      } while (next < queue.entries.size() && !queue.entries[next - 1].isAwaited &&
               queue.entries[next].earlierCount == 0 && !abandoned);
    }
    lock.lock();
    queue.done = next;
    progress.notify_all();
  }
  queue.isTaken = false;
}

void Batch::abandon(std::exception_ptr cause) {
  std::lock_guard lock(mutex);
  if (cause)
    failure = std::move(cause);
  abandoned = true;
  progress.notify_all();
}

void Batch::join() {
  for (std::thread &thread : threads)
    thread.join();
  threads.clear();
}

} // namespace tlasim::sim
