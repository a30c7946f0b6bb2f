#include "memory/placement.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace tlasim::compiler {

namespace {

constexpr int64_t kUnplaced = -1;
/// Each search stops after comparing about this many pairs of tenants.
constexpr int64_t kSearchEffort = 20'000'000;
constexpr int64_t kMostReshuffles = 2000;
constexpr size_t kMostMovedAtOnce = 4;

int64_t pairsOf(Tenants tenants) { return std::ssize(tenants) * std::ssize(tenants) + 1; }

int64_t overlapOf(const Tenant &a, int64_t atA, const Tenant &b, int64_t atB) {
  return std::max<int64_t>(std::min(atA + a.bytes, atB + b.bytes) - std::max(atA, atB), 0);
}

template <class Key> Addresses firstFitBy(Tenants tenants, Key key) {
  std::vector<size_t> order(tenants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(key(tenants[i]), i); });
  Addresses addresses(tenants.size());
  std::vector<size_t> byAddress;
  for (size_t i : order) {
    int64_t &address = addresses[i];
    for (size_t j : byAddress)
      if (tenants[i].meets(tenants[j]) &&
          overlapOf(tenants[i], address, tenants[j], addresses[j]) > 0)
        address = tenants[i].alignUp(addresses[j] + tenants[j].bytes);
    auto after =
        std::ranges::upper_bound(byAddress, address, {}, [&](size_t j) { return addresses[j]; });
    byAddress.insert(after, i);
  }
  return addresses;
}

/// Any placement can sink until each tenant rests on one that it meets, or on the floor. So trying
/// every order of stacking them finds one if there is one.
class Stacking {
public:
  Stacking(Tenants tenants, int64_t capacity)
      : tenants(tenants), capacity(capacity), addresses(tenants.size(), kUnplaced),
        tries(kSearchEffort / pairsOf(tenants)) {}

  std::optional<Addresses> search() {
    return stackOn(Addresses(tenants.size()), {0, 0}) ? std::optional(addresses) : std::nullopt;
  }

private:
  /// An address and a tenant. Tenants are stacked in this order, so no placement is tried twice.
  using Move = std::pair<int64_t, size_t>;

  bool canStillFit(const std::vector<Move> &left, int64_t floor) const {
    return std::ranges::all_of(left, [&](const Move &move) {
      int step = tenants[move.second].first;
      int64_t lowest = move.first, bytes = 0;
      for (auto [address, j] : left)
        if (j == move.second || tenants[j].isLiveAt(step)) {
          lowest = std::min(lowest, address);
          bytes += tenants[j].bytes;
        }
      return std::max(lowest, floor) + bytes <= capacity &&
             move.first + tenants[move.second].bytes <= capacity;
    });
  }

  /// `rests` has the lowest address that is left for each tenant.
  bool stackOn(const Addresses &rests, Move previous) {
    std::vector<Move> left;
    int64_t lowestEnd = capacity + 1;
    for (size_t i = 0; i < tenants.size(); ++i)
      if (addresses[i] == kUnplaced) {
        left.emplace_back(rests[i], i);
        lowestEnd = std::min(lowestEnd, rests[i] + tenants[i].bytes);
      }
    if (left.empty())
      return true;
    if (--tries < 0 || !canStillFit(left, previous.first))
      return false;
    std::ranges::sort(left);
    for (Move move : left) {
      auto [address, i] = move;
      // Another would fit wholly below it, so that one can go first.
      if (address >= lowestEnd || tries < 0)
        break;
      if (move < previous)
        continue;
      Addresses raised = rests;
      for (size_t j = 0; j < tenants.size(); ++j)
        if (tenants[i].meets(tenants[j]))
          raised[j] = std::max(rests[j], tenants[j].alignUp(address + tenants[i].bytes));
      addresses[i] = address;
      if (stackOn(raised, move))
        return true;
      addresses[i] = kUnplaced;
    }
    return false;
  }

  Tenants tenants;
  int64_t capacity;
  Addresses addresses;
  int64_t tries;
};

/// Lessens the sharing of a placement, by taking a few tenants out and putting each back where it
/// shares least.
class Spreading {
public:
  Spreading(Tenants tenants, int64_t capacity) : tenants(tenants), capacity(capacity) {}

