#include "support/file.h"

#include "support/error.h"
#include "support/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <thread>

namespace tlasim {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;

[[noreturn]] void failToWrite(const fs::path &path) {
  throw InputError("{}: cannot write: {}", path.string(), std::strerror(errno));
}

/// A plain open of a pipe would wait for ever for its other end.
int openToWrite(const fs::path &target, const fs::path &shownAs) {
  constexpr int kStepMs = 10;
  for (int waited = 0;; waited += kStepMs) {
    int descriptor = open(target.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor >= 0) {
      fcntl(descriptor, F_SETFL, O_WRONLY);
      return descriptor;
    }
    if (errno != ENXIO)
      failToWrite(shownAs);
    if (waited >= kPipePatienceMs)
      throw InputError("{}: cannot write: nothing reads from it", shownAs.string());
    std::this_thread::sleep_for(std::chrono::milliseconds(kStepMs));
  }
}

void writeBytes(const fs::path &target, const fs::path &shownAs, std::string_view content) {
  int descriptor = openToWrite(target, shownAs);
  for (ssize_t count = 0; !content.empty(); content.remove_prefix(count))
    if (count = write(descriptor, content.data(), content.size()); count < 0)
      break;
  int cause = content.empty() ? 0 : errno;
  if (close(descriptor) != 0 || cause != 0) {
    errno = cause != 0 ? cause : errno;
    failToWrite(shownAs);
  }
}

/// Renaming over a device or a pipe, such as /dev/null, would destroy it.
bool isStream(const fs::path &path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

/// The next content of a file. It has no name until it is whole, so that not even a kill leaves it
/// behind. Where the file system cannot do that, it has a hidden one.
class Draft {
public:
  Draft(fs::path given, fs::path name) : target(std::move(given)), shownAs(std::move(name)) {
    fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
    descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode);
    path = fmt::format("/proc/self/fd/{}", descriptor);
    if (descriptor >= 0 && access(path.c_str(), W_OK) == 0)
      return;
    if (descriptor >= 0)
      close(descriptor);
    takeHiddenName([&](const char *hidden) {
      return descriptor = open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode);
    });
  }
  Draft(const Draft &) = delete;
  ~Draft() {
    if (hasName)
      unlink(path.c_str());
    close(descriptor);
  }

  void commit() {
    if (struct stat old{}; stat(target.c_str(), &old) == 0)
      fchmod(descriptor, old.st_mode & ACCESSPERMS);
    // A link cannot replace a file.
    if (!hasName)
      takeHiddenName([&](const char *hidden) {
        return linkat(AT_FDCWD, path.c_str(), AT_FDCWD, hidden, AT_SYMLINK_FOLLOW);
      });
    if (std::rename(path.c_str(), target.c_str()) != 0)
      failToWrite(shownAs);
    hasName = false;
  }

  fs::path path;

private:
  void takeHiddenName(const std::function<int(const char *)> &create) {
    static std::atomic<unsigned> counter;
    while (!hasName) {
      fs::path hidden = target;
      hidden.replace_filename(fmt::format(".tlasim-{}-{}.tmp", getpid(), counter++));
      hasName = create(hidden.c_str()) >= 0;
      if (hasName)
        path = std::move(hidden);
      else if (errno != EEXIST)
        failToWrite(shownAs);
    }
  }

  fs::path target, shownAs;
  int descriptor;
  bool hasName = false;
};

} // namespace

std::string readFile(const fs::path &path, size_t maxBytes) {
  InputFile file(path);
  auto requireAllowed = [&](size_t bytes) {
    if (bytes > maxBytes)
      throw InputError("{}: larger than the limit of {} bytes", path.string(), maxBytes);
  };
  requireAllowed(file.size().value_or(0));
  std::string content;
  content.reserve(file.size().value_or(0));
  std::array<char, 1 << 16> chunk{};
  while (size_t count = file.read(chunk.data(), chunk.size())) {
    requireAllowed(content.size() + count);
    content.append(chunk.data(), count);
  }
  return content;
}

void replaceFile(const fs::path &path, const std::function<void(const fs::path &)> &write) {
  if (isStream(path))
    throw InputError("{}: cannot write: not a regular file", path.string());
  std::error_code error;
  fs::path target = fs::weakly_canonical(path, error); // keeps a symbolic link a link
  Draft draft(error ? path : target, path);
  write(draft.path);
  draft.commit();
}

void writeFile(const fs::path &path, std::string_view content) {
  if (isStream(path))
    writeBytes(path, path, content);
  else
    replaceFile(path, [&](const fs::path &temporary) { writeBytes(temporary, path, content); });
}

} // namespace tlasim
