#pragma once

#include "chip/operation.h"
#include "chip/poller.h"

#include <sysc/kernel/sc_event.h>
#include <sysc/kernel/sc_module.h>

#include <exception>
#include <memory>
#include <mutex>

namespace tlasim::sim {

/// A fresh SystemC context, which must outlive its modules. SystemC keeps its state in globals,
/// so sessions take turns.
class Session {
public:
  explicit Session(Poller &poll);
  ~Session();

  /// Runs until nothing is left to happen, or a process throws; that is then thrown from here.
  void run();
  Cycle now() const { return cycle; }

private:
  friend class Process;

  Poller &poll;
  std::unique_lock<std::timed_mutex> turn;
  std::unique_ptr<sc_core::sc_simcontext> context;
  std::exception_ptr failure;
  uint64_t tick = 0;
  Cycle cycle = 0;
};

/// A module with one SC_METHOD. Each process has a tick of its own within every cycle, so that
/// what happens in one cycle happens in the order of `rank`, whatever SystemC's scheduler does.
class Process : public sc_core::sc_module {
public:
  static constexpr int kRanks = 1 << 13;

  /// Has activate() called in that cycle or, if its tick has passed, in the next one possible.
  /// Only the earliest of several requests counts.
  void wakeAt(Cycle cycle);
  Cycle now() const { return session.now(); }

protected:
  Process(const sc_core::sc_module_name &name, Session &session, int rank);
  virtual void activate() = 0;

private:
  void onWake();

  Session &session;
  int rank;
  sc_core::sc_event wake;
};

/// The processes that wait for something to change.
class WaitList {
public:
  void add(Process &process, Cycle notBefore);
  /// Empties the list.
  void wakeAt(Cycle cycle);

private:
  std::vector<std::pair<Process *, Cycle>> waiters;
};

} // namespace tlasim::sim
