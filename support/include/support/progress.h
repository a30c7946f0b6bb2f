#pragma once

#include <chrono>
#include <string>

namespace tlasim {

/// A line on stderr that appears once work has gone on for a second, if that is a terminal, and is
/// erased at the end. A process shows one at a time.
class ProgressBar {
public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar &) = delete;
  ~ProgressBar() { erase(); }

  /// `share` goes from 0 to 1. It may be called at any rate.
  void show(double share);
  void erase();

private:
  using Clock = std::chrono::steady_clock;

  std::string label;
  Clock::time_point start, due;
  bool isDrawn = false;
};

} // namespace tlasim
