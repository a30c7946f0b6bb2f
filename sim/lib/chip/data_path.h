#pragma once

#include "chip/batch.h"
#include "chip/memories.h"

namespace tlasim::sim {

/// Thrown when a run that computes no values comes to need one.
struct ValuesNeeded : std::exception {};

/// Gives the values of running each submitted instruction whole, in the order of submission.
/// Workers run one batch while the chip fills the next.
class DataPath {
public:
  DataPath(const Memories &memories, int clusters, int threads, bool computesValues, Poller &poll);

  void submit(CoreId core, Task task, const Footprint &footprint);
  /// For the task that has just been submitted.
  void watchLast(CoreId core, std::vector<WriteWatch> watches);

  /// Each of these three brings memory up to date, for the calling thread to use at once.
  void settle(CoreId core, const Box &toRead);
  void settleCluster(int cluster);
  void settleAll();

  /// Runs what is left.
  void finish();

private:
  bool isOrdered(const Box &box) const;
  void requireValues() const;
  /// Runs these tasks of the filling batch.
  void catchUp(std::span<const TaskId> tasks);
  void handOver();

  const Memories &memories;
  int helpers;
  bool computesValues;
  std::unique_ptr<Batch> filling, running;
  /// Grows with the filling batch's memory, and with the time that its index takes.
  int64_t load = 0;
  std::vector<TaskId> found;
};

} // namespace tlasim::sim
