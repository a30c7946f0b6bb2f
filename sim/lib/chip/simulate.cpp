#include "sim/simulate.h"

#include "chip/chip.h"
#include "chip/deadlock.h"
#include "support/error.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace tlasim::sim {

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
}

void runChip(Run &run, Poller &poller) {
  BusyCounter counter(run.placement.clusters);
  run.observers = {&counter};
  Session session(poller);
  Chip chip("chip", session, run);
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
}

} // namespace

Result simulate(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch,
                const Options &options) {
  checkLaunch(kernel, chip, launch);
  DefaultFloatEnvironment floats;
  Poller poller(options.interrupted);
  auto attempt = [&](Values values) {
    Run run(kernel, chip, launch, options, values, poller);
    runChip(run, poller);
    run.data.finish();
    if (run.definedness)
      run.definedness->report(kernel, run.findings);
    run.result.findings = run.findings.take();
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

} // namespace tlasim::sim
