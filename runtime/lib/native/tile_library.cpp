// The PTO tile library's CPU mode has threads that wait for each other, and aborts at a failed
// check. So it runs in a child process, on copies of the tensors.

#include "isa/ascendc.h"
#include "runtime/native.h"
#include "sim/alias_groups.h"
#include "sim/host_abi.h"

#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace tlasim::runtime {
namespace {

constexpr size_t kTensorMarginBytes = size_t{1} << 26;
/// Fills the margins' share of a tensor's pages, so that a store there shows.
constexpr std::byte kUntouchedByte{0xA5};
constexpr size_t kWorkspaceAlignment = 64;
constexpr int kNoThreadStatus = 125;

/// The bytes of tensors that overlap, in memory that the child shares, between margins.
class SharedCopy {
public:
  explicit SharedCopy(std::span<std::byte> home)
      : home(home), mapped(roundUp(std::ssize(home) + 1, sysconf(_SC_PAGESIZE))),
        region(mmap(nullptr, mapped + 2 * kTensorMarginBytes, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
        start(static_cast<std::byte *>(region) + kTensorMarginBytes) {
    if (region == MAP_FAILED || mmap(start, mapped, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
      throw InputError("the host cannot give {} bytes for a copy of a tensor", home.size());
    std::fill(std::ranges::copy(home, start).out, start + mapped, kUntouchedByte);
  }
  SharedCopy(const SharedCopy &) = delete;
  ~SharedCopy() { munmap(region, mapped + 2 * kTensorMarginBytes); }

  std::span<std::byte> copyOf(std::span<std::byte> part) const {
    return {start + (part.data() - home.data()), part.size()};
  }
  bool wasOverrun() const {
    return std::any_of(start + home.size(), start + mapped,
                       [](std::byte byte) { return byte != kUntouchedByte; });
  }

private:
  std::span<std::byte> home;
  size_t mapped;
  void *region;
  std::byte *start;
};

/// By argument; null for a scalar.
std::vector<std::shared_ptr<SharedCopy>> shareTensors(const isa::Kernel &kernel,
                                                      const sim::Launch &launch) {
  std::vector<std::span<std::byte>> tensors;
  tensors.reserve(launch.arguments.size());
  for (const sim::ArgumentValue &argument : launch.arguments)
    tensors.push_back(argument.data);
  std::vector<std::shared_ptr<SharedCopy>> copies(tensors.size());
  for (const sim::AliasGroup &group : sim::aliasGroupsOf(tensors)) {
    auto copy = std::make_shared<SharedCopy>(std::span(group.begin, group.end));
    for (size_t member : group.members)
      copies[member] = copy;
  }
  for (size_t i = 0; i < tensors.size(); ++i)
    if (kernel.arguments[i].isTensor && !copies[i])
      copies[i] = std::make_shared<SharedCopy>(tensors[i]);
  return copies;
}

std::mutex blockStateMutex;
std::map<uint64_t, std::vector<std::max_align_t>> blockState;

void *sharedStateOfBlock(uint64_t key, size_t bytes) {
  std::scoped_lock lock(blockStateMutex);
  return blockState.try_emplace(key, bytes / sizeof(std::max_align_t) + 1).first->second.data();
}

struct CoreEntry {
  void (*enterCore)(const tlasim_host::Place &, void *(*)(uint64_t, size_t));
  void (*enter)(const uint64_t *);
  int64_t subBlock, subBlockCount;
};

[[noreturn]] void runBlocks(const std::vector<CoreEntry> &cores, int64_t blockCount,
                            const std::vector<uint64_t> &values) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    std::signal(signal, SIG_DFL);
  for (int64_t block = 0; block < blockCount; ++block) {
    std::vector<std::jthread> threads;
    blockState.clear();
    threads.reserve(cores.size());
    try {
      for (const CoreEntry &core : cores)
        threads.emplace_back([&] {
          core.enterCore({block, blockCount, core.subBlock, core.subBlockCount},
                         sharedStateOfBlock);
          core.enter(values.data());
        });
    } catch (const std::exception &) {
      _exit(kNoThreadStatus);
    }
  }
  std::fflush(stdout);
  _exit(0);
}

/// The library's plain loops stand for whole tiles, so they get far longer than other C++.
double secondsAllowed(int64_t budget) {
  constexpr double kSecondsPerInstruction = 25e-9;
  return std::max(static_cast<double>(budget) * kSecondsPerInstruction, 1.0);
}

/// Its wait status, or nothing if it took too long.
std::optional<int> awaitChild(pid_t child, const sim::Options &options) {
  int status = 0;
  auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> allowed(secondsAllowed(options.budget));
  while (waitpid(child, &status, WNOHANG) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    bool isInterrupted = options.interrupted && options.interrupted();
    if (!isInterrupted && std::chrono::steady_clock::now() - start < allowed)
      continue;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    if (isInterrupted)
      throw sim::Interrupted();
    return std::nullopt;
  }
  return status;
}

traces::Finding findingAtSource(const isa::Kernel &kernel, traces::FindingKind kind,
                                const std::string &message) {
  traces::Finding finding{kind, traces::Severity::error, message};
  finding.locations.push_back({{kernel.sources[kernel.natives.back().source].path, 1}});
  return finding;
}

} // namespace

std::vector<traces::Finding> runOnTileLibrary(const sim::NativeKernel &native,
                                              const sim::Launch &launch,
                                              const sim::Options &options) {
  const isa::Kernel &kernel = native.kernel;
  if (options.timingOnly)
    throw InputError("kernel '{}' uses the PTO tile library, which gives values but no times",
                     kernel.name);
  std::array<std::optional<sim::NativeLibrary>, 2> libraries;
  std::vector<CoreEntry> cores;
  for (size_t i = 0; i < libraries.size(); ++i) {
    if (native.libraries[i].empty())
      continue;
    const sim::NativeLibrary &library = libraries[i].emplace(native.libraries[i]);
    int64_t count = cores.empty() ? 1 : 2;
    for (int64_t subBlock = 0; subBlock < count; ++subBlock)
      cores.push_back(
          {reinterpret_cast<decltype(CoreEntry::enterCore)>(library.symbol("tla_enter_core")),
           reinterpret_cast<decltype(CoreEntry::enter)>(library.symbol("tla_enter")), subBlock,
           count});
  }
  std::vector<std::shared_ptr<SharedCopy>> copies = shareTensors(kernel, launch);
  auto copyOf = [&](size_t i) { return copies[i]->copyOf(launch.arguments[i].data); };
  size_t bytes = isa::ascendCEntry(kernel).workspaceBytesPerBlock * launch.blockCount;
  std::unique_ptr<void, decltype(&std::free)> workspace(
      std::aligned_alloc(kWorkspaceAlignment, bytes), std::free);
  std::vector<uint64_t> values =
      sim::entryValues(kernel, launch, [&](size_t i) { return copyOf(i).data(); }, workspace.get());

  std::fflush(stdout);
  pid_t child = fork();
  if (child < 0)
    throw InputError("cannot start a process for the kernel: {}", std::strerror(errno));
  if (child == 0)
    runBlocks(cores, launch.blockCount, values);
  using enum traces::FindingKind;
  std::optional<int> ending = awaitChild(child, options);
  if (!ending)
    return {findingAtSource(kernel, budget,
                            fmt::format("the kernel has not ended after {:.3g} s in the PTO "
                                        "library's CPU mode; a larger budget allows more",
                                        secondsAllowed(options.budget)))};
  if (WIFEXITED(*ending) && WEXITSTATUS(*ending) == kNoThreadStatus)
    throw InputError("cannot start the threads of the PTO library's CPU mode");
  if (int status = *ending; status != 0) {
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return {findingAtSource(kernel, signal == SIGSEGV ? out_of_bounds : operand,
                            fmt::format("the kernel stopped in the PTO library's CPU mode: {}",
                                        signal != 0 ? strsignal(signal) : "it called exit"))};
  }
  for (size_t i = 0; i < copies.size(); ++i) {
    const sim::ArgumentValue &argument = launch.arguments[i];
    bool isSpoilt = copies[i] && argument.writeProtected && copies[i].use_count() == 1 &&
                    !std::ranges::equal(copyOf(i), argument.data);
    if (isSpoilt || (copies[i] && copies[i]->wasOverrun()))
      return {findingAtSource(
          kernel, out_of_bounds,
          fmt::format(fmt::runtime(isSpoilt ? "writes tensor '{}', which is read-only"
                                            : "writes past the end of tensor '{}'"),
                      kernel.arguments[i].name))};
  }
  for (size_t i = 0; i < copies.size(); ++i)
    if (copies[i] && !launch.arguments[i].writeProtected)
      std::ranges::copy(copyOf(i), launch.arguments[i].data.begin());
  return {};
}

} // namespace tlasim::runtime
