#pragma once

#include "chip/global_memory.h"
#include "chip/session.h"
#include "sim/vector_unit.h"

#include <optional>

namespace tlasim::sim {

class Core;

/// A bounded queue whose instructions start in order. It wakes when one of them touches memory or
/// waits for a flag, and works out the others ahead of time.
class Pipe : public Process {
public:
  Pipe(const sc_core::sc_module_name &name, Core &core, isa::Pipe kind);

  bool isFull() const { return count == depth; }
  /// When the place that push() will fill came free.
  Cycle placeFreeAt() const { return places.empty() ? 0 : places[wrap(head + count)].leftAt; }
  void push(const Operation &operation);

  /// The instruction that it is to start next, or null.
  const Operation *front() const { return count == 0 ? nullptr : &places[head].operation; }
  /// When that one could start, were it not to wait.
  Cycle readyAt() const { return std::max(freeAt, front()->dispatchedAt) + places[head].delay; }
  /// When all that it has started is over.
  Cycle finishedAt() const { return finished; }
  bool holds(const std::function<bool(const Operation &)> &test) const;

  /// Woken when the queue runs empty.
  WaitList drainWaiters;

private:
  struct Place {
    Cycle leftAt = 0, delay = 0;
    Operation operation;
  };

  void activate() override;
  /// Each returns nothing if the instruction must wait, having arranged to be woken.
  std::optional<Timing> synchronise(const Operation &operation, Cycle ready);
  std::optional<Timing> work(const Operation &operation, Cycle ready);
  std::optional<Timing> copyOrMultiply(const Operation &operation, Cycle ready);
  std::optional<Timing> skip(const Operation &operation, Cycle ready);
  void addGatheredElements(const isa::Command &gather);
  Cycle callFunction(const Operation &operation);
  Timing timeFunction(const Operation &operation, Cycle ready);
  std::shared_ptr<const VectorCall> runNow(const Operation &operation);
  void retire(const Timing &timing);
  size_t wrap(size_t index) const { return index < depth ? index : index - depth; }

  Core &core;
  isa::Pipe kind;
  size_t depth, head = 0, count = 0;
  std::vector<Place> places;
  bool isActive = false, skipsFront = false;
  Cycle freeAt = 0, finished = 0;
  InFlight inFlight;
  /// Of the front instruction, once it is due; or else that of `call`.
  Footprint footprint;
  std::shared_ptr<const VectorCall> call;
};

} // namespace tlasim::sim
