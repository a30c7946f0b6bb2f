#pragma once

#include "values/tag_memory.h"
#include "vector/step.h"

#include <optional>

/// How lane arithmetic passes tags on, for registers and for repeats in UB alike.
namespace tlasim::sim {

/// An operand as it was before its instruction ran.
struct TaggedLanes {
  void clearTags() { planes[0] = {}; }
  TagPointer tags() {
    return {{planes[0].bytes.data(), planes[1].bytes.data(), planes[2].bytes.data(),
             planes[3].bytes.data()}};
  }
  /// Copies bytes in, with their tags.
  void take(int64_t at, const std::byte *from, const TagPointer &fromTags, int64_t bytes);
  Tagged read(isa::DType type, int64_t lane);

  Register values;
  std::array<Register, kTagPlanes> planes;
};

/// One instruction's work on one register's worth of lanes.
struct LaneWork {
  isa::Opcode opcode{};
  isa::DType type{};
  TaggedLanes *a = nullptr;
  /// Null if there is one operand.
  TaggedLanes *b = nullptr;
  /// On the 910B.
  std::optional<int64_t> repeat;

  std::string placeOf(int64_t lane) const;

  /// Tags `count` lanes of a result from `first` on, to which `values` and `tags` point.
  void tagLanes(int64_t first, int64_t count, const std::byte *values, const TagPointer &tags,
                Births &births) const;
  /// The tag of a cast's result, from lane `lane` of a.
  Tag ofCast(isa::DType from, int64_t lane, const std::byte *result, Births &births) const;
  /// The tag of a reduction's result.
  Tag ofReduction(std::span<const Tagged> lanes, const std::byte *result, Births &births) const;
};

} // namespace tlasim::sim
