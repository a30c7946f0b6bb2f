#include "support/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace tlasim {
namespace {

constexpr std::chrono::milliseconds kFirstDrawing{1000}, kRedrawing{200};
constexpr size_t kBarColumns = 24, kUsualColumns = 80;
constexpr const char *kEraseLine = "\r\x1b[K";

/// The process whose bar is on the screen. In a forked child that is still the parent.
std::atomic<pid_t> drawer = 0;

bool isWatched() {
  const char *terminal = std::getenv("TERM");
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return isatty(STDERR_FILENO) != 0 && (foreground <= 0 || foreground == getpgrp()) &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

size_t terminalColumns() {
  winsize size{};
  bool isKnown = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return isKnown ? size.ws_col : kUsualColumns;
}

} // namespace

ProgressBar::ProgressBar(std::string label)
    : label(std::move(label)), start(Clock::now()), due(start + kFirstDrawing) {}

void ProgressBar::show(double share) {
  Clock::time_point now = Clock::now();
  if (now < due)
    return;
  due = now + kRedrawing;
  if (!isWatched() || (!isDrawn && drawer.exchange(getpid()) == getpid()))
    return;
  isDrawn = true;
  share = std::clamp(share, 0.0, 1.0);
  std::string line = fmt::format(
      "[{:<{}}] {:3}% {:3} s  {}", std::string(static_cast<size_t>(share * kBarColumns), '#'),
      kBarColumns, static_cast<int>(share * 100),
      std::chrono::duration_cast<std::chrono::seconds>(now - start).count(), label);
  // A line that wraps cannot be erased, and a name must not steer the terminal.
  line.resize(std::min(line.size(), terminalColumns() - 1));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  std::fputs((kEraseLine + line).c_str(), stderr);
}

void ProgressBar::erase() {
  if (!std::exchange(isDrawn, false))
    return;
  std::fputs(kEraseLine, stderr);
  drawer = 0;
}

} // namespace tlasim
