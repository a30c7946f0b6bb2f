#pragma once

#include "models/chip.h"
#include "runtime/arguments.h"
#include "runtime/print.h"
#include "sim/simulate.h"
#include "traces/finding.h"

#include <memory>
#include <string>
#include <vector>

namespace tlasim::runtime {

/// One pipe, over the cores of one kind that ran.
struct PipeActivity {
  isa::FunctionKind core{};
  isa::Pipe pipe{};
  int cores = 0;
  /// Summed over those cores.
  int64_t busyCycles = 0;
  /// Of the kernel's cycles: on the average core, and on the busiest.
  double meanShare = 0;
  double maxShare = 0;
};

struct Result {
  std::string chip;
  int64_t cycles = 0;
  double timeUs = 0;
  std::vector<PipeActivity> pipes;
  std::vector<traces::Finding> findings;
  std::vector<PrintedLine> printed;
  /// Whether invented data may have decided an address or a branch.
  bool inventedDataSteered = false;
  /// As in sim::Result.
  int64_t l2HitBytes = 0;
  int64_t l2MissBytes = 0;
  std::vector<traces::CachedRun> l2Contents;
  /// Only the simulator keeps one, if its options ask for it.
  std::shared_ptr<const sim::Recording> recording;
  /// It ran in the PTO tile library's CPU mode, so it was neither timed nor checked.
  bool valuesOnly = false;

  bool hasErrors() const;
  void makeWarningsErrors();
};

/// Something that runs kernels on the host's tensors.
class Device {
public:
  virtual ~Device() = default;

  /// The kernel's faults come back as findings. Throws ArgumentError for a launch that does not
  /// match the kernel, and InputError for a kernel that does not suit the device.
  Result run(const isa::Kernel &kernel, const Launch &launch) {
    checkLaunch(kernel, launch);
    return runChecked(kernel, launch);
  }

private:
  virtual Result runChecked(const isa::Kernel &kernel, const Launch &launch) = 0;
};

constexpr int kMaxThreads = 1024;

/// Its `run` throws sim::Interrupted when the options ask for it.
std::unique_ptr<Device> makeSimulator(models::Chip chip, sim::Options options);

} // namespace tlasim::runtime
