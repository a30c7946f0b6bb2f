#pragma once

#include "chip/chip.h"
#include "trace/dependencies.h"

#include <unordered_map>

namespace tlasim::sim {

/// Turns the instructions of a run into the events of a trace.
class Recorder final : public Observer {
public:
  Recorder(const Run &run, traces::EventSink &sink);

  void dispatched(CoreId, const Operation &, double, const ExecutionContext &,
                  std::span<const Interpreter::ActiveLoop>) override {}
  void started(CoreId core, const Operation &operation, const Timing &timing,
               const Footprint &footprint) override;

  /// Adds what was next in each pipe when the run stopped.
  void finish(const Chip &chip);

  /// Whole after finish(), but for the findings.
  traces::RunDescription description;

private:
  traces::Event eventOf(CoreId core, const Operation &operation, const Timing &timing);
  void addAccesses(const Footprint &footprint, traces::Event &event) const;
  uint32_t subjectOf(const Operation &operation);
  std::string nameSubject(const isa::Command &command) const;
  traces::VectorFunction &functionOf(const Operation &call);
  void tally(const Operation &operation, const VectorCall &call);

  const Run &run;
  traces::EventSink &sink;
  Dependencies dependencies;
  std::unordered_map<uint64_t, uint32_t> subjects;
  /// Into the description's, by the kernel's index.
  std::unordered_map<int64_t, size_t> functions;
};

} // namespace tlasim::sim
