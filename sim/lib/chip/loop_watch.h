#pragma once

#include "sim/interpreter.h"

namespace tlasim::sim {

/// Looks at one interpreter now and then, and may throw to stop it.
class LoopWatch {
public:
  explicit LoopWatch(const std::function<void()> &poll) : poll(&poll) {}

  void check(const Interpreter &) {
    if (*poll)
      (*poll)();
  }

private:
  const std::function<void()> *poll;
};

} // namespace tlasim::sim
