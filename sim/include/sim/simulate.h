#pragma once

#include "isa/kernel.h"
#include "models/chip.h"
#include "traces/case.h"
#include "traces/finding.h"

#include <array>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tlasim::sim {

/// One argument of a launch. The caller has checked it against the kernel's declaration.
struct ArgumentValue {
  /// A scalar, as a register holds it.
  int64_t scalar = 0;
  /// All bytes that a tensor may reach, from its pointer on. Tensors may overlap.
  std::span<std::byte> data;
  isa::Layout layout;
  /// The host must not write these bytes, so a write is a finding.
  bool writeProtected = false;
  /// Made up for a run without a case; see Result::inventedDataSteered.
  bool invented = false;
};

struct Launch {
  std::vector<ArgumentValue> arguments;
  int64_t blockCount = 1;
  /// The size of the allocation that is sized at launch.
  int64_t dynamicUbBytes = 0;
  traces::L2State l2 = traces::L2State::cold;
  /// For `keep`.
  std::span<const traces::CachedRun> l2Contents;
};

struct NativeKernel;

constexpr int64_t kDefaultBudget = 8'000'000'000;

struct Options {
  /// Same cycles, but tensors are left as they were.
  bool timingOnly = false;
  /// When off, only faults that stop the run are found.
  bool check = true;
  /// The kernel with its C++ built, which then runs in its place.
  std::shared_ptr<NativeKernel> native;
  /// Threads for data work; 0 means one per host core.
  int threads = 0;
  /// Polled many times a second on the calling thread. True makes the run throw Interrupted.
  std::function<bool()> interrupted;
  /// Unless empty, where to write trace.h5 as the run goes.
  std::filesystem::path trace;
  /// Keep what saveTrace needs.
  bool keepRecording = false;
  /// With `check`, also report the flags, mutexes and barriers that order nothing.
  bool unusedSync = false;
  /// Unless zero, the seed of random delays before instructions.
  uint64_t jitter = 0;
  /// Unless empty, where to list each instruction with the bytes that it touches.
  std::filesystem::path accesses;
  /// The most instructions that all cores together may run.
  int64_t budget = kDefaultBudget;
  /// Told the share of the launch that seems to be done, as often as `interrupted` is polled.
  std::function<void(double)> progress;
  /// Also report where the NaNs and infinities of outputs come from, and what was never written.
  bool checkValues = false;
};

struct Interrupted : std::exception {};

/// What one `print` or `print_tensor` produced.
struct PrintRecord {
  isa::FunctionKind coreKind{};
  /// Differs for every core of the chip.
  int core = 0;
  int64_t block = 0;
  int subBlock = 0;
  /// `print`: the instruction's text and its values, as registers hold them.
  std::string format;
  /// `print_tensor`, which has a shape: the elements, as registers hold them.
  std::vector<int64_t> values;
  std::vector<int64_t> shape;
  isa::DType type{};
  int64_t call = 0;
};

struct CoreActivity {
  isa::FunctionKind kind{};
  /// Among the cores of its kind.
  int index = 0;
  /// Indexed by isa::Pipe.
  std::array<int64_t, isa::kPipeCount> busyCycles{};
};

/// What it takes to repeat a launch's timing once its tensors have changed or gone.
struct Recording;

struct Result {
  int64_t cycles = 0;
  double timeUs = 0;
  /// The cores that ran a block.
  std::vector<CoreActivity> cores;
  std::vector<traces::Finding> findings;
  /// In simulated order.
  std::vector<PrintRecord> prints;
  /// Whether invented data may have decided an address or a branch.
  bool inventedDataSteered = false;
  /// Of all global accesses but the scalar unit's, in whole sectors. Only a read can miss.
  int64_t l2HitBytes = 0;
  int64_t l2MissBytes = 0;
  /// For `keep`: what the launch left in L2. Runs from elsewhere keep their offset.
  std::vector<traces::CachedRun> l2Contents;
  std::shared_ptr<const Recording> recording;
};

/// Runs a valid kernel. Its faults come back as findings, and never touch the host's memory.
/// Throws InputError if the kernel or the launch does not suit the chip.
Result simulate(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch,
                const Options &options = {});

/// Writes the trace that the recorded launch of this kernel would have written.
void saveTrace(const isa::Kernel &kernel, const Recording &recording,
               const std::filesystem::path &path, const std::function<bool()> &interrupted = {});

} // namespace tlasim::sim
