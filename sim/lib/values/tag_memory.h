#pragma once

#include "sim/core_memory.h"
#include "sim/footprint.h"
#include "values/births.h"

#include <algorithm>
#include <array>

namespace tlasim::sim {

/// Each byte of a tag lies in a plane of its own, laid out as the values are. So an instruction
/// that only moves bytes moves their tags when it runs on the planes. Where the first plane is
/// zero, the others hold anything.
constexpr size_t kTagPlanes = sizeof(Tag);

/// The tags of some bytes.
struct TagPointer {
  std::array<std::byte *, kTagPlanes> planes{};

  bool any(int64_t bytes) const {
    std::byte all{};
    for (int64_t i = 0; i < bytes; ++i)
      all |= planes[0][i];
    return all != std::byte{};
  }

  Tag operator[](int64_t at) const {
    Tag tag = 0;
    for (size_t plane = 0; plane < kTagPlanes && planes[0][at] != std::byte{}; ++plane)
      tag |= std::to_integer<Tag>(planes[plane][at]) << 8 * plane;
    return tag;
  }
  /// That of the byte with the exponent.
  Tag ofElement(isa::DType type, int64_t index = 0) const {
    return (*this)[(index + 1) * isa::bytesOf(type) - 1];
  }

  void fill(int64_t from, int64_t bytes, Tag tag) const {
    for (size_t plane = 0; plane < (tag != 0 ? kTagPlanes : 1); ++plane)
      std::fill_n(planes[plane] + from, bytes, static_cast<std::byte>(tag >> 8 * plane));
  }
  void copy(int64_t to, const TagPointer &source, int64_t from, int64_t bytes) const {
    for (size_t plane = 0; plane < kTagPlanes; ++plane)
      std::copy_n(source.planes[plane] + from, bytes, planes[plane] + to);
  }
};

/// What one core can reach, with its tags.
struct TagMemory {
  CoreMemory values;
  std::array<CoreMemory, kTagPlanes> planes;

  /// The same, as a cube core's copy to that vector core's UB sees it.
  TagMemory toward(int subBlock) const;

  TagPointer at(isa::Memory memory, isa::Address address) const {
    TagPointer tags;
    for (size_t plane = 0; plane < kTagPlanes; ++plane)
      tags.planes[plane] = planes[plane].at(memory, address);
    return tags;
  }
  Tagged read(isa::DType type, isa::Memory memory, isa::Address address) const;

  bool any(const Box &box) const;
  /// Gives the tag to all bytes that are written.
  void fillWrites(const Footprint &footprint, Tag tag = 0) const;
};

/// Does a copy, fill or mmad, and passes its tags on. `scalar` is the tag of a fixpipe's scale.
void traceData(const isa::Command &command, const Footprint &footprint, Tag scalar,
               const TagMemory &memory, Births &births);

/// The same for a UB-to-UB instruction, with the tag of its scalar operand.
void traceUb(const isa::Command &command, Tag scalar, const TagMemory &memory, Births &births);

} // namespace tlasim::sim
