#include "support/file.h"

#include "support/error.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace tlasim {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE *file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

[[noreturn]] void failToWrite(const fs::path &path) {
  throw InputError("{}: cannot write: {}", path.string(), std::strerror(errno));
}

void writeBytes(const fs::path &target, const fs::path &shownAs, std::string_view content) {
  File file(std::fopen(target.c_str(), "wb"));
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fclose(file.release()) != 0)
    failToWrite(shownAs);
}

/// Renaming over a device or a pipe, such as /dev/null, would destroy it.
bool isStream(const fs::path &path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

fs::path createTemporaryBeside(const fs::path &target, const fs::path &shownAs) {
  static std::atomic<unsigned> counter;
  for (;;) {
    fs::path temporary = target;
    temporary.replace_filename(fmt::format(".tlasim-{}-{}.tmp", getpid(), counter++));
    int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
      close(descriptor);
      return temporary;
    }
    if (errno != EEXIST)
      failToWrite(shownAs);
  }
}

} // namespace

std::string readFile(const fs::path &path, size_t maxBytes) {
  File file(std::fopen(path.c_str(), "rb"));
  std::string content;
  std::array<char, 1 << 16> chunk{};
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    content.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (content.size() > maxBytes)
      throw InputError("{}: larger than the limit of {} bytes", path.string(), maxBytes);
  }
  if (!file || std::ferror(file.get()))
    throw InputError("{}: cannot read: {}", path.string(), std::strerror(errno));
  return content;
}

void replaceFile(const fs::path &path, const std::function<void(const fs::path &)> &write) {
  if (isStream(path))
    throw InputError("{}: cannot write: not a regular file", path.string());
  std::error_code error;
  fs::path target = fs::weakly_canonical(path, error); // keeps a symbolic link a link
  if (error)
    target = path;
  fs::path temporary = createTemporaryBeside(target, path);
  try {
    write(temporary);
    if (std::rename(temporary.c_str(), target.c_str()) != 0)
      failToWrite(path);
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

void writeFile(const fs::path &path, std::string_view content) {
  if (isStream(path))
    writeBytes(path, path, content);
  else
    replaceFile(path, [&](const fs::path &temporary) { writeBytes(temporary, path, content); });
}

} // namespace tlasim
