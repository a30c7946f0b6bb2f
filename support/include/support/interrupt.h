#pragma once

#include <functional>

namespace tlasim {

/// While it lives, it answers isInterrupted() for this thread.
class InterruptScope {
public:
  explicit InterruptScope(std::function<bool()> asked);
  InterruptScope(const InterruptScope &) = delete;
  ~InterruptScope();

private:
  std::function<bool()> asked;
  const std::function<bool()> *outer;
};

/// Whether long work should fail now. Whoever made the scope then reports why.
bool isInterrupted();

} // namespace tlasim
