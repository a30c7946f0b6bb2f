#pragma once

#include "chip/memories.h"
#include "values/tensor_use.h"

#include <functional>

namespace tlasim::sim {

struct Run;

/// Finds the parts of outputs that a launch never wrote, and where their NaNs and infinities come
/// from. Only if there are any of those is the launch traced, from a copy of what it overwrote.
class ValueCheck final : public Observer {
public:
  /// Shows the launch to an observer again.
  using Replay = std::function<void(Observer &)>;

  /// Before the run starts.
  ValueCheck(Run &run, Poller &poll);

  void dispatched(CoreId, const Operation &, double, const ExecutionContext &,
                  std::span<const Interpreter::ActiveLoop>) override {}
  void started(CoreId, const Operation &operation, const Timing &,
               const Footprint &footprint) override {
    use.add(operation, footprint);
  }

  /// Once all data work is done.
  void report(const Replay &replay);

private:
  bool isWritten(int64_t argument, int64_t byte) const;
  void reportUnwritten(int64_t argument);
  /// Calls `visit(position, byte, bits)` for each NaN and infinity that the launch wrote.
  template <class F> void forEachNonFinite(int64_t argument, F visit) const;

  Run &run;
  Poller &poll;
  Memories before;
  TensorUse use;
};

} // namespace tlasim::sim
