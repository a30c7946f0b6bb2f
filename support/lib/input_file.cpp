#include "support/input_file.h"

#include "support/error.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace tlasim {

// A plain open of a pipe would wait for ever for its other end.
InputFile::InputFile(std::filesystem::path given)
    : path(std::move(given)),
      descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) {
  if (descriptor < 0)
    fail(std::strerror(errno));
  try {
    inspect();
  } catch (...) {
    close(descriptor);
    throw;
  }
}

InputFile::~InputFile() { close(descriptor); }

void InputFile::inspect() {
  struct stat status{};
  if (fstat(descriptor, &status) != 0)
    fail(std::strerror(errno));
  if (S_ISREG(status.st_mode))
    knownSize = status.st_size;
  else if (S_ISFIFO(status.st_mode))
    awaitWriter();
  else
    fail(S_ISDIR(status.st_mode) ? std::strerror(EISDIR) : "a device, not a regular file");
  fcntl(descriptor, F_SETFL, O_RDONLY);
}

void InputFile::awaitWriter() {
  pollfd readable{descriptor, POLLIN, 0};
  if (poll(&readable, 1, kPipePatienceMs) > 0)
    return;
  char byte = 0;
  ssize_t count = ::read(descriptor, &byte, 1);
  if (count == 0)
    fail("a pipe that nothing writes to");
  if (count > 0)
    firstByte = byte;
}

size_t InputFile::read(void *target, size_t bytes) {
  auto *start = static_cast<char *>(target);
  size_t done = 0;
  if (firstByte && bytes > 0) {
    start[done++] = *firstByte;
    firstByte.reset();
  }
  for (ssize_t count = 1; count > 0 && done < bytes; done += count)
    if (count = ::read(descriptor, start + done, bytes - done); count < 0)
      fail(std::strerror(errno));
  return done;
}

void InputFile::fail(const char *cause) const {
  throw InputError("{}: cannot read: {}", path.string(), cause);
}

} // namespace tlasim
