#pragma once

#include "chip/access_index.h"
#include "chip/operation.h"
#include "chip/poller.h"
#include "chip/write_watch.h"
#include "sim/vector_unit.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace tlasim::sim {

/// The data work of one instruction.
struct Task {
  /// What it marks if it has no work.
  enum class StandIn : uint8_t { None, BlockStart, Skipped };

  const CoreMemory *memory = nullptr;
  /// Null unless it is a vector function.
  std::shared_ptr<const VectorCall> call;
  /// Simulated, as a rough measure of the host's time.
  int64_t cycles = 0;
  isa::Command command;
  std::vector<WriteWatch> watches;

  // What a memory with a shadow needs.
  isa::LocationId location = isa::kNoLocation;
  Mark value = kDefined;
  StandIn standIn = StandIn::None;
  Occasion occasion;

  static Task of(const Operation &operation, int64_t cycles = 0,
                 std::shared_ptr<const VectorCall> call = nullptr) {
    return {.call = std::move(call),
            .cycles = cycles,
            .command = operation.command,
            .location = operation.location,
            .value = operation.marks.mark,
            .occasion = operation.occasion};
  }
};

/// Tasks in one queue per cluster, some of which must follow tasks of other queues. It is filled,
/// then run, then empty again; its threads live only while it runs. A thread keeps to one queue for
/// as long as it can, so that the cluster's memories stay in the host's cache.
class Batch {
public:
  Batch(int clusters, Poller &poll) : queues(clusters), poll(poll) {}
  ~Batch();

  TaskId nextId(uint32_t queue) const;
  void add(uint32_t queue, Task task, std::span<const TaskId> earlier);
  Task &lastOf(uint32_t queue) { return queues[queue].entries.back().task; }
  /// Of the tasks that have not run. Not to be asked between start() and finish().
  int64_t pendingCycles() const { return cyclesLeft; }

  /// Runs a queue up to and with this task on the calling thread, and whatever that must follow.
  void runThrough(TaskId last);
  /// Leaves the batch to at most this many new threads.
  void start(int threadCount);
  /// Helps until every task has run.
  void finish();

  AccessIndex accesses;

private:
  struct Entry {
    /// Its part of Queue::earlier.
    uint32_t firstEarlier = 0, earlierCount = 0;
    bool isAwaited = false;
    Task task;
  };
  struct Queue {
    std::vector<Entry> entries;
    std::vector<TaskId> earlier;
    /// While threads run, these two are guarded by the mutex.
    uint32_t done = 0;
    bool isTaken = false;

    std::span<const TaskId> earlierOf(const Entry &entry) const {
      return std::span(earlier).subspan(entry.firstEarlier, entry.earlierCount);
    }
  };

  bool canRunNext(const Queue &queue) const;
  void work(bool isCaller);
  void runQueue(Queue &queue, std::unique_lock<std::mutex> &lock, bool isCaller);
  void abandon(std::exception_ptr cause);
  void join();

  std::vector<Queue> queues;
  Poller &poll;
  int64_t cyclesLeft = 0;
  bool isEmpty = true;

  std::vector<std::thread> threads;
  std::mutex mutex;
  std::condition_variable progress;
  std::atomic<bool> abandoned = false;
  std::exception_ptr failure;
};

} // namespace tlasim::sim
