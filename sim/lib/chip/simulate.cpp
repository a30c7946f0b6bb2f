#include "sim/simulate.h"

#include "check/checker.h"
#include "chip/chip.h"
#include "chip/deadlock.h"
#include "index/index_checker.h"
#include "sim/grid.h"
#include "support/error.h"
#include "support/file.h"
#include "trace/access_list.h"
#include "trace/recorder.h"
#include "trace/write_finder.h"
#include "values/value_check.h"
#include "watch/probes.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace tlasim::sim {

/// The launch's tensors are only addresses, which tell what overlaps.
struct Recording {
  models::Chip chip;
  Launch launch;
  Options options;
  std::vector<traces::CachedRun> l2Contents;
  Tape tape;
  std::vector<traces::Finding> findings;
};

namespace {

class BusyCounter final : public Observer {
public:
  explicit BusyCounter(int clusters) : busy(clusters * kCoresPerCluster) {}

  void dispatched(CoreId core, const Operation &, double scalarCycles, const ExecutionContext &,
                  std::span<const Interpreter::ActiveLoop>) override {
    busy[core.number()][static_cast<size_t>(isa::Pipe::S)] += scalarCycles;
  }
  void started(CoreId core, const Operation &operation, const Timing &timing,
               const Footprint &) override {
    busy[core.number()][static_cast<size_t>(operation.pipe)] += timing.released - timing.start;
  }

  CoreActivity activityOf(CoreId core) const {
    CoreActivity activity{core.kind(), core.index()};
    std::ranges::transform(busy[core.number()], activity.busyCycles.begin(),
                           [](double cycles) { return std::llround(cycles); });
    return activity;
  }

private:
  std::vector<std::array<double, isa::kPipeCount>> busy;
};

/// The caller may round differently or flush subnormals. Workers inherit this from its thread.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved); }

private:
  std::fenv_t saved{};
};

/// While it lives, polls tell the caller how far the chip has come.
class ProgressReport {
public:
  ProgressReport(Poller &poller, const Chip &chip, const Options &options) : poller(poller) {
    if (options.progress)
      poller.showProgress = [&] { options.progress(chip.progress()); };
  }
  ProgressReport(const ProgressReport &) = delete;
  ~ProgressReport() { poller.showProgress = nullptr; }

private:
  Poller &poller;
};

void checkFits(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch) {
  bool hasSimt =
      std::ranges::count(kernel.functions, isa::FunctionKind::simt, &isa::Function::kind);
  for (const isa::Allocation &allocation : kernel.allocations) {
    int64_t bytes = allocation.sizedAtLaunch ? launch.dynamicUbBytes : allocation.bytes;
    int64_t room = chip.capacity(allocation.memory) - allocation.address -
                   (allocation.sizedAtLaunch && hasSimt ? chip.ubSimtReserve : 0);
    if (bytes > room)
      throw InputError("kernel '{}' does not fit on {}: '{}' needs {} bytes of {}, and {} are left",
                       kernel.name, chip.name, allocation.name, bytes, nameOf(allocation.memory),
                       std::max<int64_t>(room, 0));
  }
}

void checkLaunch(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch) {
  if (kernel.arch != chip.arch)
    throw InputError("kernel '{}' is for architecture {}, but {} has {}", kernel.name,
                     isa::archNumber(kernel.arch), chip.name, isa::archNumber(chip.arch));
  if (launch.arguments.size() != kernel.arguments.size())
    throw InputError("kernel '{}' takes {} arguments, but the launch has {}", kernel.name,
                     kernel.arguments.size(), launch.arguments.size());
  if (launch.blockCount < 1 || launch.blockCount > isa::kMaxBlocks)
    throw InputError("the launch has {} blocks, but must have 1 to {}", launch.blockCount,
                     isa::kMaxBlocks);
  if (launch.dynamicUbBytes < 0)
    throw InputError("the launch asks for {} bytes of dynamic UB", launch.dynamicUbBytes);
  checkFits(kernel, chip, launch);
  checkResidency(kernel, chip, launch.blockCount);
}

/// Whether every block came to its end.
bool runChip(Run &run, Poller &poller, Checker *checker, Recorder *recorder) {
  BusyCounter counter(run.placement.clusters);
  run.observers.push_back(&counter);
  if (checker != nullptr)
    run.observers.push_back(checker);
  if (recorder != nullptr)
    run.observers.push_back(recorder);
  attachWatcher(run);
  Session session(poller);
  Chip chip("chip", session, run);
  ProgressReport report(poller, chip, run.options);
  Result &result = run.result;
  try {
    session.run();
    if (!chip.hasFinished() && !chip.cores().empty())
      *run.findings.reportFault({traces::FindingKind::deadlock}) =
          describeDeadlock(run, chip.cores());
  } catch (const Halt &) { // NOLINT(bugprone-empty-catch): the log has the fault
  }
  result.cycles = chip.lastCycle();
  if (run.launch.l2 == traces::L2State::keep)
    result.l2Contents = chip.l2().contents();
  result.timeUs = result.cycles / run.chip.clockMhz;
  for (const Core *core : chip.cores())
    result.cores.push_back(counter.activityOf(core->id));
  if (recorder != nullptr)
    recorder->finish(chip);
  return chip.hasFinished();
}

