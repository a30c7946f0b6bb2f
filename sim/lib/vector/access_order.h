#pragma once

#include "isa/types.h"

#include <boost/container/static_vector.hpp>

#include <array>

namespace tlasim::sim {

/// The classes of isa::AccessClass that an access can have; the others are unions of them.
constexpr size_t kAccessClasses = static_cast<size_t>(isa::AccessClass::vec_all);

/// An access of a SIMD function. Each class counts its own.
struct AccessId {
  isa::AccessClass access;
  int64_t number;
};

/// The accesses that have surely finished when a value exists, or when an access starts.
class Past {
public:
  bool holds(AccessId id) const;
  void join(const Past &other);
  /// Adds one vector load.
  void addLoad(int64_t number);
  /// Adds this access and all earlier ones of its class.
  void addThrough(AccessId id) { before[static_cast<size_t>(id.access)] = id.number + 1; }

private:
  struct Range {
    int64_t begin, end;
  };
  static constexpr size_t kMaxRanges = 6;
  using Ranges = boost::container::static_vector<Range, kMaxRanges>;

  /// Ranges must come in ascending order of their beginning.
  static void append(Ranges &ranges, Range next);

  /// By class: all with a lower number.
  std::array<int64_t, kAccessClasses> before{};
  /// Later vector loads. The oldest gaps close when there are too many, which can only hide a race.
  Ranges loads;
};

/// The order that barriers and the scalar unit give to the accesses of one call.
class AccessOrder {
public:
  void barrier(isa::AccessClass earlier, isa::AccessClass later);
  /// Numbers an access. `past` comes as that of its operands, and leaves as its own.
  AccessId issue(isa::AccessClass access, Past &past);
  /// What has finished once all accesses of this class have.
  const Past &after(isa::AccessClass access) const { return issued[static_cast<size_t>(access)]; }

private:
  std::array<int64_t, kAccessClasses> counts{};
  /// By class: what its accesses so far entail, and what its next one waits for.
  std::array<Past, kAccessClasses> issued, gates;
};

/// Whether `access` is, or is part of, the class that a barrier names.
bool isAmong(isa::AccessClass access, isa::AccessClass named);

} // namespace tlasim::sim
