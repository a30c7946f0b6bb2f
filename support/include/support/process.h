#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tlasim {

/// A new, private folder, which goes with all that it holds.
class TemporaryFolder {
public:
  /// Throws InputError.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  const std::filesystem::path &path() const { return folder; }

private:
  std::filesystem::path folder;
};

/// The first executable of this name on PATH, or else in one of the other folders.
std::optional<std::filesystem::path> findProgram(std::string_view name,
                                                 const std::vector<std::string> &otherFolders = {});

struct ProgramRun {
  /// Such as "exited with status 1"; empty after a success.
  std::string failure;
  /// Its stdout and stderr.
  std::string output;
};

/// Runs a program, given by its path, without a shell. Throws InputError if it cannot be started.
ProgramRun runProgram(const std::vector<std::string> &command, std::chrono::seconds limit);

} // namespace tlasim
