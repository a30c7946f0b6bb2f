#pragma once

#include "sim/simulate.h"

#include <ctime>

namespace tlasim::sim {

/// Asks Options::interrupted every few milliseconds, however often it is called itself.
class Poller {
public:
  explicit Poller(const std::function<bool()> &interrupted) : interrupted(interrupted) {}

  /// For the thread that called simulate. Throws Interrupted.
  void operator()() {
    if (!interrupted && !showProgress)
      return;
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    int64_t milliseconds = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (milliseconds < due)
      return;
    due = milliseconds + kPeriodMs;
    if (showProgress)
      showProgress();
    if (interrupted && interrupted())
      throw Interrupted();
  }

  static constexpr int64_t kPeriodMs = 10;
  /// If set, it is called as often.
  std::function<void()> showProgress;

private:
  const std::function<bool()> &interrupted;
  int64_t due = 0;
};

} // namespace tlasim::sim
