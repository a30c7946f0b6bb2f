#include "runtime/capture.h"

#include "isa/binary.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <functional>

namespace tlasim::runtime {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxNameBytes = 100;

/// Keeps what needs no quoting in a shell, and letters beyond ASCII.
std::string safeName(std::string name) {
  if (name.size() > kMaxNameBytes) {
    size_t end = kMaxNameBytes;
    while (end > 0 && (name[end] & 0xC0) == 0x80) // inside a UTF-8 character
      --end;
    name.resize(end);
  }
  auto isUnsafe = [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '-'; };
  std::ranges::replace_if(name, isUnsafe, '_');
  return name.empty() ? "kernel" : name;
}

/// Held while a number is chosen. Where the file system has no locks, folders are still distinct.
class FolderLock {
public:
  explicit FolderLock(const fs::path &folder)
      : descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  FolderLock(const FolderLock &) = delete;
  ~FolderLock() {
    // Closing alone would leave it locked by a child that another thread forked meanwhile.
    flock(descriptor, LOCK_UN);
    close(descriptor);
  }

private:
  int descriptor;
};

uint64_t nextNumber(const fs::path &folder) {
  uint64_t next = 0;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
    std::string name = entry.path().filename();
    uint32_t number = 0;
    auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error == std::errc{} && *end == '-')
      next = std::max(next, uint64_t{number} + 1);
  }
  return next;
}

fs::path createHiddenFolder(const fs::path &folder) {
  static std::atomic<unsigned> counter;
  fs::create_directories(folder);
  while (true)
    if (fs::path path = folder / fmt::format(".tlasim-{}-{}.capture", getpid(), counter++);
        fs::create_directory(path))
      return path;
}

fs::path giveNextNumber(const fs::path &draft, const std::string &kernelName) {
  fs::path folder = draft.parent_path();
  FolderLock lock(folder);
  for (uint64_t number = nextNumber(folder);; ++number) {
    fs::path path = folder / fmt::format("{}-{}", number, safeName(kernelName));
    std::error_code error;
    fs::rename(draft, path, error);
    if (!error)
      return path;
    if (error != std::errc::directory_not_empty && error != std::errc::file_exists)
      throw fs::filesystem_error("rename", error);
  }
}

/// Has `fill` write into a hidden folder, so that a numbered one is always whole.
fs::path writeLaunchFolder(const fs::path &folder, const std::string &kernelName,
                           const std::function<void(const fs::path &)> &fill) {
  try {
    fs::path draft = createHiddenFolder(folder);
    try {
      fill(draft);
      return giveNextNumber(draft, kernelName);
    } catch (...) {
      std::error_code ignored;
      fs::remove_all(draft, ignored);
      throw;
    }
  } catch (const fs::filesystem_error &error) {
    throw InputError("{}: cannot capture into this folder: {}", folder.string(),
                     error.code().message());
  }
}

bool isBuiltInName(const std::string &name) {
  std::vector<std::string> names = models::builtInChipNames();
  return std::ranges::count(names, name) > 0;
}

/// Every number, so that the case depends neither on the user's file nor on the part it builds on.
std::string chipFileOf(const models::Chip &chip) {
  std::string text =
      fmt::format("format = 1\nbase = \"{}\"\n", models::defaultChip(chip.arch).name);
  for (const models::Parameter &parameter : models::listParameters(chip))
    text += fmt::format("{} = {}\n", parameter.key, parameter.value);
  return text;
}

traces::Case caseOf(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch) {
  traces::Case recorded{kernel.name, launch, chip.name, chipFileOf(chip)};
  if (isBuiltInName(chip.name) && recorded.chipFile == chipFileOf(models::loadChip(chip.name)))
    recorded.chipFile.clear();
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    recorded.launch.arguments[i].name = kernel.arguments[i].name;
  return recorded;
}

} // namespace

fs::path capture(const fs::path &folder, const isa::Kernel &kernel, const models::Chip &chip,
                 const Launch &launch, const traces::Poll &poll) {
  checkLaunch(kernel, launch);
  isa::Kernel launched = kernel;
  launched.blockCount = static_cast<int32_t>(launch.blockCount);
  return writeLaunchFolder(folder, kernel.name, [&](const fs::path &draft) {
    isa::saveKernel(launched, draft / "kernel.bin");
    traces::writeCase(draft / "case.h5", caseOf(kernel, chip, launch), poll);
  });
}

models::Chip chipOf(const traces::Case &recorded, const std::string &fileName) {
  if (recorded.chipFile.empty()) {
    if (!isBuiltInName(recorded.chipName))
      throw InputError("{}: its chip '{}' is unknown to this release; choose one with --chip",
                       fileName, recorded.chipName);
    return models::loadChip(recorded.chipName);
  }
  models::Chip chip = models::parseChip(recorded.chipFile, fileName + ": chip_file");
  chip.name = recorded.chipName;
  return chip;
}

} // namespace tlasim::runtime
