#include "hardware/board_state.h"
#include "runtime/relocate.h"

#include <algorithm>
#include <limits>

namespace tlasim::runtime {
namespace {

/// The stream, events and memory of one launch.
class BoardLaunch {
public:
  BoardLaunch(const acl::Library &library, const isa::Kernel &kernel, const Launch &launch,
              const BoardOptions &options)
      : library(library), kernel(kernel), launch(launch), options(options),
        timeout(timeoutMilliseconds(options)) {}

  /// Gives the time in microseconds.
  double run(const BuiltKernel &built) {
    takeStream();
    Launch placed = placeTensors();
    if (built.entry.workspaceBytesPerBlock > 0)
      addresses.workspace = allocate(built.entry.workspaceBytesPerBlock * launch.blockCount);
    if (std::ranges::count(built.entry.parameters, isa::EntryParameter::kSyncAddress,
                           &isa::EntryParameter::argument) > 0)
      library.check(library.aclrtGetHardwareSyncAddr, &addresses.syncBase);
    acl::Event start = makeEvent(), end = makeEvent();
    releases.add([this] { stopKernel(); });
    float least = std::numeric_limits<float>::infinity();
    for (int round = 0; round < options.runs; ++round) {
      for (auto [host, device] : buffers)
        library.check(library.aclrtMemcpy, device, host.size(), host.data(), host.size(),
                      acl::kToDevice);
      library.check(library.aclrtRecordEvent, start, stream);
      enqueue(built, placed);
      library.check(library.aclrtRecordEvent, end, stream);
      awaitKernel();
      float milliseconds = 0;
      library.check(library.aclrtEventElapsedTime, &milliseconds, start, end);
      least = std::min(least, milliseconds);
    }
    copyBack(placed);
    releases.finish();
    return 1000.0 * least;
  }

private:
  enum class KernelState : uint8_t { idle, running, stuck };

  void takeStream() {
    if (options.stream) {
      stream = callersStream(options);
      // So that neither a fault nor the time of the caller's earlier work counts as the kernel's.
      if (acl::Status status = synchronize(); status != acl::kSuccess)
        library.fail("before the launch, aclrtSynchronizeStreamWithTimeout", status);
      return;
    }
    library.check(library.aclrtCreateStream, &stream);
    releases.add([this] {
      library.check(state == KernelState::idle ? library.aclrtDestroyStream
                                               : library.aclrtDestroyStreamForce,
                    stream);
    });
  }

  Launch placeTensors() {
    Launch placed = relocate(
        launch, [&](size_t argument) { return !isOnDevice(options, argument); },
        [&](std::span<std::byte> host) {
          return buffers.emplace_back(host, allocate(host.size())).second;
        });
    // The pipe buffers, which no caller passes. A kernel reads only what it wrote there.
    for (const isa::Argument &extra :
         std::span(kernel.arguments).subspan(launch.arguments.size())) {
      auto bytes = static_cast<size_t>(extra.bytesPerBlock * launch.blockCount);
      placed.arguments.push_back(
          {.isTensor = true, .data = {allocate(bytes), bytes}, .layout = extra.layout});
    }
    return placed;
  }

  std::byte *allocate(size_t bytes) {
    void *device = nullptr;
    acl::Status status = library.aclrtMalloc.call(&device, bytes, acl::kHugePagesFirst);
    if (status != acl::kSuccess)
      library.fail(fmt::format("aclrtMalloc of {} bytes", bytes), status);
    releases.add([this, device] { library.check(library.aclrtFree, device); });
    return static_cast<std::byte *>(device);
  }

  acl::Event makeEvent() {
    acl::Event event = nullptr;
    library.check(library.aclrtCreateEventWithFlag, &event, acl::kTimelineEvent);
    releases.add([this, event] { library.check(library.aclrtDestroyEvent, event); });
    return event;
  }

  /// A launch returns nothing, and leaves its status as the thread's last error.
  void enqueue(const BuiltKernel &built, const Launch &placed) {
    library.aclrtGetLastError.call(acl::kOfThread); // clears that of an earlier call
    state = KernelState::running;
    built.launch(placed, addresses, stream);
    if (acl::Status status = library.aclrtGetLastError.call(acl::kOfThread);
        status != acl::kSuccess)
      library.fail(fmt::format("the launch of '{}'", kernel.name), status);
  }

  acl::Status synchronize() const {
    return library.aclrtSynchronizeStreamWithTimeout.call(stream, timeout);
  }

  void awaitKernel() {
    acl::Status status = synchronize();
    state = status == acl::kSuccess ? KernelState::idle : KernelState::stuck;
    if (status == acl::kStreamTimeout)
      blameKernel(fmt::format("did not end within {:g} s", options.timeoutSeconds), status);
    if (status == acl::kCubeTimeout || status == acl::kVectorTimeout)
      blameKernel("did not end within the board's own time limit", status);
    if (status == acl::kCubeFault || status == acl::kVectorFault)
      blameKernel(status == acl::kCubeFault ? "faulted on a cube core" : "faulted on a vector core",
                  status);
    if (status != acl::kSuccess)
      library.fail(library.aclrtSynchronizeStreamWithTimeout.name, status);
  }

  [[noreturn]] void blameKernel(std::string_view what, acl::Status status) const {
    throw Error(ExitStatus::KernelAtFault,
                fmt::format("kernel '{}' {} ({}); the simulator can name the line of a deadlock "
                            "or a fault",
                            kernel.name, what, library.describe(status)));
  }

  /// Freeing memory does not wait for a kernel that uses it.
  void stopKernel() {
    if (state == KernelState::running)
      state = synchronize() == acl::kSuccess ? KernelState::idle : KernelState::stuck;
    if (state == KernelState::stuck)
      library.check(library.aclrtStreamAbort, stream);
  }

  void copyBack(const Launch &placed) const {
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      std::span<std::byte> host = launch.arguments[i].data;
      if (!kernel.arguments[i].readOnly && !isOnDevice(options, i) && !host.empty())
        library.check(library.aclrtMemcpy, host.data(), host.size(),
                      placed.arguments[i].data.data(), host.size(), acl::kToHost);
    }
  }

  const acl::Library &library;
  const isa::Kernel &kernel;
  const Launch &launch;
  const BoardOptions &options;
  const int32_t timeout;
  acl::Stream stream = nullptr;
  EntryAddresses addresses;
  KernelState state = KernelState::idle;
  std::vector<std::pair<std::span<std::byte>, std::byte *>> buffers;
  /// Last, since it uses the others when it is destroyed.
  acl::Releases releases;
};

} // namespace

Result launchOnBoard(Board::State &board, const isa::Kernel &kernel, const Launch &launch,
                     const BoardOptions &options) {
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    if (launch.arguments[i].writeProtected && !kernel.arguments[i].readOnly)
      throw ArgumentError("argument '{}': the kernel may write it, but its array is read-only",
                          kernel.arguments[i].name);
  const BuiltKernel &built = board.build(kernel);
  return {.chip = board.name,
          .timeUs = BoardLaunch(board.library, kernel, launch, options).run(built)};
}

} // namespace tlasim::runtime
