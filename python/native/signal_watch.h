#pragma once

#include "bindings.h"
#include "support/fork_guard.h"
#include "support/interrupt.h"

#include <chrono>
#include <optional>

namespace tlasim::python {

/// Runs Python's signal handlers during long work.
class SignalWatch {
public:
  /// Whether a handler has raised, which `run` then passes on.
  bool raised() {
    // A thread that forks holds the GIL.
    ForkGuard::Pause pause;
    // Taking the GIL from a busy thread costs milliseconds.
    if (!onMainThread || error || Clock::now() < nextCheck)
      return error.has_value();
    pybind11::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0)
      error.emplace();
    nextCheck = Clock::now() + kInterval;
    return error.has_value();
  }

  void run(const std::function<void()> &work) {
    try {
      InterruptScope scope([this] { return raised(); });
      work();
    } catch (...) {
      rethrow();
      throw;
    }
    rethrow();
  }

  void runWithoutGil(const std::function<void()> &work) {
    run([&] {
      pybind11::gil_scoped_release withoutGil;
      ForkGuard guard;
      work();
    });
  }

private:
  void rethrow() const {
    if (error)
      throw pybind11::error_already_set(*error);
  }

  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{40};

  /// Python runs handlers on no other thread.
  bool onMainThread = pybind11::module_::import("threading")
                          .attr("main_thread")()
                          .attr("ident")
                          .cast<unsigned long>() == PyThread_get_thread_ident();
  Clock::time_point nextCheck = Clock::now() + kInterval;
  std::optional<pybind11::error_already_set> error;
};

} // namespace tlasim::python
