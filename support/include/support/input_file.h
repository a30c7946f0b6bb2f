#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tlasim {

/// A file or a pipe, open for reading. Each call throws InputError, naming it and the cause: also
/// for a folder, a device, and a pipe that nothing writes to.
class InputFile {
public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile &) = delete;
  ~InputFile();

  /// Unknown for a pipe.
  std::optional<int64_t> size() const { return knownSize; }
  /// Gives fewer bytes only at the end.
  size_t read(void *target, size_t bytes);

private:
  void inspect();
  void awaitWriter();
  [[noreturn]] void fail(const char *cause) const;

  std::filesystem::path path;
  int descriptor;
  std::optional<int64_t> knownSize;
  /// What it took to learn that a pipe has a writer.
  std::optional<char> firstByte;
};

/// How long the other end of a named pipe may take to open it.
constexpr int kPipePatienceMs = 2000;

} // namespace tlasim