/// The trace has the run's own findings, unless `known` gives those of an earlier run.
void complete(Run &run, Poller &poller, const std::filesystem::path &trace,
              const std::vector<traces::Finding> *known = nullptr) {
  auto runWith = [&](Recorder *recorder) {
    auto checker = run.options.check && known == nullptr ? makeChecker(run) : nullptr;
    std::optional<IndexChecker> indices;
    if (checker)
      run.observers.push_back(&indices.emplace(run));
    bool hasEnded = runChip(run, poller, checker.get(), recorder);
    run.data.finish();
    if (checker)
      checker->report(hasEnded);
    if (run.definedness)
      run.definedness->report(run.kernel, run.findings);
    if (run.lastCheck && hasEnded && !run.hasSkipped())
      run.lastCheck();
    run.result.findings = run.findings.take();
  };
  if (trace.empty())
    return runWith(nullptr);
  traces::writeTrace(trace, [&](traces::EventSink &sink) {
    Recorder recorder(run, sink);
    runWith(&recorder);
    recorder.description.findings = known != nullptr ? *known : run.result.findings;
    return std::move(recorder.description);
  });
}

void completeAndList(Run &run, Poller &poller) {
  replaceFile(run.options.accesses, [&](const std::filesystem::path &temporary) {
    AccessList list(run, temporary);
    run.observers.push_back(&list);
    complete(run, poller, run.options.trace);
    list.finish();
  });
}

/// Times a launch again from its tape, for the observer to see.
void replay(const isa::Kernel &kernel, const Run &first, const Tape &tape, Poller &poller,
            Observer &observer) {
  Options options = first.options;
  options.timingOnly = true;
  Run run(kernel, first.chip, first.launch, options, Values::None, poller);
  run.tape = TapeHead::playing(tape);
  run.observers.push_back(&observer);
  std::vector<traces::Finding> known;
  complete(run, poller, {}, &known);
}

std::shared_ptr<const Recording> keep(const Run &run, const Options &options, Tape tape) {
  auto kept = std::make_shared<Recording>(
      Recording{run.chip, run.launch, options, {}, std::move(tape), run.result.findings});
  kept->options.interrupted = {};
  kept->options.progress = {};
  kept->options.timingOnly = true;
  kept->l2Contents.assign(run.launch.l2Contents.begin(), run.launch.l2Contents.end());
  kept->launch.l2Contents = kept->l2Contents;
  return kept;
}

} // namespace

Result simulate(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch,
                const Options &options) {
  checkLaunch(kernel, chip, launch);
  if (options.checkValues && options.timingOnly)
    throw InputError("values cannot be checked in a launch that is timed only");
  DefaultFloatEnvironment floats;
  Poller poller(options.interrupted);
  auto attempt = [&](Values values) {
    Run run(kernel, chip, launch, options, values, poller);
    Tape tape;
    if (options.keepRecording || options.checkValues)
      run.tape = TapeHead::recording(tape);
    std::optional<ValueCheck> valueCheck;
    if (options.checkValues) {
      run.observers.push_back(&valueCheck.emplace(run, poller));
      run.lastCheck = [&] {
        valueCheck->report([&](Observer &tracer) { replay(kernel, run, tape, poller, tracer); });
      };
    }
    if (options.accesses.empty())
      complete(run, poller, options.trace);
    else
      completeAndList(run, poller);
    if (options.keepRecording)
      run.result.recording = keep(run, options, std::move(tape));
    return std::move(run.result);
  };
  if (!options.timingOnly)
    return attempt(Values::InPlace);
  // Only running a kernel shows whether it reads back anything that it may have written.
  try {
    return attempt(Values::None);
  } catch (const ValuesNeeded &) {
    return attempt(Values::OnCopies);
  }
}

void saveTrace(const isa::Kernel &kernel, const Recording &recording,
               const std::filesystem::path &path, const std::function<bool()> &interrupted) {
  if (path.empty())
    throw InputError("the trace needs a file name");
  DefaultFloatEnvironment floats;
  Poller poller(interrupted);
  Run run(kernel, recording.chip, recording.launch, recording.options, Values::None, poller);
  run.tape = TapeHead::playing(recording.tape);
  complete(run, poller, path, &recording.findings);
}

LastWrites findLastWrites(const isa::Kernel &kernel, const Recording &recording,
                          std::span<const BytesOfTensor> asked,
                          const std::function<bool()> &interrupted) {
  DefaultFloatEnvironment floats;
  Poller poller(interrupted);
  WriteFinder finder(recording.launch, asked);
  Run run(kernel, recording.chip, recording.launch, recording.options, Values::None, poller);
  run.tape = TapeHead::playing(recording.tape);
  run.observers.push_back(&finder);
  complete(run, poller, {}, &recording.findings);
  return finder.take(run.kernel);
}

} // namespace tlasim::sim
