// Hands libFuzzer one target. libFuzzer leaves flags with two dashes to us:
//
//   --target=NAME     which one
//   --seeds=FOLDER    write its seeds there, and its dictionary to FOLDER.dict; then stop
//   --cpu-seconds=N   stop after so much CPU time
//   --blind           start each few changes from a seed, so that no run steers the next
//   --threads=N       the simulator's threads; default 1

#include "support/file.h"
#include "support/process.h"
#include "target.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <set>

namespace tlasim::fuzz {
namespace {

namespace fs = std::filesystem;

// Times are of the CPU, since a campaign may get little of it.
constexpr double kPatienceSeconds = 0.5;
constexpr time_t kHangSeconds = 30;

constexpr std::array kTargets{&kKernelTarget, &kAssemblyTarget, &kNpyTarget,  &kChipTarget,
                              &kCsvTarget,    &kCaseTarget,     &kTraceTarget};

const Target *chosenTarget = nullptr;
int chosenThreads = 1;
double secondsToRun = 0, inputStartedAt = 0;
bool isBlind = false;
int64_t executions = 0, taken = 0;
size_t digestOfInputs = 0;

double cpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void reportHang(int) {
  constexpr std::string_view kMessage = "ERROR: this input hangs\n";
  [[maybe_unused]] ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

void abortAfter(time_t seconds) {
  itimerval limit{.it_value = {seconds}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

void writeSeeds(const fs::path &folder) {
  fs::create_directories(folder);
  std::vector<std::string> seeds = chosenTarget->seeds();
  for (size_t i = 0; i < seeds.size(); ++i)
    std::ofstream(folder / fmt::format("{:04}", i)) << seeds[i];
  std::ofstream dictionary(folder.string() + ".dict");
  for (const std::string &word : chosenTarget->words()) {
    dictionary << '"';
    for (unsigned char byte : word)
      dictionary << fmt::format("\\x{:02X}", byte);
    dictionary << "\"\n";
  }
}

void configure(std::span<char *const> arguments) {
  auto flag = [&](std::string_view prefix, const char *otherwise) -> std::string {
    for (std::string_view argument : arguments)
      if (argument.starts_with(prefix))
        return std::string(argument.substr(prefix.size()));
    return otherwise;
  };
  const auto *found = std::ranges::find(kTargets, flag("--target=", ""), &Target::name);
  if (found == kTargets.end()) {
    std::fputs("--target=NAME must name a target; see scripts/fuzz --help\n", stderr);
    std::exit(static_cast<int>(ExitStatus::BadInput));
  }
  chosenTarget = *found;
  chosenThreads = std::stoi(flag("--threads=", "1"));
  if (std::string folder = flag("--seeds=", ""); !folder.empty()) {
    writeSeeds(folder);
    std::exit(0);
  }
  secondsToRun = std::stod(flag("--cpu-seconds=", "0"));
  isBlind = flag("--blind", "no").empty();
  std::signal(SIGPROF, reportHang);
  std::atexit([] {
    std::fputs(fmt::format("totals: {:.0f} CPU seconds, {} executions, {} not refused{}\n",
                           cpuSeconds(), executions, taken,
                           isBlind ? fmt::format(", digest {:016x}", digestOfInputs) : "")
                   .c_str(),
               stderr);
  });
}

/// Each seed as it is, and then short chains of changes to one.
std::string nextBlindInput(Mutation &mutation) {
  static const std::vector<std::string> seeds = chosenTarget->seeds();
  static size_t seedsGiven = 0;
  static std::string last;
  if (seedsGiven < seeds.size())
    return last = seeds[seedsGiven++];
  return last = chosenTarget->mutate(mutation.oneIn(3) ? mutation.among(seeds) : last, mutation);
}

} // namespace

void require(bool holds, std::string_view promise) {
  if (holds)
    return;
  std::fputs(fmt::format("ERROR: broken promise: {}\n", promise).c_str(), stderr);
  std::abort();
}

fs::path scratchPath(std::string_view name) {
  static const TemporaryFolder folder;
  fs::path path = folder.path() / name;
  fs::remove_all(path);
  return path;
}

fs::path scratchFile(std::string_view name, std::string_view content) {
  fs::path path = scratchPath(name);
  require(!(std::ofstream(path) << content << std::flush).fail(), "the temporary folder has room");
  return path;
}

std::string contentOf(const fs::path &path) { return readFile(path, size_t{1} << 30); }

std::vector<std::string> storedSeeds(std::string_view extension) {
  std::set<fs::path> paths;
  for (const fs::directory_entry &entry : fs::directory_iterator(TLASIM_TESTS_DIR "/fuzz/seeds"))
    if (entry.path().extension() == extension)
      paths.insert(entry.path());
  std::vector<std::string> seeds(paths.size());
  std::ranges::transform(paths, seeds.begin(), contentOf);
  return seeds;
}

int simulatorThreads() { return chosenThreads; }

bool isOutOfPatience() {
  return secondsToRun > 0 && cpuSeconds() - inputStartedAt > kPatienceSeconds;
}

#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(const int *count, char ***arguments) {
  configure({*arguments, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  inputStartedAt = cpuSeconds();
  abortAfter(kHangSeconds);
  ++executions;
  if (isBlind)
    digestOfInputs = digestOfInputs * 31 + std::hash<std::string_view>()({data, size});
  taken += accepts([&] { chosenTarget->run({data, size}); }) ? 1 : 0;
  abortAfter(0);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed) {
  if (secondsToRun > 0 && inputStartedAt > secondsToRun)
    std::exit(0);
  static const std::vector<std::string> words = chosenTarget->words();
  Mutation mutation(seed, words);
  return (isBlind ? nextBlindInput(mutation) : chosenTarget->mutate({data, size}, mutation))
      .copy(data, room);
}

/// A tensor that is too large then gets the refusal of a host without the memory for it.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char *__asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=256:quarantine_size_mb=32:"
         "malloc_context_size=0:detect_stack_use_after_return=0";
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char *__ubsan_default_options() { return "print_stacktrace=1"; }

#pragma GCC visibility pop

} // namespace tlasim::fuzz
