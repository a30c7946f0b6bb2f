#include "runtime/device.h"
#include "runtime/native.h"

#include <algorithm>
#include <sys/mman.h>

namespace tlasim::runtime {
namespace {

struct UnmapPipeBuffer {
  size_t bytes;
  void operator()(std::byte *start) const { munmap(start, bytes); }
};
using PipeBuffer = std::unique_ptr<std::byte, UnmapPipeBuffer>;

/// Only the pages that a launch touches take memory.
PipeBuffer allocatePipeBuffer(size_t bytes) {
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    throw InputError("the host cannot give the {} bytes of this launch's pipe buffer", bytes);
  return {static_cast<std::byte *>(start), {bytes}};
}

PipeActivity activityOf(const sim::Result &run, isa::FunctionKind kind, isa::Pipe pipe) {
  PipeActivity activity{kind, pipe};
  int64_t busiest = 0;
  for (const sim::CoreActivity &core : run.cores) {
    if (core.kind != kind)
      continue;
    int64_t busy = core.busyCycles[static_cast<size_t>(pipe)];
    ++activity.cores;
    activity.busyCycles += busy;
    busiest = std::max(busiest, busy);
  }
  if (activity.cores > 0 && run.cycles > 0) {
    auto cycles = static_cast<double>(run.cycles);
    activity.meanShare = static_cast<double>(activity.busyCycles) / activity.cores / cycles;
    activity.maxShare = static_cast<double>(busiest) / cycles;
  }
  return activity;
}

std::vector<PipeActivity> summarizePipes(const sim::Result &run) {
  std::vector<PipeActivity> pipes;
  for (isa::FunctionKind kind : {isa::FunctionKind::cube, isa::FunctionKind::vector}) {
    for (int index = 0; index < isa::kPipeCount; ++index) {
      auto pipe = static_cast<isa::Pipe>(index);
      PipeActivity activity = activityOf(run, kind, pipe);
      if (isa::hasPipe(kind, pipe) && activity.cores > 0)
        pipes.push_back(activity);
    }
  }
  return pipes;
}

class Simulator final : public Device {
public:
  Simulator(models::Chip chip, sim::Options options)
      : chip(std::move(chip)), options(std::move(options)) {}

private:
  Result runChecked(const isa::Kernel &kernel, const Launch &launch) override {
    sim::Launch values{{}, launch.blockCount, launch.dynamicUbBytes, launch.l2, launch.l2Contents};
    for (const LaunchArgument &argument : launch.arguments)
      values.arguments.push_back({.scalar = argument.scalar,
                                  .data = argument.data,
                                  .layout = argument.layout,
                                  .writeProtected = argument.writeProtected,
                                  .invented = argument.invented});
    std::vector<PipeBuffer> pipeBuffers;
    for (size_t i = launch.arguments.size(); i < kernel.arguments.size(); ++i) {
      int64_t bytes = kernel.arguments[i].bytesPerBlock * launch.blockCount;
      values.arguments.push_back(
          {.data = {pipeBuffers.emplace_back(allocatePipeBuffer(bytes)).get(),
                    static_cast<size_t>(bytes)},
           .layout = kernel.arguments[i].layout});
    }
    sim::Options chosen = options;
    if (!kernel.natives.empty() && !options.native)
      chosen.native = buildForHost(kernel);
    if (usesTileLibrary(kernel))
      return {.chip = chip.name,
              .findings = runOnTileLibrary(*chosen.native, values, chosen),
              .valuesOnly = true};
    sim::Result run = sim::simulate(kernel, chip, values, chosen);
    return {.chip = chip.name,
            .cycles = run.cycles,
            .timeUs = run.timeUs,
            .pipes = summarizePipes(run),
            .findings = std::move(run.findings),
            .printed = formatPrints(kernel, launch.blockCount, run.prints),
            .inventedDataSteered = run.inventedDataSteered,
            .l2HitBytes = run.l2HitBytes,
            .l2MissBytes = run.l2MissBytes,
            .l2Contents = std::move(run.l2Contents),
            .recording = std::move(run.recording)};
  }

  models::Chip chip;
  sim::Options options;
};

} // namespace

std::unique_ptr<Device> makeSimulator(models::Chip chip, sim::Options options) {
  if (options.threads < 0 || options.threads > kMaxThreads)
    throw InputError("threads must be from 1 to {}, or 0 for one per host core; got {}",
                     kMaxThreads, options.threads);
  if (options.budget < 1)
    throw InputError("the budget must be at least 1 instruction; got {}", options.budget);
  return std::make_unique<Simulator>(std::move(chip), std::move(options));
}

} // namespace tlasim::runtime
