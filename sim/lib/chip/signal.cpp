#include "chip/signal.h"

#include <algorithm>

namespace tlasim::sim {

void Signal::send(Cycle arrival, Cycle now) {
  receive(now);
  ++sends;
  onTheWay.insert(std::upper_bound(onTheWay.begin(), onTheWay.end(), arrival), arrival);
  waiters.wakeAt(arrival);
}

bool Signal::await(Process &waiter, Cycle ready) {
  receive(waiter.now());
  if (arrived > 0 && ready <= waiter.now())
    return true;
  Cycle expected = arrived > 0 || onTheWay.empty() ? ready : std::max(ready, onTheWay.front());
  if (!isEmpty())
    waiter.wakeAt(expected);
  if (isEmpty() || expected > ready)
    waiters.add(waiter, ready);
  return false;
}

Cycle Signal::take(Cycle now) {
  if (arrived > 0) {
    --arrived;
    return now;
  }
  Cycle arrival = onTheWay.front();
  onTheWay.erase(onTheWay.begin());
  return arrival;
}

void Signal::receive(Cycle now) {
  auto later = std::upper_bound(onTheWay.begin(), onTheWay.end(), now);
  arrived += later - onTheWay.begin();
  onTheWay.erase(onTheWay.begin(), later);
}

Signal &SignalTable::operator[](size_t index) {
  if (index >= signals.size())
    signals.resize(index + 1);
  if (!signals[index])
    signals[index] = std::make_unique<Signal>();
  return *signals[index];
}

std::optional<Cycle> Rendezvous::arrive(int participant, int64_t participants, Cycle time,
                                        Cycle now) {
  present += signals[participant].isEmpty() ? 1 : 0;
  signals[participant].send(time, now);
  if (present < participants)
    return std::nullopt;
  for (int64_t i = 0; i < participants; ++i) {
    time = std::max(time, signals[i].take(now));
    present -= signals[i].isEmpty() ? 1 : 0;
  }
  return time;
}

void Mutex::drawTicket(std::vector<int64_t> &ticket) const {
  ticket.assign(dispatched.begin(), dispatched.end());
}

void Mutex::unlock(isa::Pipe pipe, Cycle time) {
  ++unlocked[static_cast<size_t>(pipe)];
  unlockedAt[static_cast<size_t>(pipe)] = time;
  waiters.wakeAt(time);
}

std::optional<isa::Pipe> Mutex::awaitedHolder(const Operation &lock) const {
  // Two sections on one pipe are not ordered.
  for (size_t pipe = 0; pipe < unlocked.size(); ++pipe)
    if (static_cast<isa::Pipe>(pipe) != lock.pipe && unlocked[pipe] < lock.rest[pipe])
      return static_cast<isa::Pipe>(pipe);
  return std::nullopt;
}

std::optional<Cycle> Mutex::lock(const Operation &operation, Process &waiter, Cycle ready) {
  if (awaitedHolder(operation)) {
    waiters.add(waiter, ready);
    return std::nullopt;
  }
  for (size_t pipe = 0; pipe < unlocked.size(); ++pipe)
    if (static_cast<isa::Pipe>(pipe) != operation.pipe && operation.rest[pipe] > 0)
      ready = std::max(ready, unlockedAt[pipe]);
  return ready;
}

} // namespace tlasim::sim
