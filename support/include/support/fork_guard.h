#pragma once

namespace tlasim {

/// While it lives, a fork by another thread waits, for a few seconds at most. The child would
/// otherwise inherit held locks: those of HDF5, and of any static that is being initialised.
class ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard &) = delete;
  ~ForkGuard();

  /// Suspends this thread's guards, where it holds no such lock. Long work must do so often.
  class Pause {
  public:
    Pause();
    Pause(const Pause &) = delete;
    ~Pause();

  private:
    int guards;
  };
};

} // namespace tlasim