  Addresses improve(Addresses best) const {
    std::minstd_rand random;
    Sharing least = sharingOf(best);
    int64_t rounds = std::min(kSearchEffort / pairsOf(tenants), kMostReshuffles);
    for (; rounds > 0 && least.first > 0; --rounds) {
      Addresses trial = best;
      std::vector<size_t> moved(1 + random() % kMostMovedAtOnce);
      for (size_t &i : moved)
        trial[i = random() % tenants.size()] = kUnplaced;
      bool fits = true;
      for (size_t i : moved)
        fits = fits && (trial[i] != kUnplaced || putBack(i, trial, random() % 2 == 0));
      if (Sharing sharing = fits ? sharingOf(trial) : least; fits && sharing <= least) {
        least = sharing;
        best = std::move(trial);
      }
    }
    return best;
  }

private:
  /// Pairs, then bytes.
  using Sharing = std::pair<int64_t, int64_t>;

  /// With the tenants before `end`. Empty if it collides with one.
  std::optional<Sharing> sharingAt(size_t i, int64_t address, const Addresses &addresses,
                                   size_t end) const {
    Sharing sharing;
    for (size_t j = 0; j < end && tenants[i].first > 0; ++j) {
      if (addresses[j] == kUnplaced || tenants[j].first == 0)
        continue;
      int64_t bytes = overlapOf(tenants[i], address, tenants[j], addresses[j]);
      if (bytes > 0 && tenants[i].meets(tenants[j]))
        return std::nullopt;
      sharing = {sharing.first + (bytes > 0 ? 1 : 0), sharing.second + bytes};
    }
    return sharing;
  }

  Sharing sharingOf(const Addresses &addresses) const {
    Sharing total;
    for (size_t i = 0; i < tenants.size(); ++i) {
      Sharing own = sharingAt(i, addresses[i], addresses, i).value_or(Sharing());
      total = {total.first + own.first, total.second + own.second};
    }
    return total;
  }

  bool putBack(size_t i, Addresses &addresses, bool prefersHigh) const {
    const Tenant &tenant = tenants[i];
    std::optional<std::pair<Sharing, int64_t>> best;
    auto tryAt = [&](int64_t address) {
      if (address < 0 || address + tenant.bytes > capacity)
        return;
      if (std::optional<Sharing> sharing = sharingAt(i, address, addresses, tenants.size())) {
        std::pair rank{*sharing, prefersHigh ? -address : address};
        best = std::min(best.value_or(rank), rank);
      }
    };
    int64_t unit = std::lcm(tenant.alignment, tenant.hardwareAlignment);
    auto tryAround = [&](int64_t edge) {
      tryAt(tenant.alignUp(edge));
      tryAt((edge - tenant.bytes) / unit * unit);
    };
    tryAround(0);
    tryAround(capacity);
    for (size_t j = 0; j < tenants.size(); ++j)
      if (addresses[j] != kUnplaced) {
        tryAround(addresses[j]);
        tryAround(addresses[j] + tenants[j].bytes);
      }
    if (best)
      addresses[i] = std::abs(best->second);
    return best.has_value();
  }

  Tenants tenants;
  int64_t capacity;
};

} // namespace

int64_t endOf(Tenants tenants, const Addresses &addresses) {
  int64_t end = 0;
  for (size_t i = 0; i < tenants.size(); ++i)
    end = std::max(end, addresses[i] + tenants[i].bytes);
  return end;
}

int64_t peakBytes(Tenants tenants) {
  int64_t peak = 0;
  for (const Tenant &starting : tenants) {
    int64_t live = 0;
    for (const Tenant &tenant : tenants)
      live += tenant.isLiveAt(starting.first) ? tenant.bytes : 0;
    peak = std::max({peak, live, starting.bytes});
  }
  return peak;
}

Addresses placeLinearly(Tenants tenants) {
  Addresses addresses;
  int64_t end = 0;
  addresses.reserve(tenants.size());
  for (const Tenant &tenant : tenants)
    end = addresses.emplace_back(tenant.alignUp(end)) + tenant.bytes;
  return addresses;
}

Addresses placeFirstFit(Tenants tenants) {
  return firstFitBy(tenants, [](const Tenant &tenant) { return tenant.first; });
}

std::optional<Addresses> placePacked(Tenants tenants, int64_t capacity) {
  if (peakBytes(tenants) > capacity)
    return std::nullopt;
  for (const Addresses &addresses :
       {placeLinearly(tenants), placeFirstFit(tenants),
        firstFitBy(tenants, [](const Tenant &tenant) { return -tenant.bytes; }),
        firstFitBy(tenants, [](const Tenant &tenant) { return tenant.first - tenant.last; }),
        firstFitBy(tenants, [](const Tenant &tenant) { return -tenant.last; })})
    if (endOf(tenants, addresses) <= capacity)
      return Spreading(tenants, capacity).improve(addresses);
  std::optional<Addresses> stacked = Stacking(tenants, capacity).search();
  return stacked ? std::optional(Spreading(tenants, capacity).improve(*stacked)) : std::nullopt;
}

} // namespace tlasim::compiler
