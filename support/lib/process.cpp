#include "support/process.h"

#include "support/error.h"
#include "support/file.h"
#include "support/interrupt.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <thread>

namespace tlasim {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 28;

pid_t spawn(const std::vector<std::string> &command, const std::filesystem::path &log) {
  std::vector<char *> words;
  words.reserve(command.size() + 1);
  for (const std::string &word : command)
    words.push_back(const_cast<char *>(word.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int error = posix_spawn(&child, words.front(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw InputError("{}: cannot run: {}", command.front(), std::strerror(error));
  return child;
}

std::string awaitExit(pid_t child, std::chrono::seconds limit) {
  auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(child, &status, WNOHANG)) != child;) {
    if (ended < 0) // as when the host program ignores SIGCHLD
      return fmt::format("could not be waited for: {}", std::strerror(errno));
    bool isLate = std::chrono::steady_clock::now() > deadline;
    if (isLate || isInterrupted()) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return isLate ? fmt::format("did not end within {} s", limit.count()) : "was interrupted";
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (WIFSIGNALED(status))
    return fmt::format("was ended by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

} // namespace

TemporaryFolder::TemporaryFolder() {
  const char *parent = std::getenv("TMPDIR");
  std::string name = std::filesystem::absolute(
      fmt::format("{}/tlasim-XXXXXX", parent != nullptr && *parent != '\0' ? parent : "/tmp"));
  if (mkdtemp(name.data()) == nullptr)
    throw InputError("{}: cannot create a temporary folder: {}", name, std::strerror(errno));
  folder = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

std::optional<std::filesystem::path> findProgram(std::string_view name,
                                                 const std::vector<std::string> &otherFolders) {
  const char *searchPath = std::getenv("PATH");
  std::istringstream entries(searchPath == nullptr ? "" : searchPath);
  std::vector<std::string> folders;
  for (std::string entry; std::getline(entries, entry, ':');)
    folders.push_back(entry);
  folders.insert(folders.end(), otherFolders.begin(), otherFolders.end());
  for (const std::string &folder : folders) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    if (std::error_code ignored; is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return absolute(path);
  }
  return std::nullopt;
}

ProgramRun runProgram(const std::vector<std::string> &command, std::chrono::seconds limit) {
  TemporaryFolder folder;
  std::filesystem::path log = folder.path() / "output";
  std::string failure = awaitExit(spawn(command, log), limit);
  return {failure, readFile(log, kMaxOutputBytes)};
}

} // namespace tlasim
