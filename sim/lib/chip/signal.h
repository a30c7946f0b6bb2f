#pragma once

#include "chip/session.h"

#include <boost/container/small_vector.hpp>

#include <optional>

namespace tlasim::sim {

/// A flag or a counter. A pipe knows when its work will finish, so it sends its signals ahead.
class Signal {
public:
  void send(Cycle arrival, Cycle now);

  /// Whether one has arrived and the waiter is `ready`. If not, the waiter is woken in time.
  bool await(Process &waiter, Cycle ready);
  /// Takes the earliest, which may be on its way, and says when it is there.
  Cycle take(Cycle now);
  bool isEmpty() const { return arrived == 0 && onTheWay.empty(); }
  int64_t sent() const { return sends; }

  Happening lastSet;

private:
  void receive(Cycle now);

  int64_t arrived = 0, sends = 0;
  /// Earliest first.
  boost::container::small_vector<Cycle, 2> onTheWay;
  WaitList waiters;
};

/// Signals that exist once they are used.
class SignalTable {
public:
  Signal &operator[](size_t index);
  const Signal &at(size_t index) const { return *signals.at(index); }

private:
  std::vector<std::unique_ptr<Signal>> signals;
};

/// Fires each time that every participant has signalled once more.
class Rendezvous {
public:
  /// The time of the last signal of a round, if this completes one.
  std::optional<Cycle> arrive(int participant, int64_t participants, Cycle time, Cycle now);
  int64_t arrivalsOf(int participant) { return signals[participant].sent(); }

private:
  SignalTable signals;
  int64_t present = 0;
};

/// Granted in program order, so a `lock` draws a ticket at dispatch: how many `unlock`s each pipe
/// has been given.
class Mutex {
public:
  void drawTicket(std::vector<int64_t> &ticket) const;
  void expectUnlock(isa::Pipe pipe) { ++dispatched[static_cast<size_t>(pipe)]; }

  void unlock(isa::Pipe pipe, Cycle time);
  /// When the lock is granted. If that is not known yet, the waiter is woken later.
  std::optional<Cycle> lock(const Operation &operation, Process &waiter, Cycle ready);
  /// A pipe whose unlock the lock still needs, if any.
  std::optional<isa::Pipe> awaitedHolder(const Operation &lock) const;

private:
  std::array<int64_t, isa::kPipeCount> dispatched{}, unlocked{};
  std::array<Cycle, isa::kPipeCount> unlockedAt{};
  WaitList waiters;
};

} // namespace tlasim::sim
